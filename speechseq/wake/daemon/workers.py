"""Keeps actions out of listening's way, and bounds the deafness that they cause."""

import logging
import queue
import threading
from collections.abc import Callable
from contextlib import suppress

from speechseq.errors import cause_of
from speechseq.wake.daemon.actions import Command, Payload, Process, Webhook

MOST_AT_ONCE, MOST_WAITING = 8, 200
LONGEST_DEAFNESS_SECONDS = 30.0  # for an action with no timeout
_log = logging.getLogger(__name__)


class Worker:
    """Performs one action on threads of its own, so that a slow one holds up no other."""

    def __init__(self, action: Command | Webhook) -> None:
        self.action = action
        self._waiting = queue.Queue[tuple[Payload, Callable[[], None]]](MOST_WAITING)
        self._threads = 0
        self._is_closed = False

    @property
    def is_busy(self) -> bool:
        return self._waiting.unfinished_tasks > 0

    def submit(self, payload: Payload, when_done: Callable[[], None]) -> None:
        if self._waiting.unfinished_tasks == MOST_AT_ONCE:
            _log.warning("%s is running %d times at once, so the next event waits", self.action, MOST_AT_ONCE)
        try:
            self._waiting.put_nowait((payload, when_done))
        except queue.Full:
            _log.warning("%s misses an event: %d are waiting for it", self.action, MOST_WAITING)
            when_done()
        if self._threads < min(self._waiting.unfinished_tasks, MOST_AT_ONCE):
            self._threads += 1
            threading.Thread(target=self._work, daemon=True).start()

    def close(self) -> list[Process]:
        """Starts nothing that is waiting, and gives the processes that are left to be ended."""
        self._is_closed = True
        return self.action.close()

    def _work(self) -> None:
        while True:
            payload, when_done = self._waiting.get()
            try:
                if not self._is_closed:
                    self.action.perform(payload)
            except Exception as error:  # whatever it is, the thread must go on
                if not self._is_closed:
                    _log.warning("%s failed: %s", self.action, cause_of(error))
            finally:
                when_done()
                self._waiting.task_done()


class Deafness:
    """Lasts while any action holds it."""

    def __init__(self, pause: Callable[[], None], resume: Callable[[], None]) -> None:
        self._pause, self._resume = pause, resume
        self._holds: set[threading.Timer] = set()
        self._lock = threading.Lock()

    def hold(self, action: object, timeout: float | None) -> Callable[[], None]:
        """Until the returned function is called, or the time is up."""
        seconds = timeout or LONGEST_DEAFNESS_SECONDS

        def expire() -> None:
            release()
            if timeout is None:  # otherwise the action is being ended, with a warning of its own
                _log.warning("Listening again, though %s has not ended after %g s", action, seconds)

        def release() -> None:
            timer.cancel()
            with self._lock, suppress(KeyError):
                self._holds.remove(timer)
                if not self._holds:
                    self._resume()

        timer = threading.Timer(seconds, expire)
        timer.daemon = True
        with self._lock:
            self._holds.add(timer)
            self._pause()
        timer.start()
        return release
