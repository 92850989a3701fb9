"""Which keyboard and which key this desktop has."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Literal, NamedTuple

from speechseq.dictation.desktop.keyboard import Hotkey, Keyboard, KeyHandler, KeyName
from speechseq.dictation.desktop.wayland import open_wayland_keyboard
from speechseq.errors import SpeechseqError
from speechseq.extras import require


def find_desktop() -> Literal["portable", "wayland", "x11"] | None:
    if sys.platform in ("darwin", "win32"):
        return "portable"
    # Wayland sets DISPLAY too, for an X server that reaches only some of its windows.
    return "wayland" if os.environ.get("WAYLAND_DISPLAY") else "x11" if os.environ.get("DISPLAY") else None


def can_watch_keys() -> bool:
    return find_desktop() in ("portable", "x11")


def open_keyboard() -> Keyboard:
    if (desktop := find_desktop()) is None:
        raise SpeechseqError("there is no desktop to type on, since DISPLAY is not set; --print needs none")
    if desktop == "wayland":
        return open_wayland_keyboard()
    require("dictate", "typing", only="regex")
    require("dictate", "typing", only="Xlib" if desktop == "x11" else "pynput")
    if desktop == "x11":
        from speechseq.dictation.desktop.x11 import X11Keyboard

        return X11Keyboard()
    from speechseq.dictation.desktop.portable import PortableKeyboard

    return PortableKeyboard()


def watch_key(name: KeyName, handler: KeyHandler) -> Hotkey:
    if not can_watch_keys():
        raise SpeechseqError("no key can be watched here; bind a shortcut to 'speechseq dictate --toggle'")
    require("dictate", "the key", only="Xlib" if find_desktop() == "x11" else "pynput")
    if find_desktop() == "x11":
        from speechseq.dictation.desktop.x11 import X11Hotkey

        return X11Hotkey(name, handler)
    from speechseq.dictation.desktop.portable import PortableHotkey

    return PortableHotkey(name, handler)


@contextmanager
def watching_escape(on_press: Callable[[], None]) -> Iterator[None]:
    """Meanwhile the key is kept from the window. Where it cannot be watched, nothing happens."""
    name = KeyName(frozenset(), "Escape" if find_desktop() == "x11" else "esc")
    with ExitStack() as stack:
        with suppress(SpeechseqError):
            stack.enter_context(closing(watch_key(name, _Tap(on_press))))
        yield


class _Tap(NamedTuple):
    on_press: Callable[[], None]

    def press(self) -> None:
        self.on_press()

    def release(self) -> None:
        pass
