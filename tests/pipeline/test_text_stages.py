"""The rules of `speechseq.text` in their places, for a model that punctuates and names no language."""

import pytest

from speechseq.decoding.words import FrameWord
from speechseq.errors import SpeechseqError
from speechseq.models.protocol import Hypothesis
from speechseq.pipeline.stages import Pipeline, PostProcessor, unformat_words
from speechseq.settings import Settings
from tests.planted_models import PlantedCtc, chunk_at


class Punctuating(PlantedCtc):
    punctuates = True


def framed(text):
    return [FrameWord(word, 4 * at, 4 * at + 3, 0.9) for at, word in enumerate(text.split())]


def written(*texts, language="und", **settings):
    processor = PostProcessor(Pipeline(Punctuating("_a", Settings(**settings))))
    fed = (
        processor.feed(chunk_at(0), Hypothesis(framed(text), language)) + processor.flush() for text in texts
    )
    return [" ".join(word.word for word in words) for words in fed]


SAID = "Um, the the Nasa budget grows twenty, uh, five percent to morrow."


@pytest.mark.parametrize(
    ("settings", "text"),
    [
        ({}, "Um, the the NASA budget grows 25% tomorrow."),
        ({"fillers": "drop"}, "The NASA budget grows 25% tomorrow."),
        ({"plain": True}, "um the the nasa budget grows twenty uh five percent tomorrow"),
        ({"plain": True, "fillers": "drop"}, "the nasa budget grows twenty five percent tomorrow"),
    ],
)
def test_each_setting_has_its_stages(settings, text):
    assert written(SAID, **settings) == [text]


@pytest.mark.parametrize("language", ["und", "de"])
def test_other_languages_are_left_alone(language):
    texts = ["Er kommt um sieben Uhr.", "Um acht.", "Il a six euros.", "Tenho um gato."]
    assert written(*texts, language=language, fillers="drop") == texts


def test_a_few_words_are_in_the_language_of_those_before():
    assert written("Thank you.", "Um.", "Um, okay.", fillers="drop") == ["Thank you.", "", "Okay."]


def test_partials_and_commits_have_todays_spelling():
    words = unformat_words(PlantedCtc("_a", Settings()), framed("until to morrow then"))
    assert [word[:3] for word in words] == [("until", 0, 3), ("tomorrow", 4, 11), ("then", 12, 15)]


def test_fillers_are_kept_or_dropped():
    with pytest.raises(SpeechseqError, match="fillers must be keep or drop, not 'remove'"):
        Settings(fillers="remove")


def test_a_phone_number_outlasts_a_models_full_stops_and_the_cuts_between_chunks():
    processor, words = PostProcessor(Pipeline(Punctuating("_a", Settings()))), []
    said = framed("It is seven one five. One three nine. Zero seven eight seven. Thanks.")
    for first, last in ((0, 5), (5, 8), (8, 13)):
        words += processor.feed(chunk_at(4 * first, 4 * last), Hypothesis(said[first:last], "en"))
    assert [word.word for word in words + processor.flush()] == ["It", "is", "7151390787.", "Thanks."]


def test_a_forced_final_keeps_a_number_for_the_next():
    processor = PostProcessor(Pipeline(Punctuating("_a", Settings())))
    said = framed("It grew by two hundred and five percent.")
    words = processor.feed(chunk_at(0, 24), Hypothesis(said[:6], "en")) + processor.cut()
    words += processor.feed(chunk_at(24, 32), Hypothesis(said[6:], "en")) + processor.flush()
    assert words[-1].word == "205%."
