"""The keys of Windows, for portable.py."""

import ctypes
import sys
from collections.abc import Callable
from ctypes import wintypes
from typing import Any

from pynput import keyboard

from speechseq.errors import SpeechseqError

assert sys.platform == "win32"

_user32 = ctypes.WinDLL("user32")
_OURS = 0x53455153  # marks the keys that we send
_INPUT_KEYBOARD, _KEYEVENTF_KEYUP, _KEYEVENTF_UNICODE, _LLKHF_UP, _CF_UNICODETEXT = 1, 2, 4, 0x80, 13
# Virtual-key codes. Those of a to z and the digits are their capitals' ASCII codes, in every layout.
_CONTROL, _LEFT_CONTROL, _RIGHT_ALT, _UNASSIGNED = 0x11, 0xA2, 0xA5, 0xE8
_MODIFIERS = {0x10: "shift", _CONTROL: "ctrl", 0x12: "alt", 0x5B: "super", 0x5C: "super"}
_SIDED_MODIFIERS = range(0xA0, 0xA6)


class _KeyboardInput(ctypes.Structure):
    _fields_ = (
        ("code", wintypes.WORD),
        ("scan", wintypes.WORD),
        ("flags", wintypes.DWORD),
        ("time", wintypes.DWORD),
        ("mark", ctypes.c_size_t),
    )


class _Input(ctypes.Structure):
    _fields_ = (("type", wintypes.DWORD), ("key", _KeyboardInput), ("room_for_mouse", ctypes.c_byte * 8))


class KeyHook:
    """Reports each key that is no modifier and not ours, and whether it is down. True swallows it."""

    def __init__(self, on_key: Callable[[object, bool], bool]) -> None:
        self._on_key = on_key
        self._listener = keyboard.Listener(win32_event_filter=self._filter)
        self._listener.start()
        self._listener.wait()

    def close(self) -> None:
        self._listener.stop()

    def _filter(self, _message: int, event: Any) -> bool:
        is_modifier = event.vkCode in _MODIFIERS or event.vkCode in _SIDED_MODIFIERS
        is_down = not event.flags & _LLKHF_UP
        if event.dwExtraInfo != _OURS and not is_modifier and self._on_key(event.vkCode, is_down):
            if is_down and read_modifiers() & {"alt", "super"}:
                tap(_UNASSIGNED)  # either would seem to have been pressed alone, and open a menu
            self._listener.suppress_event()
        return False


def find_key(name: str) -> object:
    if len(name) > 1:
        return int(name) if name.isdecimal() else keyboard.Key[name].value.vk
    if name.isascii() and name.isalnum():
        return ord(name.upper())
    if (code := _user32.VkKeyScanW(ord(name)) & 0xFF) == 0xFF:
        raise KeyError(name)
    return code


def read_modifiers() -> set[str]:
    held = {name for code, name in _MODIFIERS.items() if _is_down(code)}
    # AltGr arrives as these two, and types characters that a hotkey with Ctrl+Alt must not take.
    return held | {"altgr"} if _is_down(_LEFT_CONTROL) and _is_down(_RIGHT_ALT) else held


def find_focus() -> object:
    return _user32.GetForegroundWindow()


def has_clipboard_without_text() -> bool:
    return bool(_user32.CountClipboardFormats() and not _user32.IsClipboardFormatAvailable(_CF_UNICODETEXT))


def type_line(text: str) -> None:
    for character in text:
        units = memoryview(character.encode("utf-16-le")).cast("H")
        _send([(0, unit, _KEYEVENTF_UNICODE | up) for unit in units for up in (0, _KEYEVENTF_KEYUP)])


def tap(*codes: int) -> None:
    keys = [(code, _user32.MapVirtualKeyW(code, 0)) for code in codes]
    _send([(*key, 0) for key in keys] + [(*key, _KEYEVENTF_KEYUP) for key in reversed(keys)])


def press_paste() -> None:
    tap(_CONTROL, ord("V"))


def _is_down(code: int) -> bool:
    return bool(_user32.GetAsyncKeyState(code) & 0x8000)


def _send(keys: list[tuple[int, int, int]]) -> None:
    inputs = (_Input * len(keys))(*(_Input(_INPUT_KEYBOARD, _KeyboardInput(*key, 0, _OURS)) for key in keys))
    if _user32.SendInput(len(keys), inputs, ctypes.sizeof(_Input)) != len(keys):
        raise SpeechseqError("Windows refuses the keys; is the screen locked?")
