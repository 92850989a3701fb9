"""X11: xdotool types, and python-xlib watches the key."""

import itertools
import logging
import select
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from Xlib import XK, X, display, error

from speechseq.dictation.desktop import x11_paste
from speechseq.dictation.desktop.keyboard import Keyboard, KeyHandler, KeyName, require_program, run_program
from speechseq.dictation.desktop.x11_watch import InputWatch
from speechseq.errors import SpeechseqError, cause_of

_OPTIONS = ("--clearmodifiers", "--delay", "1")
_LONGEST_TEXT = 500  # characters for one call
# A window looks up a key when it gets to it, so a key's meaning must outlast the window's backlog.
_LOAN_S = 1.0
_POLL_S = 0.02
_MASKS = {"shift": X.ShiftMask, "ctrl": X.ControlMask, "alt": X.Mod1Mask, "super": X.Mod4Mask}
_LOCKS = (0, X.LockMask, X.Mod2Mask, X.LockMask | X.Mod2Mask)  # Caps Lock and Num Lock
_UNICODE_KEYSYMS = 0x1000000
_log = logging.getLogger(__name__)


class X11Keyboard(Keyboard):
    """For a character that the layout lacks, xdotool changes a key and changes it back at once, and a busy
    window loses it. So spare keys are lent to such characters first, and for longer.
    """

    name = "xdotool, on X11"
    sees_user = True

    def __init__(self) -> None:
        require_program("xdotool")
        self._display, self._watch = _connect(), InputWatch(_connect())
        self._loans: dict[int, float] = {}  # when each lent key was last used

    def type(self, text: str) -> None:
        for at, line in enumerate(text.split("\n")):
            if at:
                self._press("Return")
            self._type_line(line)

    def paste(self, text: str) -> None:
        with _connected():
            self._lend_keys("v")  # a layout may have no Latin letters
            x11_paste.paste(self._display, text, self._press)

    def erase(self, presses: int) -> None:
        self._press(*["BackSpace"] * presses)

    def was_disturbed(self) -> bool:
        with _connected():
            return self._watch.was_disturbed()

    def is_modifier_down(self) -> bool:
        with _connected():
            return bool(self._display.screen().root.query_pointer().mask & sum(_MASKS.values()))

    def close(self) -> None:
        self._watch.close()
        with suppress(error.ConnectionClosedError):
            for code in sorted(self._loans, key=self._loans.__getitem__):
                self._bind(code, X.NoSymbol)
            self._display.sync()
            self._display.close()

    def _type_line(self, text: str) -> None:
        while text:
            with _connected():
                used, count = self._lend_keys(text[:_LONGEST_TEXT])
            run_program("xdotool", "type", *_OPTIONS, "--file", "-", data=text[:count].encode())
            self._watch.expect(count)
            self._loans |= dict.fromkeys(used, time.monotonic())
            text = text[count:]

    def _press(self, *keys: str) -> None:
        run_program("xdotool", "key", *_OPTIONS, *keys)
        self._watch.expect(len(keys))

    def _lend_keys(self, text: str) -> tuple[set[int], int]:
        """The lent keys that the start of the text needs, and the length of that start."""
        info = self._display.display.info
        rows = self._display.get_keyboard_mapping(info.min_keycode, info.max_keycode - info.min_keycode + 1)
        keys = dict(enumerate(rows, info.min_keycode))
        codes = {keysym: code for code, row in keys.items() for keysym in row}
        spare = [code for code, row in keys.items() if not any(row) and code > info.min_keycode]
        # A change of layout takes every loan back.
        self._loans = {code: at for code, at in self._loans.items() if len({*keys[code]} - {0}) == 1}
        used, count = set[int](), 0
        for keysym in map(_keysym_of, text):
            if keysym not in codes:
                free = spare or sorted(self._loans.keys() - used, key=self._loans.__getitem__)
                if not free:
                    break
                codes = {other: code for other, code in codes.items() if code != free[0]}
                codes[keysym] = free.pop(0)
                self._bind(codes[keysym], keysym)
                self._loans[codes[keysym]] = time.monotonic()
            used |= {codes[keysym]} & self._loans.keys()
            count += 1
        self._display.sync()
        while self._display.pending_events():  # each change is announced to us as well
            self._display.next_event()
        return used, max(count, 1)

    def _bind(self, code: int, keysym: int) -> None:
        if code in self._loans:
            time.sleep(max(self._loans[code] + _LOAN_S - time.monotonic(), 0))
        self._display.change_keyboard_mapping(code, [(keysym, keysym)])


class X11Hotkey:
    """The key is grabbed, so the focused window does not get it."""

    def __init__(self, name: KeyName, handler: KeyHandler) -> None:
        self._display, self._handler, self._closed = _connect(), handler, threading.Event()
        keysyms = (XK.string_to_keysym(form) for form in (name.key, name.key.title(), name.key.lower()))
        keysym = next(filter(None, keysyms), _keysym_of(name.key) if len(name.key) == 1 else 0)
        self._code = keysym and self._display.keysym_to_keycode(keysym)
        if not self._code:
            raise SpeechseqError(f"this keyboard has no key {name.key!r}; 'xev' shows the names of keys")
        if self._code in itertools.chain(*self._display.get_modifier_mapping()):
            raise SpeechseqError(f"{name.key} would change what is typed; choose a key such as F9")
        root, refusal = self._display.screen().root, error.CatchError(error.BadAccess)
        for lock in _LOCKS:
            mask = lock | sum(_MASKS[modifier] for modifier in name.modifiers)
            root.grab_key(self._code, mask, False, X.GrabModeAsync, X.GrabModeAsync, onerror=refusal)
        self._display.sync()
        if refusal.get_error():
            self._display.close()
            raise SpeechseqError(f"another program has taken the key {name.key}; choose another with --key")
        # Each repeat would send us the keyboard again, with what we type. Under a modifier we type nothing.
        self._stops_repeats = not name.modifiers and self._is_set(
            self._display.get_keyboard_control().auto_repeats
        )
        self._let_repeat(False)
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _watch(self) -> None:
        try:
            while not self._closed.is_set():
                if not self._display.pending_events():
                    select.select([self._display], [], [], 10 * _POLL_S)
                elif (event := self._display.next_event()).type == X.KeyPress and event.detail == self._code:
                    self._follow_press()
            self._let_repeat(True)
            self._display.close()
        except error.ConnectionClosedError:
            self._handler.release()
            _log.warning("The X server has gone, and with it the key.")

    def _follow_press(self) -> None:
        """A grabbed key takes the whole keyboard along. We give that back, and so get no release event."""
        self._handler.press()
        while not self._closed.is_set():
            self._display.ungrab_keyboard(X.CurrentTime)
            is_down = self._is_set(self._display.query_keymap())
            # Repeats from before the release must not be left for `_watch` to take as a new press.
            if not self._drop_presses() and not is_down:
                break
            self._closed.wait(_POLL_S)
        self._let_repeat(False)  # a change of layout turns it on again
        self._handler.release()

    def _drop_presses(self) -> bool:
        """Whether there were any."""
        events = [self._display.next_event() for _ in range(self._display.pending_events())]
        return any(event.type == X.KeyPress and event.detail == self._code for event in events)

    def _let_repeat(self, may: bool) -> None:
        if self._stops_repeats:
            mode = X.AutoRepeatModeOn if may else X.AutoRepeatModeOff
            self._display.change_keyboard_control(key=self._code, auto_repeat_mode=mode)
        self._display.sync()

    def _is_set(self, bits: list[int]) -> bool:
        return bool(bits[self._code // 8] >> self._code % 8 & 1)


def _connect() -> Any:
    try:
        return display.Display()
    except (error.DisplayError, error.ConnectionClosedError, error.XauthError, OSError) as failure:
        raise SpeechseqError(f"the X display cannot be opened: {cause_of(failure)}") from failure


@contextmanager
def _connected() -> Iterator[None]:
    try:
        yield
    except error.ConnectionClosedError as failure:
        raise SpeechseqError("the X server has gone") from failure


def _keysym_of(character: str) -> int:
    return ord(character) + _UNICODE_KEYSYMS * (ord(character) > 0xFF)
