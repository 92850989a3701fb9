"""What every system's keyboard can do, and what a key's name consists of."""

import os
import shutil
import subprocess
from abc import ABC, abstractmethod
from typing import NamedTuple, Protocol

from speechseq.errors import SpeechseqError, cause_of

_MODIFIERS = {"ctrl": "ctrl", "control": "ctrl", "alt": "alt", "option": "alt", "shift": "shift"}
_MODIFIERS |= dict.fromkeys(("super", "cmd", "command", "win", "meta"), "super")
_TYPED_KEYS = ("space", "return", "enter", "backspace", "comma", "period")
_TIMEOUT_S = 60


class Keyboard(ABC):
    name: str
    sees_user = False  # only a keyboard that sees the user's keys and clicks erases

    @abstractmethod
    def type(self, text: str) -> None:
        """A line break is Enter."""

    @abstractmethod
    def paste(self, text: str) -> None:
        """The clipboard gets its old content back."""

    def erase(self, presses: int) -> None:
        raise NotImplementedError

    def was_disturbed(self) -> bool:
        """Whether, since the last call, anyone else may have typed, or moved the cursor or the focus."""
        return True

    def is_modifier_down(self) -> bool:
        """Letters would then be shortcuts."""
        return False

    def close(self) -> None:  # noqa: B027
        pass


class KeyHandler(Protocol):
    def press(self) -> None: ...

    def release(self) -> None: ...


class Hotkey(Protocol):
    """Calls its handler from a thread of its own, until it is closed."""

    def close(self) -> None: ...


class KeyName(NamedTuple):
    modifiers: frozenset[str]
    key: str


def parse_key(text: str) -> KeyName:
    *modifiers, key = (part.strip().strip("<>") for part in text.split("+"))
    if not key or key.lower() in _MODIFIERS or not all(name.lower() in _MODIFIERS for name in modifiers):
        raise SpeechseqError(f"{text!r} is no key; give one such as F9, pause or ctrl+alt+space")
    held = frozenset(_MODIFIERS[name.lower()] for name in modifiers)
    if held <= {"shift"} and (len(key) == 1 or key.lower() in _TYPED_KEYS):
        raise SpeechseqError(f"dictation types {key!r} itself; add ctrl+, alt+ or super+, or choose F9")
    return KeyName(held, key)


def require_program(name: str, package: str | None = None) -> None:
    if not shutil.which(name):
        raise SpeechseqError(f"{name} is missing; on Debian or Ubuntu: sudo apt install {package or name}")


def call_program(*command: str, data: bytes = b"", forks: bool = False) -> subprocess.CompletedProcess[bytes]:
    """The data goes to standard input, where no shell, option parser or other user's `ps` sees it.

    What a program `forks` would hold its output open, and must outlive our Ctrl-C.
    """
    env = os.environ | {"LC_ALL": "C.UTF-8"}  # a service often has no locale
    out = subprocess.DEVNULL if forks else subprocess.PIPE
    try:
        return subprocess.run(
            command, input=data, stdout=out, stderr=out, env=env, timeout=_TIMEOUT_S, start_new_session=forks
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SpeechseqError(f"{command[0]} failed: {cause_of(error)}") from error


def run_program(*command: str, data: bytes = b"", forks: bool = False) -> bytes:
    if (result := call_program(*command, data=data, forks=forks)).returncode:
        said = (result.stderr or result.stdout or b"").decode(errors="replace").strip().partition("\n")[0]
        raise SpeechseqError(f"{command[0]} failed: {said or f'status {result.returncode}'}")
    return result.stdout
