"""macOS and Windows, against stand-ins that follow pynput 1.8.2 and the systems' own calls."""

import ctypes
import enum
import importlib
import os
import sys
from contextlib import closing
from types import SimpleNamespace

import pyperclip
import pytest

from speechseq.dictation import desktop
from speechseq.dictation.desktop import clipboard
from speechseq.dictation.desktop.keyboard import parse_key
from speechseq.dictation.outputs import PastedOutput, TypedOutput
from speechseq.errors import SpeechseqError
from tests.dictation.planting import dictate


class Swallowed(Exception):
    pass


class System:
    """One window, under a Russian layout. `codes` has the keys by their US names."""

    def __init__(self):
        self.text, self.got, self.held, self.hooks, self.clicks = "", [], set(), [], []
        self.clipboard, self.has_picture, self.focus = "", False, 1
        self.Key = enum.Enum("Key", {n: Code(vk) for n, vk in self.codes.items() if len(n) > 1})
        self.names = {code: name for name, code in self.codes.items()}

    def listen(self, **options):
        def suppress_event():
            raise Swallowed

        hook = SimpleNamespace(**options, wait=lambda: None, suppress_event=suppress_event, IS_TRUSTED=True)
        hooks = self.clicks if "on_click" in options else self.hooks
        hook.start, hook.stop = lambda: hooks.insert(0, hook), lambda: hooks.remove(hook)
        return hook

    def press(self, *names):
        for name in names:
            self.send(self.codes[name], True)
        for name in reversed(names):
            self.send(self.codes[name], False)

    def send(self, code, is_down, text="", is_ours=False):
        name = self.names.get(code, "unassigned") if not text else ""
        if any(self.swallows(hook, code, is_down, is_ours) for hook in self.hooks):
            return
        if name in ("ctrl", "alt", "cmd", "ctrl_l", "alt_r"):
            (self.held.add if is_down else self.held.discard)(name)
            return
        self.got.append(name)
        if is_down and self.held:
            self.text += self.clipboard if (self.held, name) == ({self.paste_modifier}, "v") else ""
        elif is_down and name == "backspace":
            self.text = self.text[:-1]
        elif is_down:
            self.text += text or {"enter": "\n", "d": "в"}.get(name, "")
            self.text = self.text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


class Code:
    def __init__(self, vk):
        self.vk = vk


class Windows(System):
    platform, paste_modifier = "win32", "ctrl"

    def __init__(self):
        self.codes = {"enter": 13, "backspace": 8, "f9": 0x78, "ctrl": 0x11, "alt": 0x12, "cmd": 0x5B}
        self.codes |= {"ctrl_l": 0xA2, "alt_r": 0xA5, "d": 0x44, "v": 0x56}
        super().__init__()

    def swallows(self, hook, code, is_down, is_ours):
        event = SimpleNamespace(vkCode=code or 0xE7, flags=0x80 * (not is_down), dwExtraInfo=is_ours or None)
        try:
            hook.win32_event_filter(0x100 if is_down else 0x101, event)
        except Swallowed:
            return True
        return False

    def install(self, monkeypatch):
        def send_input(count, inputs, _size):
            for key in (one.key for one in inputs):
                self.send(key.code, not key.flags & 2, chr(key.scan) if key.flags & 4 else "", key.mark)
            return count

        user32 = SimpleNamespace(
            SendInput=send_input,
            GetAsyncKeyState=lambda code: -0x8000 * (self.names.get(code) in self.held),
            MapVirtualKeyW=lambda code, kind: 0,
            VkKeyScanW=lambda character: -1,
            GetForegroundWindow=lambda: self.focus,
            CountClipboardFormats=lambda: self.has_picture or bool(self.clipboard),
            IsClipboardFormatAvailable=lambda kind: bool(self.clipboard),
        )
        monkeypatch.setattr(ctypes, "WinDLL", lambda name: user32, raising=False)


class Mac(System):
    platform, paste_modifier = "darwin", "cmd"

    def __init__(self):
        self.codes = {"enter": 0x24, "backspace": 0x33, "f9": 0x65, "ctrl": 0x3B, "alt": 0x3A, "cmd": 0x37}
        self.codes |= {"d": 2, "v": 9}
        super().__init__()

    def swallows(self, hook, code, is_down, is_ours):
        name = self.names.get(code, "")
        (hook.on_press if is_down else hook.on_release)(self.Key[name] if len(name) > 1 else Code(code))
        kind = 12 if name in ("ctrl", "alt", "cmd") else 10 if is_down else 11
        return hook.darwin_intercept(kind, {"pid": os.getpid() * is_ours}) is None

    def install(self, monkeypatch):
        def set_text(event, length, text):
            event["text"] = text.encode("utf-16-le")[: 2 * length].decode("utf-16-le")

        flags = {"shift": 1 << 17, "ctrl": 1 << 18, "alt": 1 << 19, "cmd": 1 << 20}
        quartz = SimpleNamespace(
            kCGEventFlagMaskShift=flags["shift"],
            kCGEventFlagMaskControl=flags["ctrl"],
            kCGEventFlagMaskAlternate=flags["alt"],
            kCGEventFlagMaskCommand=flags["cmd"],
            kCGEventFlagsChanged=12,
            kCGEventTapDisabledByTimeout=0xFFFFFFFE,
            kCGEventTapDisabledByUserInput=0xFFFFFFFF,
            kCGEventSourceUnixProcessID="pid",
            kCGEventSourceStateHIDSystemState=1,
            kCGHIDEventTap=0,
            kCGWindowListOptionOnScreenOnly=1,
            CGEventGetIntegerValueField=dict.get,
            CGEventSourceFlagsState=lambda state: sum(flags[name] for name in self.held),
            CGWindowListCopyWindowInfo=lambda *_: [{"kCGWindowLayer": 0, "kCGWindowNumber": self.focus}],
            CGEventCreateKeyboardEvent=lambda source, code, is_down: {"code": code, "is_down": is_down},
            CGEventSetFlags=lambda event, flags: None,
            CGEventKeyboardSetUnicodeString=set_text,
            CGEventKeyboardGetUnicodeString=lambda event, *_: (1, self.layout.get(event["code"], "я")),
            CGEventPost=lambda tap, event: self.send(**event, is_ours=True),
        )
        board = SimpleNamespace(types=lambda: ["png"] * self.has_picture + ["text"] * bool(self.clipboard))
        kit = SimpleNamespace(NSPasteboardTypeString="text")
        kit.NSPasteboard, self.layout = SimpleNamespace(generalPasteboard=lambda: board), {}
        monkeypatch.setitem(sys.modules, "Quartz", quartz)
        monkeypatch.setitem(sys.modules, "AppKit", kit)


@pytest.fixture(params=[Windows, Mac])
def system(request, monkeypatch):
    (system := request.param()).install(monkeypatch)
    hooks = SimpleNamespace(Key=system.Key, Listener=system.listen)
    monkeypatch.setitem(sys.modules, "pynput", SimpleNamespace(keyboard=hooks, mouse=hooks))
    monkeypatch.setattr(pyperclip, "paste", lambda: system.clipboard)
    monkeypatch.setattr(pyperclip, "copy", lambda text: setattr(system, "clipboard", text))
    monkeypatch.setattr(clipboard, "_LOAN_S", 0)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", system.platform)
        portable = importlib.import_module("speechseq.dictation.desktop.portable")
    system.keyboard, system.events = portable.PortableKeyboard(), []
    handler = SimpleNamespace(
        press=lambda: system.events.append("press"), release=lambda: system.events.append("release")
    )
    system.watch = lambda key: portable.PortableHotkey(parse_key(key), handler)
    yield system
    for name in ("portable", "win32", "macos"):
        sys.modules.pop(f"{desktop.__name__}.{name}", None)
        vars(desktop).pop(name, None)


def test_text_is_typed_whatever_the_layout(system):
    dictate(TypedOutput(system.keyboard), "Dear Łódź 🙂\nd^")
    assert system.text == "Dear Łódź 🙂\nd^ "


def test_the_key_its_repeats_and_its_release_are_kept_from_the_window(system):
    system.watch("F9")
    for is_down in (True, True, True, False):
        system.send(system.codes["f9"], is_down)
    assert (system.events, system.got) == (["press", "release"], [])


def test_a_letter_is_taken_only_under_its_modifiers(system):
    system.watch("ctrl+d")
    for keys in (["d"], ["ctrl", "d"], ["ctrl", "alt", "d"]):
        system.press(*keys)
    assert (system.events, system.text, system.got) == (["press", "release"], "в", ["d"] * 4)


@pytest.mark.parametrize("key", ["nokey", "ctrl+§§", "ctrl+ß", "ctrl_r"])
def test_a_key_that_cannot_work_is_refused(system, key):
    with pytest.raises(SpeechseqError, match=r"no key|would change"):
        system.watch(key)


def test_a_release_behind_the_lock_screen_leaves_no_modifier_down(system):
    system.watch("F9")
    system.send(system.codes["cmd"], True)
    assert system.keyboard.is_modifier_down()
    system.held.clear()  # no hook hears of it
    system.press("f9")
    assert (system.keyboard.is_modifier_down(), system.events) == (False, ["press", "release"])


@pytest.mark.parametrize(
    ("do", "left"),
    [
        (lambda system: system.press("f9"), ""),
        (lambda system: system.press("d"), "One. в"),
        (lambda system: system.clicks[0].on_click(), "One. "),
        (lambda system: setattr(system, "focus", 2), "One. "),
    ],
    ids=["hotkey", "letter", "click", "focus"],
)
def test_the_dictation_before_is_erased_only_if_the_user_did_nothing(system, do, left):
    system.watch("F9")
    dictate(output := TypedOutput(system.keyboard), "One.")
    do(system)
    dictate(output, "", scratches=True)
    assert system.text == left


@pytest.mark.parametrize("old", ["Łódź", ""], ids=["text", "picture"])
def test_a_paste_loses_nothing_from_the_clipboard(system, old):
    system.clipboard, system.has_picture = old, not old
    with closing(PastedOutput(system.keyboard)) as output:
        dictate(output, "One.")
    assert (system.text, system.clipboard, "v" in system.got, system.held) == ("One. ", old, bool(old), set())


@pytest.mark.parametrize("system", [Windows], indirect=True)
def test_altgr_is_not_ctrl_and_alt_and_a_swallowed_key_opens_no_menu(system):
    system.watch("ctrl+alt+d")
    system.press("ctrl", "ctrl_l", "alt", "alt_r", "d")
    system.press("ctrl", "alt", "d")
    assert (system.events, system.got) == (["press", "release"], ["d", "d", "unassigned", "unassigned"])


@pytest.mark.parametrize("system", [Mac], indirect=True)
def test_a_letter_is_found_in_the_layout_and_a_disabled_tap_is_replaced(system):
    system.layout = {system.codes["v"]: "k"}  # Dvorak
    system.watch("ctrl+k")
    (disabled := system.hooks[0]).darwin_intercept(0xFFFFFFFE, {})
    system.press("ctrl", "v")
    assert (system.events, disabled in system.hooks) == (["press", "release"], False)
