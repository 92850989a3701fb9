"""The shipped tagger, on planted words."""

import random
from importlib.resources import files
from itertools import pairwise

import numpy as np
import pytest

from speechseq.models.tagger.model import LONGEST_WINDOW_WORDS, load_tagger
from speechseq.pipeline.drafts import Draft, Ending, EnglishRule
from speechseq.pipeline.punctuation import Punctuation, with_names_kept
from speechseq.text.fillers import without_fillers
from tests.runtime.fake_card import FakeCard

TALK = (
    "when did the pain start | it started on monday when i was in london | um i think it is worse at night | "
    "have you taken anything for it | no i have not | "
)


def drafts(said):
    """ "|" is a pause of 1.2 s."""
    words, time = [], 0.0
    for text in said.split():
        if text != "|":
            words.append(Draft(text, time, time + 0.24, 1.0))
        time += 1.2 if text == "|" else 0.32
    return words


def punctuate(*parts):
    stage = Punctuation(load_tagger())
    words = [word for part in parts for word in stage.process(part)] + stage.flush(Ending.END)
    return " ".join(word.word for word in words)


def test_talk_gets_its_marks_and_capitals():
    assert punctuate(drafts(TALK)) == (
        "When did the pain start? It started on Monday when I was in London. "
        "Um, I think it is worse at night. Have you taken anything for it? No, I have not."
    )


def test_what_the_rules_have_written_keeps_its_form():
    said = "ann@example.org is mine | we meet at 9 a.m. | it costs $25 | iPhone sales rose by 3.5%"
    assert punctuate(drafts(said)) == (
        "ann@example.org is mine. We meet at 9 a.m. It costs $25. iPhone sales rose by 3.5%."
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_text_does_not_depend_on_how_the_words_came(seed):
    words = drafts(7 * TALK)
    cuts = [0, *sorted(random.Random(seed).sample(range(len(words)), 9)), len(words)]
    assert punctuate(*(words[start:end] for start, end in pairwise(cuts))) == punctuate(words)


@pytest.mark.parametrize("word", ["a", "x" * 500, "1234567890" * 9, "Привет", "🙂", "...", "zqxjkvw"])
def test_no_word_is_lost_however_odd(word):
    assert len(punctuate(drafts(f"{word} " * 2 * LONGEST_WINDOW_WORDS)).split()) == 2 * LONGEST_WINDOW_WORDS


@pytest.mark.parametrize(
    ("said", "left"),
    [
        ("take vitamin a a few times a week", "take vitamin A a few times a week"),
        ("we need a a new one", "we need a new one"),
        ("and i i think so", "and i think so"),
    ],
)
def test_a_letter_that_is_a_name_is_no_stutter(said, left):
    words = EnglishRule(without_fillers).process(with_names_kept(load_tagger(), drafts(said)))
    assert [word.word for word in words] == left.split()


def test_on_a_card_it_gives_the_same_in_floats(monkeypatch):
    words = TALK.replace("| ", "").split()
    on_cpu, _ = load_tagger().tag(words, pauses := [0.08] * (len(words) - 1)), FakeCard(monkeypatch)
    np.testing.assert_allclose(load_tagger.__wrapped__(cuda=True).tag(words, pauses), on_cpu, atol=0.15)


def test_it_takes_at_most_20_mb():
    folder = files("speechseq.models.tagger")
    assert sum(len(file.read_bytes()) for file in folder.iterdir() if file.is_file()) <= 20e6
