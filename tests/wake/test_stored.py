"""The files in `format-1/` were written by a release. They must keep working, and never be rewritten."""

import hashlib
import json
from pathlib import Path

import pytest

from speechseq import ModelError, WakeDetector
from speechseq.models.phonemes.model import PHONEMES_FILE
from speechseq.wake.daemon.config import Rule, settings_of
from tests.support import WAKE, WEATHER, events_of

STORED = Path(__file__).with_name("format-1")


@pytest.mark.parametrize("name", ["enrolled.json", "trained.onnx"])
def test_a_stored_detector_still_hears_its_phrase(name):
    events = events_of(WakeDetector(detectors=STORED / name, light=True).stream(), WEATHER, WAKE)
    assert [event.phrase for event in events] == ["hey computer"]


@pytest.mark.parametrize("typed", [[], ["kitchen lights"]])
def test_a_trained_detector_gives_the_event_that_it_gave_when_it_was_stored(typed):
    first, *rest = WakeDetector(typed, detectors=STORED / "trained.onnx", light=True).listen(WAKE)
    assert (first.at, first.start, first.end, first.score) == (3.04, 2.0, 2.84, 0.998)
    assert [event.phrase for event in rest] == typed


def test_a_stored_config_keeps_its_meaning():
    settings = settings_of(STORED / "daemon.toml", {}, [], [])
    assert (settings.then_transcribe, settings.deaf_during_action) == (True, True)
    webhook = "http://localhost:8123/api/webhook/goodnight"
    assert settings.rules == (
        Rule("hey computer", run='notify-send -- "$SPEECHSEQ_PHRASE" "$SPEECHSEQ_TEXT"'),
        Rule("goodnight lighthouse", sensitivity=0.4, webhook=webhook, on="wake"),
    )


def test_the_network_under_trained_detectors_is_unchanged():
    """Typed phrases have a network of their own, so that this one can stay for the detectors of format 1."""
    assert hashlib.sha256(PHONEMES_FILE.read_bytes()).hexdigest()[:16] == "c66700c1ab9ee598"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 2}, "newer speechseq"),
        ({"pronunciations": []}, "'pronunciations' must list"),
        ({"pronunciations": ["HH QQ"]}, "'QQ'"),
        ({"phrase": 7}, "not a detector"),
    ],
)
def test_a_damaged_enrolment_is_refused(tmp_path, change, cause):
    (path := tmp_path / "a.json").write_text(
        json.dumps(json.loads((STORED / "enrolled.json").read_bytes()) | change)
    )
    with pytest.raises(ModelError, match=cause):
        WakeDetector(detectors=path, light=True)


def test_a_cut_off_detector_is_refused(tmp_path):
    (path := tmp_path / "a.onnx").write_bytes((STORED / "trained.onnx").read_bytes()[:5000])
    with pytest.raises(ModelError, match=r"a\.onnx"):
        WakeDetector(detectors=path)
