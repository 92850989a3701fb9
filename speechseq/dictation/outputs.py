"""Where the text of a dictation goes."""

import logging
import os
import time
import unicodedata
from collections.abc import Callable
from typing import Literal

from speechseq.defaults import Via
from speechseq.dictation.backspace import count_presses, find_certain_end, find_cluster_start
from speechseq.dictation.desktop.clipboard import check_clipboard, copy
from speechseq.dictation.desktop.keyboard import Keyboard
from speechseq.dictation.desktop.systems import open_keyboard
from speechseq.errors import SpeechseqError
from speechseq.languages import spaced

# Of the cursor, against where the dictation before left it.
Place = Literal["same", "other", "unknown"]

_MARKS = ".,?!;:"
_POLL_S = 0.02
_LONGEST_WAIT_S = 120
_log = logging.getLogger(__name__)


class TextOutput:
    """Delivers each dictation once it is finished."""

    def __init__(self, deliver: Callable[[str], None]) -> None:
        self._deliver = deliver

    def begin(self, goes_on: bool = False) -> Place:
        """If it `goes_on` in the same place, its texts begin with that of the dictations before."""
        return "unknown"

    def show(self, text: str) -> None:
        """All of the dictation so far."""

    def finish(self, text: str) -> None:
        if text:
            self._deliver(text)

    def close(self) -> None:
        pass


class PastedOutput(TextOutput):
    def __init__(self, keyboard: Keyboard) -> None:
        self._keyboard = keyboard

    def finish(self, text: str) -> None:
        if text:
            _wait_for_modifiers(self._keyboard)
            self._keyboard.paste(_without_controls(_with_space(text)))

    def close(self) -> None:
        self._keyboard.close()


class TypedOutput(TextOutput):
    """Types as the words come, and erases only what it has typed since anyone else last did anything.

    Where the system does not tell that, nothing can be erased, so only the finished text is typed.
    """

    def __init__(self, keyboard: Keyboard) -> None:
        self._keyboard = keyboard
        self._typed = ""
        self._erasable = 0  # code points before the cursor that are known to be ours

    def begin(self, goes_on: bool = False) -> Place:
        if self._keyboard.was_disturbed():
            self._erasable = 0
        self._typed = self._typed if goes_on and self._erasable else ""
        return "same" if self._erasable else "other" if self._keyboard.sees_user else "unknown"

    def show(self, text: str) -> None:
        if self._keyboard.sees_user and self._typed not in (text, _with_space(text)):
            text = text[: find_certain_end(text, self._count_shared(text))]
            if text != self._typed and not self._keyboard.is_modifier_down():
                self._change_to(text)

    def finish(self, text: str) -> None:
        if (text := _with_space(text)) != self._typed:
            _wait_for_modifiers(self._keyboard)
            self._change_to(text)

    def close(self) -> None:
        self._keyboard.close()

    def _count_shared(self, text: str) -> int:
        return len(os.path.commonprefix([self._typed, text]))  # noqa: RUF071

    def _change_to(self, text: str) -> None:
        kept, gap = self._count_shared(text), ""
        if kept < len(self._typed):
            kept = find_cluster_start(self._typed, kept)
        try:
            if not self._erase(self._typed[kept:]) and text[kept:].strip():
                # The old words stay, so the new ones follow them whole. A new mark alone is left out.
                if text[kept] in _MARKS:
                    kept = len(text) - len(text[kept:].lstrip(f"{_MARKS} "))
                kept, gap = max(text.rfind(mark, 0, kept + 1) for mark in " \n") + 1, " "
            if text[kept:]:
                self._keyboard.type(_without_controls(gap + text[kept:]))
        except SpeechseqError:
            self._erasable = 0  # there is no telling how much arrived
            raise
        self._typed, self._erasable = text, self._erasable + len(text) - kept

    def _erase(self, text: str) -> bool:
        """Whether all of it was ours to erase."""
        if self._keyboard.was_disturbed():
            self._erasable = 0
        ours = text[max(len(text) - self._erasable, 0) :]
        self._erasable -= len(ours)
        if ours and (presses := count_presses(ours)):
            self._keyboard.erase(presses)
        if ours != text:
            _log.warning("Some text was not erased, since you may have typed or moved the cursor after it.")
        return ours == text


def open_output(via: Via) -> TextOutput:
    if via != "keys":
        check_clipboard()
    if via == "clipboard":
        return TextOutput(copy)
    return PastedOutput(open_keyboard()) if via == "paste" else TypedOutput(open_keyboard())


def _with_space(text: str) -> str:
    """So that the next dictation does not run into this one."""
    is_spaced = text and not text.endswith("\n") and " " in spaced((text[-2:], text[-2:]))
    return f"{text} " if is_spaced else text


def _without_controls(text: str) -> str:
    return "".join(" " if unicodedata.category(c) == "Cc" and c != "\n" else c for c in text)


def _wait_for_modifiers(keyboard: Keyboard) -> None:
    deadline = time.monotonic() + _LONGEST_WAIT_S
    while keyboard.is_modifier_down():
        if time.monotonic() > deadline:
            raise SpeechseqError("Ctrl, Alt, Shift or Super is still held down")
        time.sleep(_POLL_S)
