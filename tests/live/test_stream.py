import numpy as np
import pytest

import speechseq
from tests.support import (
    HELLO,
    HELLO_TEXT,
    RATE,
    WEATHER,
    WEATHER_TEXT,
    committed_text,
    cut_at_random,
    events_of,
    final_texts,
    hiss,
    of_type,
    silence,
    sound,
)

TWO_UTTERANCES = sound(silence(1), HELLO, silence(2), WEATHER)


@pytest.fixture(scope="module")
def events(recognizer):
    return events_of(recognizer.stream(), TWO_UTTERANCES)


def test_commits_and_finals_hold_every_word_once_up_to_the_last(events):
    assert final_texts(events) == [HELLO_TEXT, WEATHER_TEXT]
    assert committed_text(events) == f"{HELLO_TEXT} {WEATHER_TEXT}"


def test_words_come_while_they_are_spoken(events):
    first_final = of_type(events, "final")[0]
    assert of_type(events, "partial")[0].at < 2
    assert of_type(events, "commit")[0].at < 2.6
    assert first_final.end < first_final.at < first_final.end + 1.5
    assert [event.at for event in events] == sorted(event.at for event in events)
    assert all(word.end <= event.at for event in of_type(events, "commit") for word in event.words)


def test_how_the_audio_is_cut_changes_nothing(recognizer, events):
    assert events_of(recognizer.stream(), *cut_at_random(TWO_UTTERANCES, 300, seed=0)) == events


def test_streams_that_share_a_model_do_not_mix(recognizer):
    streams, heard = [recognizer.stream(), recognizer.stream()], [[], []]
    for blocks in zip(*(np.array_split(sound(clip), 9) for clip in (HELLO, WEATHER)), strict=True):
        for stream, block, events in zip(streams, blocks, heard, strict=True):
            events += stream.feed(block)
    finals = [final_texts(events + stream.finish()) for events, stream in zip(heard, streams, strict=True)]
    assert finals == [[HELLO_TEXT], [WEATHER_TEXT]]


def test_the_network_rests_in_a_quiet_room_and_wakes_for_the_first_syllable(recognizer, network_calls):
    stream = recognizer.stream()
    assert stream.feed(hiss(6)) == []
    network_calls.clear()
    assert stream.feed(hiss(60, seed=1)) == []
    assert not network_calls
    speech = sound(HELLO)
    assert committed_text(events_of(stream, speech + hiss(len(speech) / RATE))) == HELLO_TEXT


@pytest.mark.slow
def test_speech_that_never_pauses_is_finalised_in_bounded_memory(recognizer):
    stream = recognizer.stream(step=0.96)
    events = stream.feed(sound(*[HELLO, WEATHER] * 5))
    assert len(final_texts(events)) >= 2
    assert stream._timeline.end - stream._timeline.start <= 400 < stream._timeline.end
    events += stream.finish()
    for text in (" ".join(final_texts(events)), committed_text(events)):
        assert text == " ".join([HELLO_TEXT, WEATHER_TEXT] * 5)


def test_clapping_does_not_keep_an_utterance_open(recognizer):
    clap = hiss(0.25, level=0.4) * np.exp(-np.arange(RATE // 4, dtype=np.float32) / 300)
    events = events_of(recognizer.stream(), HELLO, np.tile(clap, 24))
    [final] = of_type(events, "final")
    assert (final.text, committed_text(events)) == (HELLO_TEXT, HELLO_TEXT)
    assert final.at < final.end + 2.6


def test_samples_that_are_not_numbers_do_not_spoil_what_follows(recognizer):
    broken = np.array([np.nan, np.inf, -np.inf] * 100, np.float32)
    assert final_texts(events_of(recognizer.stream(step=1.28), broken, HELLO)) == [HELLO_TEXT]


def test_real_speech_live(recognizer, corpus):
    samples, text = corpus.joined(corpus.clips("speech/clean", "quick.jsonl")[:5])
    events = events_of(recognizer.stream(), samples)
    assert corpus.wer([text], [" ".join(final_texts(events))]) < 8
    assert corpus.wer([text], [committed_text(events)]) < 10


def test_misuse(recognizer):
    with pytest.raises(speechseq.SpeechseqError, match="step must be"):
        recognizer.stream(step=0)
    stream = recognizer.stream()
    assert stream.finish() == stream.finish() == []
    with pytest.raises(speechseq.SpeechseqError, match="finished"):
        stream.feed(silence(1))
