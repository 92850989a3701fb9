"""Wayland, where only outside programs may type, and no program may see a key or another's window."""

import shutil
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import suppress

from speechseq.dictation.desktop.clipboard import WaylandClipboard
from speechseq.dictation.desktop.keyboard import Keyboard, call_program, require_program, run_program
from speechseq.errors import SpeechseqError

_SHIFT, _INSERT = 42, 110  # Linux's key codes
_DIGIT_ROW_KEYS = 12


class _WaylandKeyboard(Keyboard):
    def __init__(self) -> None:
        self._clipboard, self._primary = WaylandClipboard(), WaylandClipboard("--primary")

    def paste(self, text: str) -> None:
        """Only Shift+Insert pastes both in terminals and elsewhere, and it is in one place in all layouts.

        Most terminals then take the primary selection.
        """
        with self._clipboard.holding(text), self._primary.holding(text):
            self._press_shift_insert()

    def close(self) -> None:
        self._clipboard.close()
        self._primary.close()

    @abstractmethod
    def _press_shift_insert(self) -> None: ...


class WtypeKeyboard(_WaylandKeyboard):
    """wtype 0.4 gives each new character the next key code, and Chromium goes by the code for all but a to z.

    Code 1 is Escape and 14 is Backspace. So a key that is only released takes 1, and a call ends at 13.
    """

    name = "wtype, on Wayland"

    def type(self, text: str) -> None:
        for part in _split_by_distinct(text, _DIGIT_ROW_KEYS):
            run_program("wtype", "-p", "VoidSymbol", "-", data=part.encode())

    def _press_shift_insert(self) -> None:
        run_program("wtype", "-M", "shift", "-k", "Insert", "-m", "shift")


class YdotoolKeyboard(_WaylandKeyboard):
    """It presses keys by their place, and knows only ASCII on a US layout, so the text is pasted."""

    name = "ydotool and the clipboard, on Wayland"

    def __init__(self) -> None:
        super().__init__()
        # Neither version takes the other's keys as an error: 0.1 types a 4 for "42:1".
        usage = call_program("ydotool", "help")
        self._takes_names = b"recorder" in usage.stdout + usage.stderr  # a command that 1.0 has dropped
        if call_program("ydotool", "key").returncode:
            raise SpeechseqError("ydotool cannot press keys; start ydotoold, with a socket that you may use")

    def type(self, text: str) -> None:
        self.paste(text)

    def _press_shift_insert(self) -> None:
        codes = (f"{_SHIFT}:1", f"{_INSERT}:1", f"{_INSERT}:0", f"{_SHIFT}:0")
        run_program("ydotool", "key", *(("shift+insert",) if self._takes_names else codes))


def open_wayland_keyboard() -> Keyboard:
    """wtype fails, even with nothing to type, where the compositor has no virtual keyboard."""
    with suppress(SpeechseqError):
        run_program("wtype", "-")
        return WtypeKeyboard()
    if not shutil.which("ydotool"):
        raise SpeechseqError(
            "typing on Wayland needs wtype, or on GNOME and KDE ydotool; --via clipboard needs neither"
        )
    require_program("wl-copy", "wl-clipboard")
    return YdotoolKeyboard()


def _split_by_distinct(text: str, most: int) -> Iterator[str]:
    start, seen = 0, set[str]()
    for at, character in enumerate(text):
        if len(seen := seen | {character}) > most:
            yield text[start:at]
            start, seen = at, {character}
    yield text[start:]
