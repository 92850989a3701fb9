"""Where the audio is cut must never show."""

import copy
from itertools import pairwise

import numpy as np
import pytest

from speechseq import Recognizer, Word
from speechseq.audio.chunking import Chunk, ChunkingOptions
from speechseq.audio.sources import AudioArray
from speechseq.audio.units import FRAME, seconds
from speechseq.decoding.words import FrameWord
from speechseq.models.protocol import Hypothesis
from speechseq.pipeline.seams import Seams
from speechseq.pipeline.stages import Pipeline
from speechseq.pipeline.transcription import Transcription
from speechseq.text.sentences import Segmenter
from tests.planted_models import chunk_at
from tests.support import HELLO, RATE, WAKE, WEATHER, events_of, final_texts, hiss, of_type, sound


@pytest.fixture(scope="module")
def readable(pipeline):
    return pipeline.changed(plain=False)


def spoken(text, pause=0.0, speaker=None, start=0.0):
    step = 0.4 + pause
    return [
        Word(w, start + step * n, start + step * n + 0.4, 1.0, speaker) for n, w in enumerate(text.split())
    ]


def texts(segments):
    return [" ".join(word.word for word in words) for words in segments]


def written(pipeline, samples, words, cuts):
    """The words, as if the audio had been cut before those of these indices."""
    transcription, indices = Transcription(pipeline, AudioArray(samples, RATE)), [0, *cuts, len(words)]
    frames = [0, *(words[index].start for index in cuts), len(samples) // FRAME]
    for (first, last), (start, end) in zip(pairwise(indices), pairwise(frames), strict=True):
        cut = end if last < len(words) else None
        chunk = Chunk(seconds(start), seconds(end), samples[start * FRAME : end * FRAME], None, cut)
        transcription.add(chunk, Hypothesis(words[first:last], "en"))
    transcription.finish()
    return transcription.end().transcript.segments


def test_moving_the_cuts_changes_no_words_formatting(readable, recognizer):
    samples = sound(WAKE, HELLO, WEATHER, HELLO, WAKE)
    heard = recognizer.transcribe(samples, sample_rate=RATE).words
    words = [FrameWord(w.word, round(w.start / 0.08), round(w.start / 0.08) + 1, 1.0) for w in heard]
    whole, random = written(readable, samples, words, []), np.random.default_rng(0)
    assert len(whole) >= 5
    assert all(segment.text[0].isupper() and segment.text[-1] in ".?!" for segment in whole)
    for count in (1, 4, 20):
        cuts = sorted(random.choice(range(1, len(words)), count, replace=False).tolist())
        assert written(readable, samples, words, cuts) == whole


def test_a_number_is_settled_across_a_cut(readable):
    said = "the price went up by twenty five percent".split()  # noqa: SIM905
    words = [FrameWord(word, 4 * n, 4 * n + 3, 1.0) for n, word in enumerate(said)]
    for cut in (6, 7):
        assert "25%" in written(readable, hiss(3), words, [cut])[-1].text


def test_no_run_of_words_goes_without_a_sentence_end_for_long(readable):
    said = ("and then the thing that we um we were going to do with it " * 9).split()
    words = [FrameWord(word, 3 * n, 3 * n + 3, 1.0) for n, word in enumerate(said)]
    segments = written(readable, hiss(30), words, [50])
    assert sum(len(segment.words) for segment in segments) == len(said)
    assert max(len(segment.words) for segment in segments) <= 45


def test_cuts_inside_words_and_hotwords_lose_nothing(pipeline):
    model = copy.copy(pipeline.changed(hotwords=["Turned Into Words Without"]).model)
    whole = Recognizer(Pipeline(model)).transcribe(samples := sound(HELLO, HELLO), sample_rate=RATE).text
    assert whole.count("Turned Into Words Without") == 2
    model.chunking = ChunkingOptions(min_speech_duration_s=1.6, max_speech_duration_s=2.0)
    assert Recognizer(Pipeline(model)).transcribe(samples, sample_rate=RATE).text == whole


@pytest.mark.parametrize("drift", [-2, 0, 1, 4])
@pytest.mark.parametrize("cut", range(96, 106))
def test_overlapping_chunks_give_each_word_once(cut, drift):
    words = [
        FrameWord(text, start, start + 3, 1.0) for start, text in zip(range(90, 110, 4), "abcde", strict=True)
    ]
    again = [word._replace(start=word.start + drift, end=word.end + drift) for word in words]
    seams = Seams()
    kept = seams.own_words(chunk_at(0, cut + 18)._replace(cut=cut), words)
    kept += seams.own_words(chunk_at(cut - 12), [FrameWord("junk", cut - 12, cut - 11, 0.1), *again])
    assert "".join(word.text for word in kept) == "abcde"


@pytest.mark.parametrize("again", ["a very very c", "a very fairy c", "a berry fairy c"])
def test_a_repeated_or_respelt_word_at_the_cut_comes_once(again):
    def at(text, first):
        return [FrameWord(word, first + 4 * n, first + 4 * n + 3, 1.0) for n, word in enumerate(text.split())]

    seams = Seams()
    kept = seams.own_words(chunk_at(0, 118)._replace(cut=100), at("a very very c", 93))
    kept += seams.own_words(chunk_at(88), at(again, 96))
    assert [word.text for word in kept] == ["a", "very", *again.split()[2:]]


def test_a_hotword_that_ends_in_a_chunk_which_begins_at_the_cut_comes_once():
    seams, hotword = Seams(), [FrameWord("Left", 96, 99, 1.0, True), FrameWord("Chest", 101, 105, 1.0, True)]
    kept = seams.own_words(chunk_at(0, 118)._replace(cut=100), [*hotword, FrameWord("air", 106, 109, 1.0)])
    kept += seams.own_words(
        chunk_at(100), [FrameWord("chest", 101, 105, 1.0), FrameWord("area", 106, 110, 1.0)]
    )
    assert [word.text for word in kept] == ["Left", "Chest", "area"]


def test_a_forced_final_breaks_no_word(readable, corpus):
    events = events_of(Recognizer(readable).stream(step=0.64), corpus.DATA / "cases/no-pause.flac")
    assert len(finals := of_type(events, "final")) > 1
    assert all(first.end <= second.start for first, second in pairwise(finals))
    assert "wine until the railway arrived" in " ".join(final_texts(events)).lower().replace(",", "").replace(
        ".", ""
    )


def test_a_segment_is_a_sentence_or_a_turns_part_of_one():
    words = spoken("Ask Dr. Watts. The U.S. team left the U.S. So we... we went and", speaker="A")
    words += spoken("Yeah.", speaker="B", start=6) + spoken("came back", speaker="A", start=7)
    words += spoken("much later", speaker="A", start=20)
    segmenter = Segmenter(has_marks=True)
    assert texts([*segmenter.feed(words), segmenter.take()]) == [
        "Ask Dr. Watts.",
        "The U.S. team left the U.S.",
        "So we... we went and",
        "Yeah.",
        "came back",
        "much later",
    ]


def test_text_without_marks_breaks_at_its_longest_pause():
    words = spoken("a " * 30) + spoken("b " * 30, start=12.3)
    segmenter = Segmenter(has_marks=False)
    assert texts([*segmenter.feed(words), segmenter.take()]) == [" ".join(letter * 30) for letter in "ab"]


def test_no_mark_parts_digits_that_are_read_out_slowly(readable):
    said = "my number is seven one five one three nine zero seven eight seven".split()  # noqa: SIM905
    starts = [0, 4, 8, 12, 22, 32, 56, 66, 76, 100, 110, 120, 130]
    words = [FrameWord(word, start, start + 3, 1.0) for word, start in zip(said, starts, strict=True)]
    assert written(readable, hiss(12), words, [6])[-1].text.endswith(" 7151390787.")
