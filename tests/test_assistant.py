"""The example assistant, with its own sentences and a clock that the test sets."""

import runpy
import sys
import threading
import time
from string import ascii_lowercase
from types import SimpleNamespace

import pytest

import speechseq
from speechseq.decoding.grammar.matching import CommandMatcher, load_grammar
from speechseq.decoding.vocabulary import Vocabulary
from tests.support import ROOT, planted

TOKENS = ["_", *ascii_lowercase, *(f"▁{letter}" for letter in ascii_lowercase)]


@pytest.fixture(scope="module")
def understand():
    matcher = CommandMatcher(load_grammar(ROOT / "streaming" / "commands.yaml"), Vocabulary(TOKENS, 0))

    def match(text):
        letters = [token for word in text.split() for token in (f"▁{word[0]}", *word[1:])]
        found = matcher.match(planted([each for letter in letters for each in (letter, "_")], TOKENS))
        return found.sentence[:2] if found and found.is_accepted else (None, {})

    return match


@pytest.fixture
def converse(understand, monkeypatch, capsys):
    """Takes sentences, and seconds that pass between them. Gives the replies."""
    now, running = [0], {}

    class Timer:
        def __init__(self, seconds, function, arguments):
            self.start = lambda: running.update({self: now[0] + seconds})
            self.ring = lambda: function(*arguments)
            self.is_alive = lambda: self in running
            self.cancel = self.join = lambda: running.pop(self, None)

    def listen(steps):
        for step in steps:
            if isinstance(step, str):
                intent, slots = understand(step)
                yield SimpleNamespace(type="final", text=step, intent=intent, slots=slots)
                continue
            now[0] += step
            for timer in [timer for timer, end in running.items() if end <= now[0]]:
                timer.cancel()
                timer.ring()

    def run(*steps):
        detector = SimpleNamespace(listen=lambda _: listen(steps))
        with monkeypatch.context() as patch:
            patch.setattr(speechseq, "WakeDetector", lambda *_, **__: detector)
            patch.setattr(threading, "Timer", Timer)
            patch.setattr(time, "monotonic", lambda: now[0])
            patch.setattr(sys, "argv", ["assistant.py", "recording.wav"])
            for name in ("HASS_URL", "HASS_TOKEN"):
                patch.delenv(name, raising=False)
            runpy.run_path(str(ROOT / "streaming" / "assistant.py"))
        return capsys.readouterr().out.splitlines()

    return run


@pytest.mark.parametrize(
    ("said", "seconds", "reply"),
    [
        ("a timer for one second", 1, "1 second"),
        ("a timer for ninety seconds", 90, "1 minute and 30 seconds"),
        ("a timer for ninety five minutes", 5700, "1 hour and 35 minutes"),
        ("a timer for a hundred and twenty minutes", 7200, "2 hours"),
        ("a timer for an hour and a half", 5400, "1 hour and 30 minutes"),
        ("a timer for two and a half minutes", 150, "2 minutes and 30 seconds"),
        ("a timer for one and a quarter hours", 4500, "1 hour and 15 minutes"),
        ("a timer for half an hour", 1800, "30 minutes"),
        ("a timer for three quarters of an hour", 2700, "45 minutes"),
        ("a timer for two hours and five minutes", 7500, "2 hours and 5 minutes"),
        ("a timer for an hour two minutes and three seconds", 3723, "1 hour and 2 minutes and 3 seconds"),
        ("a timer for a day", 86400, "1 day"),
        ("an eight minute timer", 480, "8 minutes"),
        ("a half hour timer", 1800, "30 minutes"),
        ("an hour timer", 3600, "1 hour"),
    ],
)
def test_a_timer_rings_after_any_duration(converse, said, seconds, reply):
    replies = converse(f"set {said}", seconds - 1, "never mind", 1)
    assert replies == [f"Timer set for {reply}.", "Okay.", "Time is up."]


@pytest.mark.parametrize(
    ("said", "intent", "slots"),
    [
        ("set a timer for five minutes", "StartTimer", {"amount": 5, "unit": "minute"}),
        ("start a ninety second timer", "StartTimer", {"amount": 90, "unit": "second"}),
        ("cancel my timer", "CancelTimer", {}),
        ("stop timers", "CancelTimer", {}),
    ],
)
def test_plain_sentences_have_only_their_own_slots(understand, said, intent, slots):
    assert understand(said) == (intent, slots)


@pytest.mark.parametrize(
    "said",
    [
        "set a pasta timer for ten minutes",
        "set a timer for ten minutes called pasta",
        "set a timer named pasta for ten minutes",
        "start a ten minute timer for the pasta please",
    ],
)
def test_a_timer_has_a_name(converse, said):
    assert converse(said, 600) == ["Pasta timer set for 10 minutes.", "Time is up for the pasta timer."]


def test_timers_are_asked_about_and_cancelled_one_by_one(converse):
    turns = [
        ("how long is left", "No timer is running."),
        ("set an egg timer for five minutes", "Egg timer set for 5 minutes."),
        ("set a timer for an hour", "Timer set for 1 hour."),
        ("set a timer for a minute", "Timer set for 1 minute."),
        (60, "Time is up."),
        ("how long is left", "4 minutes left on the egg timer. 59 minutes left on the timer for 1 hour."),
        ("how much time is left on the eggs timer", "4 minutes left on the egg timer."),
        ("cancel the rice timer", "No such timer is running."),
        ("cancel the sixty minute timer", "Cancelled the timer for 1 hour."),
        ("how much longer", "4 minutes left on the egg timer."),
        ("cancel all timers", "Cancelled the egg timer."),
    ]
    assert converse(*(said for said, _ in turns), 4000) == [reply for _, reply in turns]
