"""macOS and Windows. pynput's hooks watch the keys, and each system's own calls press them.

pynput would type by the layout that it found at its start, and keep a modifier down whose release it missed.
"""

import sys

from pynput import keyboard, mouse

from speechseq.dictation.desktop.clipboard import TextClipboard
from speechseq.dictation.desktop.keyboard import Keyboard, KeyHandler, KeyName
from speechseq.errors import SpeechseqError

if sys.platform == "win32":
    from speechseq.dictation.desktop import win32 as system
else:
    from speechseq.dictation.desktop import macos as system


class PortableKeyboard(Keyboard):
    """Open it before the hotkey. The newer hook comes first, and so hides that key from this one."""

    name = "pynput"
    sees_user = True

    def __init__(self) -> None:
        self._clipboard = TextClipboard()
        self._focus: object = None
        self._was_used = True
        self._keys = system.KeyHook(self._note_key)
        self._clicks = mouse.Listener(on_click=self._note_click)
        self._clicks.start()

    def type(self, text: str) -> None:
        for at, line in enumerate(text.split("\n")):
            if at:
                system.tap(keyboard.Key.enter.value.vk)
            system.type_line(line)

    def paste(self, text: str) -> None:
        if system.has_clipboard_without_text():  # such as a picture, which we could not put back
            self.type(text)
            return
        with self._clipboard.holding(text):
            system.press_paste()

    def erase(self, presses: int) -> None:
        for _ in range(presses):
            system.tap(keyboard.Key.backspace.value.vk)

    def was_disturbed(self) -> bool:
        was_used, self._was_used = self._was_used, False
        before, self._focus = self._focus, system.find_focus()
        return was_used or before != self._focus

    def is_modifier_down(self) -> bool:
        return bool(system.read_modifiers())

    def close(self) -> None:
        self._clipboard.close()
        self._keys.close()
        self._clicks.stop()

    def _note_key(self, _key: object, is_down: bool) -> bool:
        self._was_used |= is_down
        return False

    def _note_click(self) -> None:
        self._was_used = True


class PortableHotkey:
    """The focused window gets neither the key, nor its repeats, nor its release."""

    def __init__(self, name: KeyName, handler: KeyHandler) -> None:
        if name.key.lower().startswith(("alt_", "cmd_", "ctrl_", "shift_")):
            raise SpeechseqError(f"{name.key} would change what is typed; choose a key such as F9")
        try:
            self._key = system.find_key(name.key.lower())
        except LookupError as error:
            raise SpeechseqError(f"this keyboard has no key {name.key!r}") from error
        self._modifiers, self._handler, self._is_held = name.modifiers, handler, False
        self._hook = system.KeyHook(self._take_key)

    def close(self) -> None:
        self._hook.close()

    def _take_key(self, key: object, is_down: bool) -> bool:
        if key != self._key:
            return False
        if not (self._is_held or (is_down and system.read_modifiers() == self._modifiers)):
            return False
        if is_down != self._is_held:
            self._is_held = is_down
            self._handler.press() if is_down else self._handler.release()
        return True
