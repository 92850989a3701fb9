"""For real: an X server of our own, a text widget, the key and the virtual microphone."""

import json
import os
import queue
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from export.testbed.corpus import write_wav
from export.testbed.dictations import synthesise
from speechseq.dictation.desktop.keyboard import parse_key
from speechseq.dictation.desktop.systems import watch_key
from speechseq.dictation.outputs import open_output
from speechseq.errors import SpeechseqError
from tests.dictation.planting import dictate, running, shows, terminal_writing
from tests.support import COMMAND, HELLO, HELLO_TEXT, run, wait_for

# python-xlib is not installed on macOS and Windows.
x11 = pytest.importorskip("speechseq.dictation.desktop.x11")
x11_paste = pytest.importorskip("speechseq.dictation.desktop.x11_paste")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not all(map(shutil.which, ("Xvfb", "xdotool", "xclip"))), reason="it needs Xvfb"),
]
UNICODE = '-n "$(x)" `a` \\n ~^ Ça coûte 5 € — Éé Łódź ß Привет, ΑΒΓ 你好世界 🙂 “end”.\n\nIt\'s done.'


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
            read.process = widget
            yield read


def xdotool(*arguments):
    subprocess.run(["xdotool", *arguments], check=True)


def copy(data, *options):
    with closing(x11.display.Display()) as display:
        before = display.get_selection_owner(atom := display.get_atom("CLIPBOARD"))
        subprocess.run(["xclip", "-selection", "clipboard", *options], input=data, check=True)
        wait_for(lambda: display.get_selection_owner(atom) != before)


def read_clipboard(*options):
    return subprocess.run(["xclip", "-selection", "clipboard", "-o", *options], capture_output=True).stdout


@pytest.mark.parametrize("via", ["keys", "paste"])
def test_any_text_arrives_whole(window, via):
    with closing(open_output(via)) as output:
        output.show("-n wrong")
        output.finish(UNICODE)
        shows(window, f"{UNICODE} ")


@pytest.mark.skipif(not shutil.which("setxkbmap"), reason="it needs setxkbmap")
@pytest.mark.parametrize(
    ("layout", "letter"),
    [("de", "z"), ("fr", "y"), ("us(dvorak)", "f"), ("ru", "\N{CYRILLIC SMALL LETTER EN}"), ("de,ru", "z")],
)
def test_other_layouts_type_erase_and_paste(window, layout, letter):
    text = 'Lazy "quiz" @ 5 € ^~`é Привет, 12.5 & (a/b)?'
    xdotool("key", "Shift_L")  # xdotool's keyboard takes its layout at its first key
    subprocess.run(["setxkbmap", layout], check=True)
    xdotool("key", "29")
    with closing(open_output("keys")) as typed, closing(open_output("paste")) as pasted:
        typed.show("Wrong é")
        typed.finish(text)
        pasted.finish(text)
        shows(window, f"{letter}{text} {text} ")


@pytest.mark.parametrize(
    ("doing", "left"),
    [
        ("key F9", "One. "),
        ("key super+d", "One. "),
        ("key Shift_L", "One. "),
        ("type mine", "One. Two. mine"),
        ("key Left", "One. Two. "),
        ("mousemove 5 5 click 1", "One. Two. "),
    ],
)
def test_the_dictation_before_is_erased_only_if_no_key_or_click_has_reached_a_window(window, doing, left):
    handler = SimpleNamespace(press=lambda: None, release=(released := threading.Event()).set)
    with (
        closing(watch_key(parse_key("F9"), handler)),
        closing(watch_key(parse_key("super+d"), handler)),  # as the desktop would, for --toggle
        closing(open_output("keys")) as output,
    ):
        dictate(output, "One.")
        dictate(output, "Two.")
        xdotool(*doing.split())
        assert doing not in ("key F9", "key super+d") or released.wait(60)
        dictate(output, "", scratches=True)
        xdotool("key", "ctrl+End", "bar")
        shows(window, f"{left}|")


@pytest.mark.parametrize(
    ("old", "options"), [("Łódź\n".encode(), ()), (b"\x89PNG\0\xff", ("-t", "image/png"))]
)
def test_the_clipboard_gets_its_content_back(window, old, options):
    copy(old, *options)
    with closing(open_output("paste")) as output:
        dictate(output, "One.")
        dictate(output, "Two.")
    shows(window, "One. Two. ")
    assert read_clipboard(*options) == old


@pytest.mark.skipif(not shutil.which("setxkbmap"), reason="it needs setxkbmap")
def test_a_busy_window_gets_the_dictation_and_not_the_old_content(window):
    """It looks up the V, which this layout lacks, and fetches the text only once it goes on."""
    xdotool("key", "Shift_L")
    subprocess.run(["setxkbmap", "ru"], check=True)
    copy(b"old")
    window.process.send_signal(signal.SIGSTOP)
    threading.Timer(1, read_clipboard).start()  # as a clipboard history does
    threading.Timer(3, window.process.send_signal, (signal.SIGCONT,)).start()
    with closing(open_output("paste")) as output:
        dictate(output, "One.")
    shows(window, "One. ")


def test_what_is_copied_during_a_paste_stays(window):
    copy(b"old")
    with closing(x11.display.Display()) as display:
        x11_paste.paste(display, "ours", lambda keys: copy(b"newer"))
    assert read_clipboard() == b"newer"


@pytest.mark.parametrize("terminal", ["xterm -e", "xfce4-terminal --disable-server -x"])
def test_terminals_get_the_paste(window, tmp_path, monkeypatch, terminal):
    if not shutil.which(name := terminal.split()[0]):
        pytest.skip(f"it needs {name}")
    for variable in ("HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", "disabled:")
    with terminal_writing(tmp_path / "read", *terminal.split()) as read:
        xdotool("search", "--sync", "--onlyvisible", "--class", name, "windowfocus", "--sync")
        with closing(open_output("paste")) as output:
            dictate(output, "Ça va.")
        xdotool("key", "Return")
        shows(read, "Ça va. \n")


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

        xdotool("key", "F9")
        wait_for_message("Listening")
        microphone.play(HELLO)
        wait_for(lambda: window().endswith("computer"))
        xdotool("key", "Escape")
        shows(window, first + 2 * second)
        wait_for_message("Stopped")
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 0
    assert list(home.iterdir()) == []


def test_doctor_names_what_types(window):
    assert "ok       typing: xdotool" in run("doctor", "--mic", "no such microphone").stdout
