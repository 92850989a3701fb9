"""Standard error: messages and progress bars. Results go to standard output, through `print`."""

import io
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import ClassVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from speechseq.errors import AudioError

_QUIET_S = 30  # the least time between two lines of progress in a log
# Without markup, so that a file named "[red].wav" stays text.
stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def set_up() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
    logger = logging.getLogger("speechseq")
    logger.setLevel(logging.INFO)
    logger.addHandler(_Handler())


def printable(text: object) -> str:
    """A name on one line, with no control character for a terminal to obey."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def say(message: str) -> None:
    stderr.print(printable(message))


def error(message: str) -> None:
    say(f"error: {message}")


def standard_input() -> io.FileIO:
    """Unbuffered, so that live audio is not held back."""
    if sys.stdin is None or sys.stdin.isatty():
        raise AudioError("'-' reads audio from standard input, and nothing is piped into it")
    file = io.FileIO(sys.stdin.fileno(), closefd=False)
    file.name = "standard input"
    return file


class Bar:
    """One bar with the time left, shown from its first update. It is silent where there is no terminal."""

    # A terminal has room for one, and a model may be downloaded in the midst of a transcription.
    _shown: ClassVar[Progress | None] = None

    def __init__(self) -> None:
        self._progress = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeRemainingColumn(),
            console=stderr,
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
            disable=not stderr.is_terminal,
        )
        self._task = self._progress.add_task("")
        self._name = ""

    def update(self, task: str, done: float, total: float | None) -> None:
        if task != self._name:
            self._name = task
            self._progress.remove_task(self._task)
            self._task = self._progress.add_task(printable(task), total=total)
        self._progress.update(self._task, completed=done, total=total)
        if Bar._shown is not self._progress:
            self.hide()
            Bar._shown = self._progress
        self._progress.start()

    def hide(self) -> None:
        """Until the next update, so that a result can be printed."""
        if Bar._shown and Bar._shown.live.is_started:
            Bar._shown.stop()


class _SetupBar(Bar):
    """Where there is no terminal, slow work gets a line for each quarter, and quick work none."""

    _logged = ("", 0, 0.0)

    def update(self, task: str, done: float, total: float | None) -> None:
        super().update(task, done, total)
        if stderr.is_terminal or not total:
            return
        (name, logged_quarters, logged_at), quarters, now = self._logged, int(4 * done / total), monotonic()
        if task != name:
            self._logged = task, quarters, now
        elif logged_quarters < quarters < 4 and now - logged_at >= _QUIET_S:
            self._logged = task, quarters, now
            say(f"{task}: {done / total:.0%}")


@contextmanager
def bar(log_without_terminal: bool = False) -> Iterator[Bar]:
    shown = _SetupBar() if log_without_terminal else Bar()
    try:
        yield shown
    finally:
        shown.hide()


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())
