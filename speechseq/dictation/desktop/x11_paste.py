"""Pasting on X11. We hold the selection ourselves, and so know when the window has fetched the text."""

import re
import select
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from Xlib import X, Xatom, error
from Xlib.protocol.event import SelectionNotify

from speechseq.dictation.desktop.clipboard import TEXT_FORMATS, fetch_content
from speechseq.dictation.desktop.keyboard import require_program, run_program

# By window class. Terminals pass Ctrl+V on to their program, and the oldest do so with Ctrl+Shift+V too.
_OLD_TERMINALS = re.compile(r"\b(u?xterm|u?rxvt)\b")
_TERMINALS = re.compile(
    r"term(inal|inator|inology|ite)?\b|\b(alacritty|blackbox|contour|ghostty|guake|hyper|kgx|kitty|konsole"
    r"|gnome\.console|ptyxis|rio|sakura|st|tabby|tilda|tilix|warp|yakuake)\b"
)
_LONGEST_WAIT_S = 15
_AFTER_FETCH_S = 0.5  # some windows ask again
_PIECE_BYTES = 65536  # a request holds 256 kB


def paste(display: Any, text: str, press: Callable[[str], None]) -> None:
    require_program("xclip")
    window, names = _find_focused(display)
    selection, keys = "CLIPBOARD", "ctrl+shift+v" if _TERMINALS.search(names) else "ctrl+v"
    if _OLD_TERMINALS.search(names):
        selection, keys = "PRIMARY", "shift+Insert"
    xclip = ("xclip", "-selection", selection.lower())
    old = fetch_content((*xclip, "-o", "-t", "TARGETS"), (*xclip, "-o", "-t"))
    owner = _Owner(display, selection, text.encode())
    try:
        press(keys)
        owner.serve(window)
    finally:
        if not owner.is_replaced and old.data:
            run_program(*xclip, "-t", old.format, data=old.data, forks=True)
            owner.serve(None)  # xclip returns before its child has the selection
        owner.close()


class _Owner:
    def __init__(self, display: Any, selection: str, data: bytes) -> None:
        self.is_replaced = False
        self._display, self._data = display, data
        self._formats = [display.get_atom(name) for name in TEXT_FORMATS]
        self._window = display.screen().root.create_window(0, 0, 1, 1, 0, X.CopyFromParent)
        self._window.set_selection_owner(display.get_atom(selection), X.CurrentTime)
        display.sync()

    def serve(self, window: int | None) -> None:
        """Until something else is copied, or the window's program has the text. A history also fetches it."""
        deadline = time.monotonic() + _LONGEST_WAIT_S
        own_bits = self._display.display.info.resource_id_mask  # the other bits of an id name its program
        while not self.is_replaced and (left := deadline - time.monotonic()) > 0:
            if not self._display.pending_events():
                select.select([self._display], [], [], left)
            elif (event := self._display.next_event()).type == X.SelectionClear:
                self.is_replaced = event.window == self._window
            elif event.type == X.SelectionRequest and self._answer(event):
                is_awaited = window is not None and not (event.requestor.id ^ window) & ~own_bits
                deadline = time.monotonic() + _AFTER_FETCH_S if is_awaited else deadline

    def close(self) -> None:
        self._window.destroy()
        self._display.sync()

    def _answer(self, request: Any) -> bool:
        """Whether it got the text."""
        asker, place, gone = request.requestor, request.property or request.target, error.CatchError()
        if is_text := request.target in self._formats:
            for at in range(0, len(self._data), _PIECE_BYTES):
                mode = X.PropModeAppend if at else X.PropModeReplace
                asker.change_property(
                    place, request.target, 8, self._data[at : at + _PIECE_BYTES], mode, gone
                )
        elif request.target == self._display.get_atom("TARGETS"):
            asker.change_property(place, Xatom.ATOM, 32, [request.target, *self._formats], onerror=gone)
        else:
            place = X.NONE
        asked = {name: getattr(request, name) for name in ("time", "requestor", "selection", "target")}
        asker.send_event(SelectionNotify(**asked, property=place), onerror=gone)
        self._display.flush()
        return is_text


def _find_focused(display: Any) -> tuple[int | None, str]:
    """The id of the window, and the names of its class."""
    window = display.get_input_focus().focus
    if window == X.PointerRoot:
        window = display.screen().root.query_pointer().child
    focused = getattr(window, "id", None)
    with suppress(error.BadWindow):
        while not isinstance(window, int):  # the root's parent is 0
            if names := window.get_wm_class():
                return focused, " ".join(names).lower()
            window = window.query_tree().parent
    return focused, ""
