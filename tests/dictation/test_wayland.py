"""Planted programs, and then for real: a Sway of our own, with no screen."""

import os
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import pytest

from speechseq.dictation.desktop import clipboard
from speechseq.dictation.desktop.systems import open_keyboard
from speechseq.dictation.outputs import open_output
from speechseq.errors import SpeechseqError
from tests.dictation.planting import dictate, plant_programs, running, shows, terminal_writing
from tests.support import wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's desktops")
# Marks as the first, thirteenth and fourteenth distinct characters.
TEXT = ",bcdefghijkl?. -k Return $(x) Ça coûte 5 € — Łódź!\nlet's just keep it open."
YDOTOOL_0_1 = 'if sys.argv[1] == "help": sys.exit("Available commands: type recorder mousemove key click")'
YDOTOOL_1_0 = 'if sys.argv[1] == "help": print("Available commands: click mousemove type key debug bakers")'
NO_VIRTUAL_KEYBOARD = {"wtype": "sys.exit(1)", "wl-copy": "", "wl-paste": ""}


@pytest.fixture
def plant(monkeypatch, tmp_path):
    monkeypatch.setenv("WAYLAND_DISPLAY", "planted")
    monkeypatch.setattr(clipboard, "_LOAN_S", 0)
    return lambda programs: plant_programs(monkeypatch, tmp_path, programs)


def test_wtype_gets_the_text_as_text_and_never_needs_the_code_of_escape_or_backspace(plant):
    calls = plant({"wtype": ""})
    dictate(open_output("keys"), TEXT)
    assert {tuple(call[:-1]) for call in calls()[1:]} == {("wtype", "-p", "VoidSymbol", "-")}
    assert "".join(call[-1] for call in calls()) == f"{TEXT} "
    assert max(len({*call[-1]}) for call in calls()) == 12


@pytest.mark.parametrize(
    ("ydotool", "keys"),
    [(YDOTOOL_0_1, ["shift+insert"]), (YDOTOOL_1_0, ["42:1", "110:1", "110:0", "42:0"])],
    ids=["0.1", "1.0"],
)
def test_where_wtype_is_refused_each_ydotool_gets_its_own_arguments(plant, ydotool, keys):
    calls = plant(NO_VIRTUAL_KEYBOARD | {"ydotool": ydotool})
    with closing(open_output("keys")) as output:
        dictate(output, "One.\nTwo.")
    assert [call[-1] for call in calls() if call[0] == "wl-copy"] == ["One.\nTwo. "] * 2
    assert [call[2:-1] for call in calls() if call[0] == "ydotool" and call[2:-1]] == [keys]


@pytest.mark.parametrize(("more", "message"), [({}, "needs wtype"), ({"ydotool": "sys.exit(2)"}, "ydotoold")])
def test_what_is_missing_is_named_at_the_start(plant, more, message):
    plant(NO_VIRTUAL_KEYBOARD | more)
    with pytest.raises(SpeechseqError, match=message):
        open_keyboard()


def test_a_password_is_not_offered_again_without_its_mark(plant):
    paste = 'print("text/plain\\nx-kde-passwordManagerHint" if "--list-types" in sys.argv else "secret")'
    calls = plant({"wl-copy": "", "wl-paste": paste})
    with closing(lender := clipboard.WaylandClipboard()), lender.holding("ours"):
        plant({"wl-paste": 'print("text/plain" if "--list-types" in sys.argv else "ours", end="")'})
    assert calls()[-1] == ["wl-copy", "--clear", ""]


def test_what_is_copied_during_a_paste_stays(plant):
    calls = plant(
        {"wl-copy": "", "wl-paste": 'print("text/plain" if "--list-types" in sys.argv else "other")'}
    )
    with closing(lender := clipboard.WaylandClipboard()), lender.holding("ours"):
        pass
    assert [call[-1] for call in calls() if call[0] == "wl-copy"] == ["ours"]


@pytest.mark.slow
def test_debians_ydotool_presses_shift_and_insert(request, tmp_path):
    """We stand in for ydotoold, at the one address that ydotool 0.1 knows."""
    program, address = shutil.which("ydotool"), Path("/tmp/.ydotool_socket")
    if not program or b"recorder" not in subprocess.run([program, "help"], capture_output=True).stderr:
        pytest.skip("it needs ydotool 0.1")
    if address.exists():
        pytest.skip("a real ydotoold would press the keys")
    request.getfixturevalue("plant")(NO_VIRTUAL_KEYBOARD)
    (tmp_path / "ydotool").symlink_to(program)
    with socket.create_server(str(address), family=socket.AF_UNIX) as daemon:
        request.addfinalizer(address.unlink)
        with closing(open_output("keys")) as output:
            dictate(output, "One.")
        daemon.setblocking(False)
        received = b""
        with suppress(BlockingIOError):
            while True:
                with daemon.accept()[0] as client:
                    received += client.recv(4096)
    keys = [(code, value) for kind, code, value in struct.iter_unpack("HHi", received) if kind == 1]
    assert keys == [(42, 1), (110, 1), (110, 0), (42, 0)]


@pytest.fixture
def sway(monkeypatch):
    """Gives a wait for a window."""
    if not all(map(shutil.which, ("sway", "wtype", "wl-copy", "foot"))):
        pytest.skip("it needs sway, wtype, wl-clipboard and foot")
    with tempfile.TemporaryDirectory() as name:  # a socket's path must be short
        (config := (folder := Path(name)) / "config").write_text("xwayland disable\n")
        user = 65534 if os.getuid() == 0 else None  # Sway refuses root
        os.chown(folder, user or -1, -1)
        settings = {"WLR_BACKENDS": "headless", "WLR_RENDERER": "pixman", "LC_ALL": "C.UTF-8"}
        for variable, value in (settings | {"XDG_RUNTIME_DIR": name, "WAYLAND_DISPLAY": "wayland-1"}).items():
            monkeypatch.setenv(variable, value)
        monkeypatch.delenv("DISPLAY", raising=False)
        with running("sway", "-c", config, user=user, group=user, stderr=subprocess.DEVNULL):
            wait_for(lambda: (folder / "wayland-1").exists() and any(folder.glob("sway-ipc.*")))
            tree = ["swaymsg", "-s", next(folder.glob("sway-ipc.*")), "-t", "get_tree"]
            with running("wtype", "-s", "600000"):  # a desktop always has a keyboard
                yield lambda: wait_for(lambda: b'"app_id"' in subprocess.check_output(tree))


@pytest.mark.slow
@pytest.mark.parametrize("via", ["keys", "paste"])
def test_a_terminal_gets_the_text_and_the_clipboard_its_content(sway, tmp_path, via):
    olds = {("--type", "image/png"): b"\x89PNG\0\xff", ("--primary",): "Łódź\n".encode()}
    with terminal_writing(tmp_path / "read", "foot") as read:
        sway()
        for options, old in olds.items():
            subprocess.run(["wl-copy", *options], input=old, check=True)
        with closing(open_output(via)) as output:
            dictate(output, f"{TEXT} 🙂\n")
        shows(read, f"{TEXT} 🙂\n")
    assert {options: subprocess.check_output(["wl-paste", "-n", *options]) for options in olds} == olds


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="it needs Chromium")
def test_chromium_takes_no_character_for_backspace_or_escape(sway, tmp_path):
    from playwright.sync_api import sync_playwright

    escape = "onkeydown='if (event.keyCode == 27) value += `<Escape>`'"
    (page := tmp_path / "page.html").write_text(f"<textarea autofocus {escape}></textarea>")
    options = ["--ozone-platform=wayland", "--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch_persistent_context(
            tmp_path / "profile",
            executable_path=shutil.which("chromium"),
            headless=False,
            args=[*options, f"--app={page.as_uri()}"],
            ignore_default_args=["about:blank"],
        )
        browser.pages[0].wait_for_selector("textarea:focus")
        sway()
        for count, via in enumerate(("keys", "paste"), 1):
            with closing(open_output(via)) as output:
                dictate(output, TEXT)
            shows(lambda: browser.pages[0].input_value("textarea"), f"{TEXT} " * count)
        browser.close()
