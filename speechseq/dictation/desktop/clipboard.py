"""The clipboard, which is set for good or lent for one paste."""

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from speechseq.dictation.desktop.keyboard import call_program, require_program, run_program
from speechseq.errors import SpeechseqError, cause_of
from speechseq.extras import require

# A window fetches the text only when it gets to the key, and would otherwise paste the old content.
_LOAN_S = 2.0
TEXT_FORMATS = ("UTF8_STRING", "text/plain;charset=utf-8")
_PREFERRED_FORMATS = (*TEXT_FORMATS, "text/plain", "STRING", "image/png")
_SECRET_MARK = "x-kde-passwordManagerHint"
_log = logging.getLogger(__name__)


class Content(NamedTuple):
    data: bytes
    format: str = TEXT_FORMATS[0]


class Clipboard(ABC):
    """For systems that do not tell when a window has fetched the text."""

    _timer: threading.Timer | None = None

    @contextmanager
    def holding(self, text: str) -> Iterator[None]:
        """The old content is back soon after, unless something else was copied meanwhile."""
        self.close()
        old, new = self._read(), Content(text.encode())
        self._write(new)
        try:
            yield
        finally:
            self._timer = threading.Timer(_LOAN_S, self._give_back, (old, new))
            self._timer.start()

    def close(self) -> None:
        if self._timer:
            self._timer.join()

    def _give_back(self, old: Content, new: Content) -> None:
        try:
            if self._read().data == new.data:
                self._write(old)
        except SpeechseqError as error:
            _log.warning("The clipboard's old content was not put back: %s", error)

    @abstractmethod
    def _read(self) -> Content: ...

    @abstractmethod
    def _write(self, content: Content) -> None: ...


class TextClipboard(Clipboard):
    def _read(self) -> Content:
        import pyperclip

        with _clipboard_errors():
            return Content((pyperclip.paste() or "").encode(errors="surrogatepass"))

    def _write(self, content: Content) -> None:
        copy(content.data.decode(errors="surrogatepass"))


class WaylandClipboard(Clipboard):
    def __init__(self, *options: str) -> None:
        self._options = options

    def _read(self) -> Content:
        require_program("wl-paste", "wl-clipboard")
        paste = ("wl-paste", *self._options)
        return fetch_content((*paste, "--list-types"), (*paste, "--no-newline", "--type"))

    def _write(self, content: Content) -> None:
        how = ("--type", content.format) if content.data else ("--clear",)
        run_program("wl-copy", *self._options, *how, data=content.data, forks=True)


def fetch_content(lister: tuple[str, ...], reader: tuple[str, ...]) -> Content:
    """xclip and wl-copy offer one format. A password would so lose the mark that keeps it from histories."""
    offered = call_program(*lister).stdout.decode(errors="replace").splitlines()  # an empty one fails
    formats = [name for name in _PREFERRED_FORMATS if name in offered] + [n for n in offered if "/" in n]
    if not formats or _SECRET_MARK in offered:
        return Content(b"")
    return Content(call_program(*reader, formats[0]).stdout, formats[0])


def check_clipboard() -> None:
    require("dictate", "the clipboard")
    import pyperclip

    if not pyperclip.determine_clipboard()[0]:
        raise SpeechseqError("the clipboard needs xclip on X11, or wl-clipboard on Wayland")


def copy(text: str) -> None:
    import pyperclip

    with _clipboard_errors():
        pyperclip.copy(text)


@contextmanager
def _clipboard_errors() -> Iterator[None]:
    import pyperclip

    try:
        yield
    except (pyperclip.PyperclipException, OSError) as error:
        raise SpeechseqError(f"the clipboard cannot be used: {cause_of(error)}") from error
