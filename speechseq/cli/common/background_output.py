"""Standard output and error for a daemon, which must go on when nobody reads them."""

import io
import logging
import queue
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO

MOST_WAITING_LINES = 10_000
_GRACE_SECONDS = 0.5
_POLL_SECONDS = 0.02
_log = logging.getLogger(__name__)


class _QueuedFile(io.RawIOBase):
    """Writes on a thread. It has a file of its own, as Python cannot exit while sys.stdout is locked."""

    name = "queued"

    def __init__(self, stream: TextIO, on_full: Callable[[], None], on_error: Callable[[], None]) -> None:
        stream.flush()
        self.error: OSError | None = None
        self._file = open(stream.fileno(), "wb", buffering=0, closefd=False)  # noqa: SIM115
        self._lines = queue.Queue[bytes](MOST_WAITING_LINES)
        self._on_full, self._on_error, self._is_dropping = on_full, on_error, False
        threading.Thread(target=self._write_lines, daemon=True).start()

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._file.fileno()

    def write(self, line: Any, /) -> int:
        try:
            self._lines.put_nowait(bytes(line))
        except queue.Full:
            if not self._is_dropping:
                self._on_full()
            self._is_dropping = True
        else:
            self._is_dropping = False
        return len(line)

    def drain(self, is_stopped: Callable[[], bool]) -> int:
        """Gives the number of lines that were not taken."""
        deadline = float("inf")
        while self._lines.unfinished_tasks and time.monotonic() < deadline:
            if is_stopped():
                deadline = min(deadline, time.monotonic() + _GRACE_SECONDS)
            time.sleep(_POLL_SECONDS)
        return self._lines.unfinished_tasks

    def _write_lines(self) -> None:
        while True:
            line = self._lines.get()
            try:
                while line and not self.error:
                    if not (written := self._file.write(line)):  # a full pipe that does not block
                        time.sleep(_POLL_SECONDS)
                    line = line[written or 0 :]
            except OSError as error:
                self.error = error
                self._on_error()
            self._lines.task_done()


@contextmanager
def printing_in_background(is_stopped: Callable[[], bool], stop: Callable[[], None]) -> Iterator[None]:
    """Leaving waits for the readers, but only a moment once `is_stopped`.

    If standard output fails, `stop` is called, and leaving raises the error.
    """

    def warn_of_drops() -> None:
        _log.warning("Nothing reads standard output: %d lines wait, and more are dropped", MOST_WAITING_LINES)

    with ExitStack() as redirections:
        if sys.stderr:
            errors = _QueuedFile(sys.stderr, on_full=lambda: None, on_error=lambda: None)
            redirections.enter_context(redirect_stderr(_as_text(errors)))
            redirections.callback(errors.drain, is_stopped)
        if not sys.stdout:  # it was closed before we started
            yield
            return
        output = _QueuedFile(sys.stdout, on_full=warn_of_drops, on_error=stop)
        try:
            with redirect_stdout(_as_text(output)):
                yield
        finally:
            if left := output.drain(is_stopped):
                _log.warning("Nothing reads standard output: %d lines were not printed", left)
    if output.error:
        raise output.error


def _as_text(file: _QueuedFile) -> TextIO:
    """Line by line, so that a line is dropped whole."""
    return io.TextIOWrapper(file, encoding="utf-8", errors="backslashreplace", line_buffering=True)
