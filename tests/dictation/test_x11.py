"""For real: an X server of our own, a text widget, the key and the virtual microphone."""

import json
import os
import queue
import shutil
import signal
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from benchmarks.corpus import write_wav
from benchmarks.dictation import synthesise
from speechseq.dictation.desktop import x11
from speechseq.dictation.desktop.keyboard import parse_key
from speechseq.dictation.desktop.systems import watch_key
from speechseq.dictation.outputs import open_output
from speechseq.errors import SpeechseqError
from tests.support import COMMAND, HELLO, HELLO_TEXT, run, wait_for

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not all(map(shutil.which, ("Xvfb", "xdotool", "xclip"))), reason="it needs Xvfb"),
]
UNICODE = '-n "$(x)" `a` \\n ~^ Ça coûte 5 € — Éé Łódź ß Привет, ΑΒΓ 你好世界 🙂 “end”.\n\nIt\'s done.'


@contextmanager
def running(*command, **options):
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **options
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.fixture
def window(monkeypatch):
    """Gives the widget's text."""
    pythons = (sys.executable, "/usr/bin/python3")
    python = next((p for p in pythons if not subprocess.run([p, "-c", "import tkinter"]).returncode), None)
    if python is None:
        pytest.skip("it needs Tk")
    with running("Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset") as server:
        monkeypatch.setenv("DISPLAY", f":{int(server.stdout.readline())}")
        monkeypatch.setenv("LC_ALL", "C.UTF-8")
        monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
        with running(python, Path(__file__).with_name("text_widget.py")) as widget:

            def read():
                print(file=widget.stdin, flush=True)
                return json.loads(widget.stdout.readline())

            read()
            yield read


def xdotool(*arguments):
    subprocess.run(["xdotool", *arguments], check=True)


def shows(window, text):
    try:
        wait_for(lambda: window() == text)
    finally:
        assert window() == text


@pytest.mark.parametrize("via", ["keys", "paste"])
def test_any_text_arrives_whole(window, via):
    with closing(open_output(via)) as output:
        output.show("-n wrong")
        output.finish(UNICODE)
        shows(window, f"{UNICODE} ")


def test_caps_lock_changes_nothing(window):
    xdotool("key", "Caps_Lock")
    with closing(open_output("keys")) as output:
        output.finish("Dear Sarah,")
    shows(window, "Dear Sarah, ")


@pytest.mark.parametrize(("key", "meanwhile"), [("F9", "Held"), ("ctrl+alt+space", "")])
def test_the_key_is_kept_from_the_window_and_typing_goes_on_while_it_is_held(window, key, meanwhile):
    events = queue.SimpleQueue()
    handler = SimpleNamespace(press=lambda: events.put("press"), release=lambda: events.put("release"))
    with closing(watch_key(parse_key(key.lower()), handler)), closing(open_output("keys")) as output:
        with pytest.raises(SpeechseqError, match="another program"):
            watch_key(parse_key(key), handler)
        xdotool("keydown", key)
        assert events.get(timeout=60) == "press"
        with pytest.raises(queue.Empty):
            events.get(timeout=1.5)  # in which it would repeat
        output.show("Held")
        shows(window, meanwhile)
        xdotool("keyup", *reversed(key.split("+")))
        assert events.get(timeout=60) == "release"
        output.finish("Held.")
        shows(window, "Held. ")
    assert events.empty()


def test_repeats_from_just_before_the_release_are_no_second_press(window, monkeypatch):
    monkeypatch.setattr(x11, "_POLL_S", 0.3)  # as on a busy machine, where they pile up between two looks
    events = queue.SimpleQueue()
    handler = SimpleNamespace(press=lambda: events.put("press"), release=lambda: events.put("release"))
    with closing(watch_key(parse_key("ctrl+alt+space"), handler)):
        xdotool("keydown", "ctrl+alt+space")
        assert events.get(timeout=60) == "press"
        xdotool("sleep", "1.35", "keyup", "space", "alt", "ctrl")
        assert events.get(timeout=60) == "release"
        with pytest.raises(queue.Empty):
            events.get(timeout=0.5)


@pytest.mark.skipif(not shutil.which("flite"), reason="it needs flite")
def test_speech_is_typed_from_the_key_and_from_a_shortcut(window, microphone, tmp_path):
    said = "Are you coming tonight question mark new paragraph"
    question = write_wav(tmp_path / "said.wav", [synthesise(said, "flite:rms")])
    (home := tmp_path / "home").mkdir()
    first, second = HELLO_TEXT.capitalize() + ". ", "Are you coming tonight?\n\n"
    options = {"env": os.environ | microphone.env, "cwd": home, "stderr": subprocess.PIPE}
    with running(*COMMAND, "dictate", "--threads", "1", **options) as process:

        def wait_for_message(start):
            assert any(line.startswith(start) for line in process.stderr)

        wait_for_message("Ready")
        assert not microphone.is_recorded()
        xdotool("keydown", "F9")
        wait_for_message("Listening")
        microphone.play(HELLO)
        wait_for(lambda: window().endswith("computer"))
        xdotool("keyup", "F9")
        shows(window, first)
        wait_for_message("Stopped")
        assert not microphone.is_recorded()

        run("dictate", "--toggle", env=microphone.env)
        wait_for_message("Listening")
        microphone.play(question)
        shows(window, first + second)
        run("dictate", "--toggle", env=microphone.env)
        wait_for_message("Stopped")
        wait_for(lambda: run("dictate", "--again", "--print", env=microphone.env).stdout == second)
        run("dictate", "--again", env=microphone.env)
        shows(window, first + 2 * second)
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 0
    assert list(home.iterdir()) == []


def test_doctor_names_what_types(window):
    assert "ok       typing: xdotool" in run("doctor", "--mic", "no such microphone").stdout
