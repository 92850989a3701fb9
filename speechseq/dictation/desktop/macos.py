"""The keys of macOS, for portable.py."""

import os
from collections.abc import Callable
from typing import Any

import AppKit
import Quartz
from pynput import keyboard

from speechseq.errors import SpeechseqError

_MODIFIERS = {
    Quartz.kCGEventFlagMaskShift: "shift",
    Quartz.kCGEventFlagMaskControl: "ctrl",
    Quartz.kCGEventFlagMaskAlternate: "alt",
    Quartz.kCGEventFlagMaskCommand: "super",
}
_TAP_DISABLED = (Quartz.kCGEventTapDisabledByTimeout, Quartz.kCGEventTapDisabledByUserInput)
# What the key codes from 0 on type in the US layout. Layouts with no Latin letters take shortcuts from it.
_US_KEYS = "asdfhgzxcv§bqweryt123465=97-80]ou[ip\rlj'k;\\,/nm.\t `"


class KeyHook:
    """Reports each key that is no modifier and not ours, and whether it is down. True swallows it."""

    def __init__(self, on_key: Callable[[object, bool], bool]) -> None:
        self._on_key = on_key
        self._keys: list[tuple[Any, bool]] = []  # pynput names an event's key, and then has us intercept it
        self._start()
        if not self._listener.IS_TRUSTED:
            self.close()
            raise SpeechseqError("allow this terminal under Privacy & Security, Accessibility")

    def close(self) -> None:
        self._listener.stop()

    def _start(self) -> None:
        self._listener = keyboard.Listener(
            on_press=lambda key: self._keys.append((key, True)),
            on_release=lambda key: self._keys.append((key, False)),
            darwin_intercept=self._intercept,
        )
        self._listener.start()
        self._listener.wait()

    def _intercept(self, kind: int, event: Any) -> Any:
        keys, self._keys = self._keys, []
        if kind in _TAP_DISABLED:  # we were slow, as while the model loads, and pynput leaves it at that
            self.close()
            self._start()
            self._on_key(None, True)  # any key may have been missed
            return event
        sender = Quartz.CGEventGetIntegerValueField(event, Quartz.kCGEventSourceUnixProcessID)
        is_modifier = kind == Quartz.kCGEventFlagsChanged and len(keys) < 2  # Caps Lock goes down and up
        if sender == os.getpid() or is_modifier:
            return event
        taken = [self._on_key(getattr(key, "vk", key), is_down) for key, is_down in keys]
        return None if any(taken) else event


def find_key(name: str) -> object:
    if len(name) > 1:
        return int(name) if name.isdecimal() else keyboard.Key[name]
    return _find_code(name)


def read_modifiers() -> set[str]:
    flags = Quartz.CGEventSourceFlagsState(Quartz.kCGEventSourceStateHIDSystemState)
    return {name for flag, name in _MODIFIERS.items() if flags & flag}


def find_focus() -> object:
    """The window in front. Menus and the Dock lie in higher layers."""
    windows = Quartz.CGWindowListCopyWindowInfo(Quartz.kCGWindowListOptionOnScreenOnly, 0) or ()
    return next((window["kCGWindowNumber"] for window in windows if window["kCGWindowLayer"] == 0), None)


def has_clipboard_without_text() -> bool:
    formats = AppKit.NSPasteboard.generalPasteboard().types()
    return bool(formats) and AppKit.NSPasteboardTypeString not in formats


def type_line(text: str) -> None:
    for character in text:
        for is_down in (True, False):
            _post(0, is_down, text=character)


def tap(code: int, flags: int = 0) -> None:
    for is_down in (True, False):
        _post(code, is_down, flags)


def press_paste() -> None:
    command, code = keyboard.Key.cmd.value.vk, _find_code("v")
    _post(command, True, Quartz.kCGEventFlagMaskCommand)
    tap(code, Quartz.kCGEventFlagMaskCommand)
    _post(command, False)


def _find_code(character: str) -> int:
    """In the layout that is on now."""
    for code in range(len(_US_KEYS)):
        event = Quartz.CGEventCreateKeyboardEvent(None, code, True)
        if Quartz.CGEventKeyboardGetUnicodeString(event, 4, None, None)[1].lower() == character:
            return code
    if character not in _US_KEYS:
        raise KeyError(character)
    return _US_KEYS.index(character)


def _post(code: int, is_down: bool, flags: int = 0, text: str = "") -> None:
    event = Quartz.CGEventCreateKeyboardEvent(None, code, is_down)
    Quartz.CGEventSetFlags(event, flags)
    if text:
        Quartz.CGEventKeyboardSetUnicodeString(event, len(text.encode("utf-16-le")) // 2, text)
    Quartz.CGEventPost(Quartz.kCGHIDEventTap, event)
