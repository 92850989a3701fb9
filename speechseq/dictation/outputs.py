"""Where the text of a dictation goes."""

import logging
import os
import time
import unicodedata
from collections.abc import Callable

from speechseq.defaults import Via
from speechseq.dictation.desktop.clipboard import check_clipboard, copy
from speechseq.dictation.desktop.keyboard import Keyboard
from speechseq.dictation.desktop.systems import open_keyboard
from speechseq.errors import SpeechseqError
from speechseq.languages import spaced

_POLL_S = 0.02
_LONGEST_WAIT_S = 120
_log = logging.getLogger(__name__)


class TextOutput:
    """Delivers each dictation once it is finished."""

    def __init__(self, deliver: Callable[[str], None]) -> None:
        self._deliver = deliver

    def begin(self) -> None:
        pass

    def take_back(self) -> None:
        """The dictation before this one, where that can be done."""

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
            copy(_with_space(text))
            _wait_for_modifiers(self._keyboard)
            self._keyboard.paste()

    def close(self) -> None:
        self._keyboard.close()


class TypedOutput(TextOutput):
    """Types as the words come. It erases only what it has typed itself, and only in the same window."""

    def __init__(self, keyboard: Keyboard) -> None:
        self._keyboard = keyboard
        self._typed = self._previous = ""
        self._focus: object = None
        self._erasable = 0  # characters typed since the focus last changed

    def begin(self) -> None:
        self._previous, self._typed = self._typed or self._previous, ""

    def take_back(self) -> None:
        if self._previous and not self._typed:
            _wait_for_modifiers(self._keyboard)
            self._erase(len(self._previous))
            self._previous = ""

    def show(self, text: str) -> None:
        if text != self._typed and not self._keyboard.is_modifier_down():
            self._change_to(text)

    def finish(self, text: str) -> None:
        if (text := _with_space(text)) != self._typed:
            _wait_for_modifiers(self._keyboard)
            self._change_to(text)

    def close(self) -> None:
        self._keyboard.close()

    def _change_to(self, text: str) -> None:
        kept = len(os.path.commonprefix([self._typed, text]))  # noqa: RUF071
        try:
            self._erase(len(self._typed) - kept)
            for at, line in enumerate(text[kept:].split("\n")):
                if at:
                    self._keyboard.press_enter()
                if line := "".join(c if unicodedata.category(c) != "Cc" else " " for c in line):
                    self._keyboard.type(line)
        except SpeechseqError:
            self._erasable = 0  # there is no telling how much arrived
            raise
        self._typed, self._erasable = text, self._erasable + len(text) - kept

    def _erase(self, count: int) -> None:
        if (focus := self._keyboard.find_focus()) != self._focus:
            self._focus, self._erasable = focus, 0
        if count > self._erasable:
            _log.warning("Some text was not erased, since it is in another window.")
        if count := min(count, self._erasable):
            self._keyboard.erase(count)
            self._erasable -= count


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


def _wait_for_modifiers(keyboard: Keyboard) -> None:
    deadline = time.monotonic() + _LONGEST_WAIT_S
    while keyboard.is_modifier_down():
        if time.monotonic() > deadline:
            raise SpeechseqError("Ctrl, Alt, Shift or Super is still held down")
        time.sleep(_POLL_S)
