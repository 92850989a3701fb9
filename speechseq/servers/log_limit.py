"""Keeps clients from filling the log."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

MOST_REPEATS, _WINDOW_SECONDS = 5, 60


class RepeatFilter(logging.Filter):
    """Lines are alike if the same statement logged them, since a client can vary their text."""

    def __init__(self) -> None:
        super().__init__()
        self._windows: dict[tuple[str, int], tuple[float, int]] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING:
            return True
        statement, now = (record.pathname, record.lineno), time.monotonic()
        began, count = self._windows.get(statement, (now, 0))
        if now - began >= _WINDOW_SECONDS:
            if count > MOST_REPEATS:
                record.msg = f"{record.msg} ({count - MOST_REPEATS} like this were left out)"
            began, count = now, 0
        self._windows[statement] = began, (count := count + 1)
        if count == MOST_REPEATS:
            record.msg = f"{record.msg} (more like this are left out for up to a minute)"
        return count <= MOST_REPEATS


@contextmanager
def limiting_repeats() -> Iterator[None]:
    """Of our own lines, and of other libraries', which go to Python's handler of last resort."""
    handlers = [*logging.getLogger("speechseq").handlers, *filter(None, [logging.lastResort])]
    filters = [(handler, RepeatFilter()) for handler in handlers]
    for handler, repeats in filters:
        handler.addFilter(repeats)
    try:
        yield
    finally:
        for handler, repeats in filters:
            handler.removeFilter(repeats)
