"""Tells whether anyone but us has used the keyboard or the mouse on X11. No key is kept."""

import itertools
import struct
import threading
from contextlib import suppress
from typing import Any

from Xlib import X, error
from Xlib.ext import ge, xinput

_RAW_TOUCH_BEGIN_MASK = 1 << 22
_DRAIN_S = 1.0


class InputWatch:
    """Raw events do not say which program sent them, so ours are told from others by their number."""

    def __init__(self, display: Any) -> None:
        self._display, self._lock, self._closed = display, threading.Lock(), threading.Event()
        self._focus: object = None
        self._surplus = 0  # presses beyond ours
        self._follows_press = False
        self._is_watching = display.has_extension(xinput.extname)
        if self._is_watching:
            display.xinput_query_version()
            root = display.screen().root
            mask = xinput.RawKeyPressMask | xinput.RawButtonPressMask | _RAW_TOUCH_BEGIN_MASK
            root.xinput_select_events([(xinput.AllMasterDevices, mask)])
            root.change_attributes(event_mask=X.FocusChangeMask)
            display.sync()
        self._thread = threading.Thread(target=self._drain, daemon=True)
        self._thread.start()

    def expect(self, presses: int) -> None:
        with self._lock:
            self._surplus -= presses

    def was_disturbed(self) -> bool:
        """Too few presses count as well: some of ours then went to a program that held the keyboard."""
        with self._lock:
            focus = self._display.get_input_focus().focus  # all earlier events arrive before the reply
            self._count_presses()
            is_calm = self._is_watching and not self._surplus and focus == self._focus
            self._focus, self._surplus, self._follows_press = focus, 0, False
        return not is_calm

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _drain(self) -> None:
        """The server would otherwise keep a day's typing for us."""
        with suppress(error.ConnectionClosedError):
            while not self._closed.wait(_DRAIN_S):
                with self._lock:
                    self._count_presses()
            self._display.close()

    def _count_presses(self) -> None:
        if not self._display.pending_events():
            return
        modifiers = set(itertools.chain(*self._display.get_modifier_mapping()))
        while self._display.pending_events():
            event = self._display.next_event()
            if event.type == ge.GenericEventCode and event.evtype == xinput.RawKeyPress:
                _device, _time, code = struct.unpack_from("=HII", event.data)
                self._follows_press = code not in modifiers
                self._surplus += self._follows_press
            elif event.type == ge.GenericEventCode:
                self._focus = None
            elif self._follows_press and _is_grab_on_root(event):
                # Our key, or a shortcut of the desktop's such as that for --toggle. No window got it.
                self._surplus, self._follows_press = self._surplus - 1, False


def _is_grab_on_root(event: Any) -> bool:
    is_grab = event.type == X.FocusIn and event.mode == X.NotifyGrab
    return bool(is_grab and event.detail in (X.NotifyInferior, X.NotifyNonlinear))
