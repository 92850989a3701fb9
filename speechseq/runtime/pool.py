"""Which session of a large graph takes a call: the one with all cores, or the one with a core for each call.

Each holds a copy of the weights, so the second is opened only when it pays:

- A lone call has all cores, which gives its result soonest.
- A long file has a chunk on each core, which is a sixth faster. The all-core session is closed to make room,
  unless it has been needed again before or streams are expected. So nothing is loaded more than twice.
- Streams get a core each while their calls overlap, since threads that share a core wait for each other.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from speechseq.runtime.batching import BatchQueue
from speechseq.runtime.session import Session

# A GPU's batch, padding included: 16 minutes of audio.
GPU_BATCH_FRAMES = 12_000
# A server's, since a stream may have to wait for the batch that is running.
_SERVED_BATCH_FRAMES = 4_000
# Streams keep a core each for this many calls after the last overlap: about 5 s of one stream.
_CROWDED_CALLS = 16


class SessionPool:
    def __init__(self, open_session: Callable[[int], Session], cores: int = 1, batch_frames: int = 0) -> None:
        """`open_session` takes a number of threads. `batch_frames` is 0 where batches gain nothing."""
        self.batch_frames = batch_frames
        self.queue: BatchQueue | None = None  # while calls that overlap share batches
        self.workers = cores  # how many chunks of a long file to run side by side
        self._open, self._cores, self._lock = open_session, cores, threading.Lock()
        self._all_cores: Session | None = open_session(cores)
        self._one_core: Session | None = None
        self._keeps_both = self._has_streams = False
        self._running = self._crowded_calls = 0

    @property
    def has_all_core_session(self) -> bool:
        return self._all_cores is not None

    def expect_streams(self, at_once: int = 1) -> None:
        """Loads now what that many calls at a time would otherwise stall for."""
        self._keeps_both = self._has_streams = True
        if 1 < self._cores <= at_once:
            self.one_core_session()

    @contextmanager
    def serving(self) -> Iterator[None]:
        """For many clients. A long file gets no more cores than a stream, and on a GPU all share batches."""
        before = self.workers, self.batch_frames, self.queue
        self.workers, self.batch_frames = 1, min(self.batch_frames, _SERVED_BATCH_FRAMES)
        self.queue = BatchQueue() if self.batch_frames else None
        try:
            yield
        finally:
            self.workers, self.batch_frames, self.queue = before

    def one_core_session(self) -> Session:
        """Any number of threads can call it at once."""
        with self._lock:
            if not self._keeps_both:
                self._all_cores = None
            self._one_core = self._one_core or self._open(1)
            return self._one_core

    @contextmanager
    def session(self) -> Iterator[Session]:
        """For one call."""
        with self._lock:
            self._running += 1
            overlaps = self._has_streams and 1 < self._cores <= self._running
            self._crowded_calls = _CROWDED_CALLS if overlaps else max(self._crowded_calls - 1, 0)
            is_crowded = self._crowded_calls > 0
        try:
            yield self.one_core_session() if is_crowded else self._all_core_session()
        finally:
            with self._lock:
                self._running -= 1

    def _all_core_session(self) -> Session:
        with self._lock:
            if self._all_cores is None:
                self._keeps_both, self._all_cores = True, self._open(self._cores)
            return self._all_cores
