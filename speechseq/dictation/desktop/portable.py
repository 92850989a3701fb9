"""macOS and Windows, through pynput."""

import sys
from typing import Any

from pynput import keyboard

from speechseq.dictation.desktop.keyboard import Keyboard, KeyHandler, KeyName
from speechseq.errors import SpeechseqError, cause_of

_MODIFIERS = {"ctrl": "ctrl", "alt": "alt", "shift": "shift", "super": "cmd"}


class PortableKeyboard(Keyboard):
    name = "pynput"

    def __init__(self) -> None:
        self._controller, self._down = keyboard.Controller(), set[object]()
        self._listener = keyboard.Listener(on_press=self._note_press, on_release=self._note_release)
        self._listener.start()
        self._listener.wait()
        if not getattr(self._listener, "IS_TRUSTED", True):
            raise SpeechseqError("allow this terminal under Privacy & Security, Accessibility")

    def type(self, text: str) -> None:
        try:
            self._controller.type(text)
        except self._controller.InvalidCharacterException as error:
            raise SpeechseqError(f"a character cannot be typed: {cause_of(error)}") from error

    def press_enter(self) -> None:
        self._controller.tap(keyboard.Key.enter)

    def erase(self, count: int) -> None:
        for _ in range(count):
            self._controller.tap(keyboard.Key.backspace)

    def paste(self) -> None:
        with self._controller.pressed(keyboard.Key.cmd if sys.platform == "darwin" else keyboard.Key.ctrl):
            self._controller.tap("v")

    def is_modifier_down(self) -> bool:
        return any(keyboard.Key[name] in self._down for name in _MODIFIERS.values())

    def close(self) -> None:
        self._listener.stop()

    def _note_press(self, key: Any) -> None:
        self._down.add(self._listener.canonical(key))

    def _note_release(self, key: Any) -> None:
        self._down.discard(self._listener.canonical(key))


class PortableHotkey:
    """The focused window gets the key too."""

    def __init__(self, name: KeyName, handler: KeyHandler) -> None:
        parts = [*(_MODIFIERS[modifier] for modifier in name.modifiers), name.key]
        try:
            keys = keyboard.HotKey.parse("+".join(part if len(part) == 1 else f"<{part}>" for part in parts))
        except ValueError as error:
            raise SpeechseqError(f"this keyboard has no key {name.key!r}") from error
        self._key, self._handler = keys[-1], handler
        self._hotkey = keyboard.HotKey(keys, handler.press)
        self._listener = keyboard.Listener(on_press=self._press, on_release=self._release)
        self._listener.start()
        self._listener.wait()

    def close(self) -> None:
        self._listener.stop()

    def _press(self, key: Any, is_injected: bool) -> None:
        if not is_injected:
            self._hotkey.press(self._listener.canonical(key))

    def _release(self, key: Any, is_injected: bool) -> None:
        if not is_injected:
            self._hotkey.release(key := self._listener.canonical(key))
            if key == self._key:
                self._handler.release()
