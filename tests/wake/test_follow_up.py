import sys

import numpy as np
import pytest

from speechseq import SpeechseqError, WakeDetector
from speechseq.wake.daemon.config import settings_of
from speechseq.wake.daemon.daemon import Daemon
from tests.support import HELLO, HELLO_TEXT, RATE, ROOT, WAKE, WEATHER, WEATHER_TEXT, events_of, hiss, sound

HOME = ROOT / "streaming" / "commands.yaml"
LIGHTS = "turn on the kitchen lights"
PHRASE, COMMAND = np.split(sound(WAKE), [round(1.85 * RATE), round(2.8 * RATE)])[1:]


def texts_of(events):
    return [event.text if event.type == "final" else event.type for event in events]


def test_speech_soon_after_a_command_needs_no_phrase_and_later_speech_does(recognizer):
    stream = WakeDetector("hey computer", recognizer=recognizer, follow_up=2).stream()
    events = events_of(stream, PHRASE, COMMAND, hiss(2), HELLO, hiss(2), WEATHER, hiss(4), HELLO)
    assert texts_of(events) == ["wake", LIGHTS, HELLO_TEXT, WEATHER_TEXT]
    assert [event.utterance for event in events[1:]] == [1, 2, 3]


def test_a_follow_up_gets_its_intent_and_a_phrase_in_its_time_is_a_wake(recognizer):
    stream = WakeDetector("hey computer", recognizer=recognizer, commands=HOME, follow_up=5).stream()
    events = events_of(stream, PHRASE, COMMAND, hiss(2), COMMAND, hiss(2), PHRASE, COMMAND, hiss(1))
    intents = [event.intent if event.type == "final" else event.type for event in events]
    assert intents == ["wake", "SwitchLights", "SwitchLights", "wake", "SwitchLights"]


def test_a_phrase_with_no_command_opens_no_follow_up(recognizer):
    stream = WakeDetector("hey computer", recognizer=recognizer, follow_up=5).stream()
    assert texts_of(events_of(stream, PHRASE, hiss(6), HELLO)) == ["wake", ""]


def test_the_time_starts_after_a_reply_which_is_not_heard(recognizer):
    detector = WakeDetector("hey computer", recognizer=recognizer, follow_up=2)
    events = (stream := detector.stream()).feed(sound(PHRASE, COMMAND, hiss(1.5)))
    detector.pause()
    events += stream.feed(sound(WEATHER, hiss(1)))
    detector.resume()
    assert texts_of(events + events_of(stream, hiss(1), HELLO)) == ["wake", LIGHTS, HELLO_TEXT]


@pytest.mark.skipif(sys.platform == "win32", reason="the action is for a POSIX shell")
def test_the_daemon_does_not_hear_its_actions_reply(pipeline, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "wake.toml").write_text(
        "follow_up = 3\nrun = 'until [ -e over ]; do sleep 0.05; done'"
    )
    daemon = Daemon(settings_of(path, {}, ["hey computer"], []), lambda: pipeline, True)

    def room():
        yield sound(PHRASE, COMMAND, hiss(1.5))
        yield sound(WEATHER)
        (tmp_path / "over").touch()
        daemon.wait_for_actions(lambda: False)
        yield sound(hiss(1), HELLO, hiss(1.5))

    assert texts_of(daemon.events(room(), lambda: (tmp_path / "over").exists())) == [
        "wake",
        LIGHTS,
        HELLO_TEXT,
    ]


def test_an_unfinished_sentence_waits_for_its_last_word(recognizer, corpus):
    stream = WakeDetector("hey computer", recognizer=recognizer, commands=HOME).stream()
    events = events_of(stream, corpus.DATA / "cases/turns/hesitation.opus")
    assert [event.slots for event in events if event.type == "final"] == [
        {"amount": 10, "unit": "minute"}
    ] * 2


@pytest.mark.parametrize("seconds", [-1, 61, float("nan"), "5"])
def test_a_time_out_of_range_is_refused(seconds):
    with pytest.raises(SpeechseqError, match="follow_up must be from 0 to 60"):
        WakeDetector("hey computer", follow_up=seconds)


@pytest.mark.parametrize("step", [0.16, 2.56])
def test_no_follow_up_is_lost_to_a_long_step_the_next_phrase_or_the_end(recognizer, step):
    stream = WakeDetector("hey computer", recognizer=recognizer, follow_up=5).stream(step=step)
    events = events_of(
        stream, PHRASE, COMMAND, hiss(1.3), WEATHER, hiss(0.4), PHRASE, COMMAND, hiss(1.3), COMMAND
    )
    assert texts_of(events) == ["wake", LIGHTS, WEATHER_TEXT, "wake", LIGHTS, LIGHTS]
