import numpy as np
import pytest
import soxr

import speechseq
from tests.support import (
    HELLO,
    HELLO_TEXT,
    RATE,
    WEATHER,
    WEATHER_TEXT,
    events_of,
    final_texts,
    hiss,
    of_type,
    silence,
    sound,
)

CLAPS = np.tile(hiss(0.5, level=0.4) * np.exp(-np.arange(RATE // 2, dtype=np.float32) / 300), 8)


def test_a_long_pause_holds_an_utterance_open(recognizer):
    events = events_of(recognizer.stream(pause=3), sound(HELLO, silence(1.5), WEATHER))
    assert final_texts(events) == [f"{HELLO_TEXT} {WEATHER_TEXT}"]


def test_a_short_pause_ends_an_utterance_soon(recognizer):
    [final] = of_type(recognizer.stream(pause=0.4).feed(sound(HELLO, silence(1))), "final")
    assert final.text == HELLO_TEXT
    assert 0.3 <= final.at - final.end <= 0.8


@pytest.mark.parametrize("pause", [0, 0.19, 10.1, float("nan"), "soon", True])
def test_a_pause_out_of_range_is_refused(recognizer, pause):
    with pytest.raises(speechseq.SpeechseqError, match=r"pause must be .*0\.2 to 10"):
        recognizer.stream(pause=pause)


def test_flush_ends_the_utterance_and_keeps_the_clock(recognizer):
    hello, weather = (soxr.resample(sound(clip), RATE, 44100) for clip in (HELLO, WEATHER))
    stream = recognizer.stream(44100, step=1.28)
    assert stream.flush() == []
    first = stream.feed(hello) + stream.flush()
    assert stream.flush() == []
    second = stream.feed(weather) + stream.flush()
    assert stream.finish() == []
    assert (final_texts(first), final_texts(second)) == ([HELLO_TEXT], [WEATHER_TEXT])
    assert [{event.utterance for event in events} for events in (first, second)] == [{1}, {2}]
    assert np.allclose(
        [first[-1].at, second[-1].at], np.cumsum([len(hello), len(weather)]) / 44100, atol=0.002
    )
    with pytest.raises(speechseq.SpeechseqError, match="finished"):
        stream.flush()


def test_without_partials_the_recogniser_reads_each_utterance_once(recognizer, network_calls):
    room = sound(hiss(4), HELLO, hiss(2), WEATHER, hiss(2), CLAPS, hiss(2))
    events = events_of(recognizer.stream(partials=False), room)
    assert [(event.type, event.utterance) for event in events] == [("final", 1), ("final", 2)]
    assert final_texts(events) == [HELLO_TEXT, WEATHER_TEXT]
    assert len(network_calls) == 2


def test_pauses_are_found_inside_long_steps(recognizer):
    stream = recognizer.stream(step=2.56, pause=0.4, partials=False)
    assert final_texts(events_of(stream, sound(HELLO, silence(0.5), WEATHER))) == [HELLO_TEXT, WEATHER_TEXT]
