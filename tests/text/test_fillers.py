import random

import pytest

from speechseq.text.fillers import without_fillers
from speechseq.text.numbers import with_digits
from tests.text.words import Tagged, spoken, text_of

DROPPED = {
    "so um i think we uh should": "so i think we should",
    "Um, we should, uh, move it, um.": "We should move it.",
    "Well, um, I agree.": "Well, I agree.",
    "Well um, I agree.": "Well, I agree.",
    "It works, um, but slowly.": "It works, but slowly.",
    "Is it, um? Yes.": "Is it? Yes.",
    "Fine. Um. Uh, next one.": "Fine. Next one.",
    "Um... maybe.": "Maybe.",
    'He said, "Um, no, uh."': 'He said, "No."',
    "Um, iPhones are dear.": "iPhones are dear.",
    "Um, sales@example.com works.": "sales@example.com works.",
    "It was 20, um, 30 of them.": "It was 20, 30 of them.",
    "I I I think the the plan works.": "I think the plan works.",
    "The, um, the plan.": "The plan.",
    "We should, we should go in the in the car.": "We should go in the car.",
    "It it is what I want to to do.": "It is what I want to do.",
    "Th- the plan, I-I think.": "The plan, I think.",
    "so, um | Uh, yes.": "so, Yes.",
    "Um.": "",
}
KEPT = [
    "She had had enough.",
    "It is very very good, bye bye.",
    "I know that that is so.",
    "What it is is a box.",
    "I told you you were right.",
    "Log in in the morning.",
    "more and more and more",
    "call five five five one two one two",
    "room 20 20",
    "it is spelt k a a n",
    "Uh huh, uh oh.",
    "Go to the ER.",
    "So do I. I agree.",
    "and | and",
    "pre- and post-war",
    "",
]


@pytest.mark.parametrize("text", DROPPED)
def test_fillers_and_stutters_go_and_the_marks_are_mended(text):
    assert text_of(without_fillers(spoken(text))) == DROPPED[text]


@pytest.mark.parametrize("text", KEPT)
def test_what_is_meant_stays(text):
    assert without_fillers(spoken(text)) == tuple(spoken(text))


def test_a_hotword_stays_as_it_was_typed():
    assert text_of(without_fillers(spoken("Um, npm and The The"), {1, 3, 4})) == "npm and The The"
    assert text_of(without_fillers(spoken("ask Um"), {1})) == "ask Um"


def test_one_speaker_gets_no_mark_from_another():
    assert text_of(without_fillers(spoken("we should | Um. | go"))) == "we should go"


def test_a_mended_word_keeps_its_other_fields():
    words = [Tagged("Um,", 0, 1, 1, "A"), Tagged("yes", 1, 2, 0.5, "A", tag=7), Tagged("uh.", 2, 3, 1, "A")]
    assert without_fillers(words) == (Tagged("Yes.", 1, 2, 0.5, "A", tag=7),)


def test_a_number_is_whole_once_fillers_are_dropped():
    assert text_of(without_fillers(with_digits(spoken("Um, twenty, um, five percent, uh.")))) == "25%."


def test_any_jumble_only_loses_words():
    rng, pool = random.Random(0), " ".join([*DROPPED, *KEPT]).split()
    for _ in range(1000):
        words = spoken(" ".join(rng.choices(pool, k=8)))
        starts = [word.start for word in without_fillers(words)]
        assert starts == [word.start for word in words if word.start in starts]
