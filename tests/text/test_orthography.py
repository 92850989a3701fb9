import pytest

from speechseq.results import Word
from speechseq.text.capitals import with_name_capitals
from speechseq.text.orthography import with_modern_spelling
from tests.text.words import Tagged, spoken, text_of

RESPELT = {
    "To Morrow will be cold.": "Tomorrow will be cold.",
    "not to day, but to night": "not today, but tonight",
    "from to day until to-morrow": "from today until tomorrow",
    "to day's paper": "today's paper",
    "any one who saw some one in it": "anyone who saw someone in it",
    "every thing by it self. Good bye!": "everything by itself. Goodbye!",
}
TWO_WORDS = [
    "from day to day",
    "our day-to-day work",
    "from morning to night",
    "take him to day care",
    "go to night school",
    "on to day two",
    "what it came to. Night fell.",
    "any one of them at any one time",
    "every one was broken",
    "some one hundred men",
    "my self esteem",
    "went to | night",
]
CAPITALISED = {
    "Nasa's powerpoint is on youtube.": "NASA's PowerPoint is on YouTube.",
    "Iphone, two tvs and the wifi": "iPhone, two TVs and the Wi-Fi",
    "It costs Nineteen Ninety Nine. Twenty One, then.": "It costs nineteen ninety nine. Twenty one, then.",
    "the f b i has a t v": "the FBI has a TV",
    "a power point presentation on friday": "a PowerPoint presentation on Friday",
}
ORDINARY = [
    "it led us to who may march",
    "an apple in the windows",
    "i phone her",
    "plug it into the power point",
    "spelt s t v e n",
    "what a i mean",
    "t | v",
    "at Area Fifty One",
]


@pytest.mark.parametrize("text", RESPELT)
def test_old_spellings_are_joined(text):
    assert text_of(with_modern_spelling(spoken(text))) == RESPELT[text]


@pytest.mark.parametrize("text", TWO_WORDS)
def test_what_may_be_two_words_stays_two(text):
    assert with_modern_spelling(spoken(text)) == tuple(spoken(text))


@pytest.mark.parametrize("text", CAPITALISED)
def test_names_get_their_capitals(text):
    assert text_of(with_name_capitals(spoken(text))) == CAPITALISED[text]


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_words_get_none(text):
    assert with_name_capitals(spoken(text)) == tuple(spoken(text))


def test_hotwords_stay_as_typed():
    assert text_of(with_modern_spelling(spoken("To Morrow"), {0, 1})) == "To Morrow"
    assert text_of(with_name_capitals(spoken("Nasa"), {0})) == "Nasa"


def test_a_joined_word_spans_its_halves_but_no_pause():
    halves = [Tagged("to", 0, 0.1, 0.5, "A", tag=7), Tagged("day", 0.2, 0.5, 0.5, "A")]
    assert with_modern_spelling(halves) == (Tagged("today", 0, 0.5, 0.25, "A", tag=7),)
    apart = (Word("to", 0, 0.1, 1), Word("day", 2, 2.3, 1))
    assert with_modern_spelling(apart) == apart
