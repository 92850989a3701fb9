"""Wayland, where only outside programs may type, and no program may watch a key."""

import shutil
import time
from contextlib import suppress

from speechseq.dictation.desktop.clipboard import copy
from speechseq.dictation.desktop.keyboard import Keyboard, require_program, run_program
from speechseq.errors import SpeechseqError

# Linux's key codes.
_BACKSPACE, _ENTER, _CTRL, _V = 14, 28, 29, 47
_PASTE_S = 0.2  # for the window to fetch the text, before the next takes its place


class WtypeKeyboard(Keyboard):
    name = "wtype, on Wayland"

    def type(self, text: str) -> None:
        run_program("wtype", "-", text=text)

    def press_enter(self) -> None:
        run_program("wtype", "-k", "Return")

    def erase(self, count: int) -> None:
        run_program("wtype", *["-k", "BackSpace"] * count)

    def paste(self) -> None:
        run_program("wtype", "-M", "ctrl", "-k", "v", "-m", "ctrl")


class YdotoolKeyboard(Keyboard):
    """It presses keys by their place, and knows only ASCII on a US layout, so the text is pasted."""

    name = "ydotool and the clipboard, on Wayland"

    def type(self, text: str) -> None:
        copy(text)
        self.paste()
        time.sleep(_PASTE_S)

    def press_enter(self) -> None:
        run_program("ydotool", "key", f"{_ENTER}:1", f"{_ENTER}:0")

    def erase(self, count: int) -> None:
        run_program("ydotool", "key", *[f"{_BACKSPACE}:1", f"{_BACKSPACE}:0"] * count)

    def paste(self) -> None:
        run_program("ydotool", "key", f"{_CTRL}:1", f"{_V}:1", f"{_V}:0", f"{_CTRL}:0")


def open_wayland_keyboard() -> Keyboard:
    """wtype fails, even with nothing to type, where the compositor has no virtual keyboard."""
    with suppress(SpeechseqError):
        (keyboard := WtypeKeyboard()).type("")
        return keyboard
    if not shutil.which("ydotool"):
        raise SpeechseqError(
            "typing on Wayland needs wtype, or on GNOME and KDE ydotool 1.0; --via clipboard needs neither"
        )
    require_program("wl-copy", "wl-clipboard")
    return YdotoolKeyboard()
