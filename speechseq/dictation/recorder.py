"""Opens and closes the microphone, on a thread that does nothing else, so that it never opens late."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Iterator
from typing import Protocol

from speechseq.arrays import Floats
from speechseq.dictation.desktop.indicator import Indicator
from speechseq.errors import AudioError

_SHORTEST_HOLD_S = 0.5  # a shorter press toggles
_TAIL_S = 0.1  # the end of the last word is still in the driver when the key comes up
_REST_S = 1.0
_log = logging.getLogger(__name__)


class ClosableSource(Protocol):
    def __iter__(self) -> Iterator[Floats]: ...

    def close(self) -> None: ...


class Take:
    """The audio of one dictation, which may be read while it is recorded."""

    def __init__(self) -> None:
        self.is_over = self.is_cancelled = False
        self._blocks = queue.SimpleQueue[Floats | None]()

    def add(self, block: Floats) -> None:
        self._blocks.put(block)

    def end(self) -> None:
        self.is_over = True
        self._blocks.put(None)

    def __iter__(self) -> Iterator[Floats]:
        while (block := self._blocks.get()) is not None:
            yield block


class Recorder:
    """Its methods are safe from any thread, and none waits but `close`."""

    def __init__(
        self,
        new_source: Callable[[], ClosableSource],
        indicator: Indicator,
        on_take: Callable[[Take], None],
    ) -> None:
        self._new_source, self._indicator, self._on_take = new_source, indicator, on_take
        self._lock = threading.RLock()
        self._source: ClosableSource | None = None
        self._take = Take()  # the latest
        self._pressed_at: float | None = None
        self._jobs = queue.SimpleQueue[tuple[ClosableSource, Take] | None]()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def start(self) -> None:
        with self._lock:
            if self._source is None:
                self._source, self._take = self._new_source(), Take()
                self._jobs.put((self._source, self._take))
                self._on_take(self._take)

    def stop(self) -> None:
        with self._lock:
            if self._source is not None:
                threading.Timer(_TAIL_S, self._source.close).start()
            self._source = self._pressed_at = None

    def cancel(self) -> None:
        """It has no effect on a dictation that has been typed to its end."""
        with self._lock:
            self._take.is_cancelled = True
            self.stop()

    def toggle(self) -> None:
        with self._lock:
            self.start() if self._source is None else self.stop()

    def press(self) -> None:
        with self._lock:
            self._pressed_at = time.monotonic()
            self.toggle()

    def release(self) -> None:
        with self._lock:
            if self._pressed_at is not None and time.monotonic() - self._pressed_at >= _SHORTEST_HOLD_S:
                self.stop()
            self._pressed_at = None

    def close(self) -> None:
        self.stop()
        self._jobs.put(None)
        self._thread.join()

    def _work(self) -> None:
        while True:
            try:
                job = self._jobs.get(timeout=_REST_S)
            except queue.Empty:
                self._indicator.rest()
                job = self._jobs.get()
            if job is None:
                self._indicator.rest()
                return
            self._record(*job)

    def _record(self, source: ClosableSource, take: Take) -> None:
        has_begun = False
        try:
            for block in source:
                take.add(block)
                if len(block) and not has_begun:  # only now is it true that nothing said is lost
                    has_begun = True
                    self._indicator.show(is_listening=True)
                    _log.info("Listening.")
        except AudioError as error:
            _log.warning("%s", error)
            self._indicator.show_failure(str(error))
        finally:
            with self._lock:
                self._source = None if self._source is source else self._source
            take.end()
        self._indicator.show(is_listening=False)
        _log.info("Stopped.")
