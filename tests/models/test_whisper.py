"""whisper-tiny as users meet it. All speech here is synthetic, except where the corpus is used."""

from itertools import pairwise

import numpy as np
import pytest

import speechseq
from speechseq.audio.chunking import Chunk, cut_into_chunks
from speechseq.audio.units import FRAME_SECONDS
from speechseq.decoding.attention import AttentionHypothesis, search
from speechseq.decoding.words import FrameWord, join_words
from speechseq.models.whisper.model import _end_of_first_turn
from speechseq.models.whisper.skips import find_stretches, with_skips_decoded
from tests.support import (
    HELLO,
    HELLO_TEXT,
    RATE,
    WAKE,
    WEATHER,
    committed_text,
    events_of,
    final_texts,
    hiss,
    of_type,
    run,
    silence,
    sound,
)

NAME = "openai/whisper-tiny"
WRITTEN = HELLO_TEXT.capitalize() + "."


@pytest.fixture(scope="module")
def whisper():
    return speechseq.load(NAME, device="cpu")


def read(recognizer, *parts, **options):
    return recognizer.transcribe(sound(*parts), sample_rate=RATE, **options)


def test_text_language_and_alternatives(whisper):
    transcript = read(whisper, HELLO, nbest=3)
    assert (transcript.text, transcript.language) == (WRITTEN, "en")
    first, *others = transcript.segments[0].alternatives
    assert first.text == WRITTEN
    assert len({other.text for other in others} - {WRITTEN}) == 2


@pytest.mark.parametrize("gain", [1e-3, 2**15])
def test_plain_words_at_any_level(whisper, gain):
    assert read(whisper.using(plain=True, beam=1), sound(HELLO) * gain).text == HELLO_TEXT


def test_word_times_follow_the_ctc_models_and_leave_pauses_out(whisper, recognizer):
    parts = (hiss(1), HELLO, hiss(2), WEATHER)
    ours = {word.word: word for word in read(whisper.using(plain=True), *parts).words}
    pairs = [(ours[word.word], word) for word in read(recognizer, *parts).words if word.word in ours]
    assert len(pairs) > 20
    assert np.median([abs(one.start - other.start) for one, other in pairs]) < 0.17
    pause = 1 + len(sound(HELLO)) / RATE
    assert not [word for word in ours.values() if word.end > pause + 0.3 and word.start < pause + 1.7]


def test_a_long_file_loses_no_sentence_and_keeps_what_is_really_repeated(whisper):
    text = read(whisper.using(plain=True, beam=1), *[WAKE, silence(0.5), WEATHER, silence(0.5)] * 4).text
    assert (text.count("nearly ready"), text.count("kitchen"), text.count("the evening")) == (4, 4, 4)


NO_HALVES = pytest.mark.xfail(strict=True, reason="a chunk of less than 4 s is not halved")
DRAWL = pytest.mark.xfail(strict=True, reason="so short a skip looks like slow speech")
SPREAD = pytest.mark.xfail(strict=True, reason="attention spreads this skip over three words")


@pytest.mark.parametrize(
    ("parts", "skipped"),
    [
        ((WEATHER, HELLO), 7),
        ((WEATHER, HELLO), 11),
        pytest.param((WEATHER, HELLO), 5, marks=DRAWL),
        pytest.param((WEATHER, HELLO), 8, marks=SPREAD),
        pytest.param((WEATHER,), 8, marks=NO_HALVES),
    ],
)
def test_a_clause_that_the_decoder_skips_is_found(whisper, monkeypatch, parts, skipped):
    def skip_once(*arguments):
        monkeypatch.undo()
        return [AttentionHypothesis(c.tokens[skipped:], c.log_probs[skipped:]) for c in search(*arguments)]

    monkeypatch.setattr("speechseq.models.whisper.model.search", skip_once)
    text = read(whisper.using(plain=True, beam=1), *parts).text
    assert text.startswith("tomorrow will be")
    assert text.count("bright with a little rain in the evening") == 1


@pytest.mark.parametrize(
    ("text", "seconds", "is_voiced", "stretched"),
    [("It", 2, True, True), ("It", 2, False, False), ("Nooo!", 1.4, True, False), ("$1,984", 5, True, False)],
)
def test_a_word_is_stretched_only_if_nobody_says_it_so_slowly(text, seconds, is_voiced, stretched):
    word = FrameWord(text, 100, 100 + round(seconds / FRAME_SECONDS), 1.0)
    assert bool(find_stretches([word], np.full(80, is_voiced), first_frame=100)) == stretched


def heard_again(monkeypatch, halves):
    """In the whole, "gone" and "It" share 30 frames of speech. In the halves, the words are evenly spaced."""
    monkeypatch.setattr(Chunk, "voiced", lambda chunk: np.ones(len(chunk.frames), bool))
    [chunk] = cut_into_chunks([sound(WEATHER, HELLO)])
    edges = [0, 3, 6, 21, 36, 39, 42, 45, 48]
    texts = ["He", "was", "gone", "It", "rained", "on", "Rostov", "today."]
    whole = [FrameWord(text, *span, 1.0) for text, span in zip(texts, pairwise(edges), strict=True)]
    parts = iter([[FrameWord(text, 5 * at, 5 * at + 5, 1.0) for at, text in enumerate(halves.split())], []])
    return with_skips_decoded(chunk, whole, lambda _: next(parts))


def test_a_clause_that_a_half_skips_too_is_found_in_its_halves(monkeypatch):
    monkeypatch.setattr(Chunk, "voiced", lambda chunk: np.ones(len(chunk.frames), bool))
    [chunk] = cut_into_chunks([sound(WEATHER, HELLO, WEATHER)])
    skipping = [FrameWord("It", 0, 30, 1.0)]
    whole = [FrameWord(text, 5 * at, 5 * at + 5, 1.0) for at, text in enumerate(["No", "more", "sun.", "It"])]
    parts = iter([skipping, whole])
    assert with_skips_decoded(chunk, skipping, lambda _: next(parts, [])) == whole


@pytest.mark.parametrize(
    ("halves", "expected"),
    [
        ("He was gone. No more sun. It rained on roster to day", "gone. No more sun. It"),
        ("She is gone. No more sun, it rained. On", "gone. No more sun, it"),
        ("He was gone yeah okay It rained on Rostov today.", "gone It"),
        ("He was in the other thing It rained on Rostov today.", "gone It"),
        ("He was gone It rained on Rostov today. Thanks for watching.", "gone It"),
        ("", "gone It"),
    ],
)
def test_the_halves_add_a_clause_only_at_the_stretch_and_change_no_word(monkeypatch, halves, expected):
    words = heard_again(monkeypatch, halves)
    assert join_words(words) == f"He was {expected} rained on Rostov today."
    times = [time for word in words for time in (word.start, word.end)]
    assert times == sorted(times)


def test_silence_and_hiss_give_no_text(whisper):
    assert {read(whisper, samples).text for samples in (silence(5), hiss(5), hiss(0.01))} == {""}


def test_instrumental_music_gives_no_text(whisper, corpus):
    music = [clip for clip in corpus.clips("noise/music") if "Fishin" not in clip.path.name]  # that is sung
    assert {read(whisper, clip.samples()[: 12 * RATE]).text for clip in music} == {""}


def test_noises_give_no_text(whisper, corpus):
    noises = [clip for clip in corpus.clips("noise/events") if clip.path.name.startswith("5-")]
    texts = [read(whisper, clip.samples()).text for clip in noises]
    assert [text for text in texts if text] == []


@pytest.mark.parametrize(
    ("tokens", "end"),
    [([7, 8, *[1, 2, 3, 4] * 3], 6), ([5] * 12, 1), ([5] * 11, None), ([*range(20)] * 2, None), ([], None)],
)
def test_loops_are_found(tokens, end):
    assert _end_of_first_turn(tokens) == end


def test_the_right_text_scores_best(whisper):
    texts = [WRITTEN, WRITTEN.replace("words", "birds"), "Good morning.", "word " * 500]
    scores = [whisper.score(HELLO, text) for text in texts]
    assert 0 > scores[0] > scores[1] > scores[2] > scores[3] == -np.inf


def test_sampling_is_seeded(whisper):
    first, again, other = (
        read(whisper.using(beam=1, temperature=1.2, seed=n), HELLO).text for n in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.slow
def test_an_ensemble_scores_between_its_members(whisper):
    both = speechseq.load(NAME, ensemble="openai/whisper-base", device="cpu", language="en")
    base = speechseq.load("openai/whisper-base", device="cpu", language="en")
    mean = (whisper.score(HELLO, WRITTEN) + base.score(HELLO, WRITTEN)) / 2
    assert both.score(HELLO, WRITTEN) == pytest.approx(mean, abs=1e-4)
    assert read(both.using(beam=2), HELLO).text == WRITTEN


def test_live_commits_are_plain_and_finals_written(whisper):
    events = events_of(whisper.using(beam=1).stream(), HELLO, hiss(2.5), HELLO)
    assert final_texts(events) == [WRITTEN] * 2
    assert committed_text(events).count("leaving your computer") == 2
    assert of_type(events, "partial")[0].at < 2.5


def test_what_a_model_cannot_do_names_one_that_can(whisper, recognizer):
    for attempt, model in (
        (lambda: whisper.using(hotwords=["Oslo"]), "parakeet-ctc"),
        (lambda: speechseq.WakeDetector("hey computer", recognizer=whisper), "parakeet-ctc"),
        (lambda: recognizer.using(language="fr-FR"), "parakeet-tdt"),
        (lambda: recognizer.using(language="ja"), "whisper"),
        (lambda: recognizer.using(task="translate"), "whisper"),
        (lambda: recognizer.using(temperature=1), "whisper"),
    ):
        with pytest.raises(speechseq.SpeechseqError, match=f"use --model .*{model}"):
            attempt()
    assert "no language 'Elvish'" in run("transcribe", HELLO, "--language", "Elvish").stderr
