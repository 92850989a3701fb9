"""The shell, with planted keys, microphones and programs."""

import os
import queue
import sys
import tempfile
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from speechseq.dictation import control, recorder
from speechseq.dictation.desktop.indicator import Indicator
from speechseq.dictation.desktop.keyboard import parse_key
from speechseq.errors import AudioError, SpeechseqError
from tests.dictation.planting import plant_programs
from tests.support import run, wait_for

posix = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's folders and desktops")


class PlantedMicrophone:
    def __init__(self, fails=False):
        self.closed, self._fails = threading.Event(), fails

    def __iter__(self):
        yield np.ones(3, np.float32)
        if self._fails:
            raise AudioError("unplugged")
        self.closed.wait()
        yield np.ones(2, np.float32)

    def close(self):
        self.closed.set()


@pytest.mark.parametrize(("held_s", "presses"), [(0.1, 2), (3, 1)], ids=["tapped", "held"])
def test_a_key_is_held_or_tapped(monkeypatch, held_s, presses):
    clock, takes, microphone = [0.0], [], PlantedMicrophone()
    monkeypatch.setattr(recorder, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    machine = recorder.Recorder(lambda: microphone, Indicator("none"), takes.append)
    for _ in range(presses):
        assert not microphone.closed.wait(0.2)
        machine.press()
        clock[0] += held_s
        machine.release()
    assert microphone.closed.wait(60)
    machine.close()
    assert [sum(map(len, take)) for take in takes] == [5]


def test_a_lost_microphone_ends_the_dictation_and_the_next_toggle_starts_another():
    takes = queue.SimpleQueue()
    machine = recorder.Recorder(lambda: PlantedMicrophone(fails=True), Indicator("none"), takes.put)
    for _ in range(2):
        machine.toggle()
        assert sum(map(len, takes.get_nowait())) == 3
    machine.close()


@pytest.fixture
def runtime(monkeypatch):
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        monkeypatch.setenv("XDG_RUNTIME_DIR", folder)
        yield Path(folder, f"speechseq-{os.getuid()}")


@posix
def test_requests_reach_the_one_running_dictate_through_a_private_folder(runtime):
    assert "is not running" in run("dictate", "--toggle").stderr
    requests = []
    with control.serving(lambda request: requests.append(request) or "Łódź" * (request == "last")):
        assert runtime.stat().st_mode & 0o777 == 0o700
        with pytest.raises(SpeechseqError, match="running already"), control.serving(str):
            pass
        assert run("dictate", "--again", "--print").stdout == "Łódź\n"
        assert control.send("toggle") == ""
    assert (requests, list(runtime.iterdir())) == (["last", "toggle"], [])


@posix
@pytest.mark.parametrize("kind", ["open", "link"])
def test_a_folder_that_others_could_enter_is_refused(runtime, tmp_path, kind):
    runtime.symlink_to(tmp_path) if kind == "link" else (runtime.mkdir(), runtime.chmod(0o755))
    with pytest.raises(SpeechseqError, match="only you"), control.serving(str):
        pass


@pytest.mark.parametrize("text", ["", "ctrl", "ctrl+", "hyper+x", "F9+F10"])
def test_what_is_no_key_is_refused(text):
    with pytest.raises(SpeechseqError, match="is no key"):
        parse_key(text)


@pytest.mark.parametrize("text", ["d", "shift+d", "Space"])
def test_a_key_that_the_text_would_press_is_refused(text):
    with pytest.raises(SpeechseqError, match="itself"):
        parse_key(text)
    assert parse_key(f"Control + {text}").modifiers >= {"ctrl"}


@posix
def test_a_notification_shows_the_state(monkeypatch, tmp_path):
    calls = plant_programs(monkeypatch, tmp_path, {"notify-send": ""})
    Indicator("notification").show(is_listening=True)
    wait_for(lambda: any("Listening" in call for call in calls()))
