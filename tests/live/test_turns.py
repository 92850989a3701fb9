import numpy as np
import pytest
import soxr

import speechseq
from tests.support import (
    HELLO,
    HELLO_TEXT,
    RATE,
    WAKE,
    WEATHER,
    WEATHER_TEXT,
    events_of,
    final_texts,
    hiss,
    of_type,
    silence,
    sound,
    whispered,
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


def test_activity_frames_each_utterance_and_ignores_claps(recognizer):
    room = sound(hiss(1), CLAPS, hiss(1), HELLO, hiss(1.5), CLAPS)
    start, end, final = events_of(recognizer.stream(activity=True, partials=False), room)
    assert (start.type, end.type, final.text) == ("speech_start", "speech_end", HELLO_TEXT)
    assert start.start == pytest.approx(final.start, abs=0.2)
    assert start.at <= final.start + 0.25
    assert end.end == pytest.approx(final.end, abs=0.25)
    assert end.at == final.at == pytest.approx(end.end + 1, abs=0.1)


def test_a_whisper_starts_speech_too(recognizer):
    events = recognizer.stream(activity=True, partials=False).feed(whispered(sound(HELLO))[: 3 * RATE // 2])
    assert [event.type for event in events] == ["speech_start"]


def test_a_pause_ends_the_utterance_and_hears_nothing_until_resumed(recognizer):
    def blocks():
        yield sound(HELLO)
        listening.pause()
        yield sound(WEATHER)
        listening.resume()
        listening.flush()
        yield sound(WEATHER)
        yield silence(2)

    listening = recognizer.listen(blocks(), sample_rate=RATE, pause=10, partials=False)
    first, second = listening
    hello, weather = (len(sound(clip)) / RATE for clip in (HELLO, WEATHER))
    assert (first.text, second.text) == (HELLO_TEXT, WEATHER_TEXT)
    assert (first.at, second.at) == pytest.approx((hello, hello + 2 * weather), abs=0.002)


@pytest.mark.parametrize(("pause", "wait"), [(0.4, 0.4), (2.5, 2.5), ("auto", 0.8)])
def test_the_pause_after_a_wake_phrases_command(recognizer, pause, wait):
    detector = speechseq.WakeDetector(
        "hey computer", recognizer=recognizer, then_transcribe=True, pause=pause
    )
    _, final = detector.stream().feed(sound(WAKE, silence(3)))
    assert final.text == "turn on the kitchen lights"
    assert final.at - final.end == pytest.approx(wait, abs=0.3)


def test_auto_waits_after_a_dangling_word_and_carries_the_sentence_on(recognizer):
    weather = sound(WEATHER)
    words = recognizer.transcribe(weather, sample_rate=RATE).segments[0].words
    cut = round(next(word.start for word in words if word.word == "bright") * RATE) - RATE // 20
    audio = sound(weather[:cut], silence(3), weather[cut:], silence(1.5))
    first, second = recognizer.using(plain=False).stream(pause="auto", partials=False).feed(audio)
    assert (first.text[0], first.text[-4:], second.text[:6], second.text[-1]) == ("T", " and", "bright", ".")
    assert first.at - first.end > 2 > 1.2 > second.at - second.end
