"""Which session of a large graph takes a call: the one with all cores, or the one with a core for each call.

Each holds a copy of the weights, so the second is opened only when it pays:

- A lone call has all cores, up to 8, which gives its result soonest.
- A long file has a chunk on each core, which is a sixth faster, and lone calls meanwhile get one core too.
- Opening one closes the other, until a program that changes between them would load one a third time, or
  streams are expected.
- Streams get a core each while their calls overlap, since threads that share a core wait for each other.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from speechseq.arrays import Floats
from speechseq.runtime.batching import BatchQueue
from speechseq.runtime.devices import MOST_THREADS_PER_CALL
from speechseq.runtime.session import Session

# A GPU's batch, padding included: 16 minutes of audio.
GPU_BATCH_FRAMES = 12_000
# A server's, since a stream may have to wait for the batch that is running.
_SERVED_BATCH_FRAMES = 4_000
# Streams keep a core each for this many calls after the last overlap: about 5 s of one stream.
_CROWDED_CALLS = 16
_CHANGES_WITH_ONE_COPY = 2  # from one session to the other


class SessionPool:
    def __init__(self, open_session: Callable[[int], Session], cores: int = 1, batch_frames: int = 0) -> None:
        """`open_session` takes a number of threads. `batch_frames` is 0 where batches gain nothing."""
        self.batch_frames = batch_frames
        self.queue: BatchQueue[Floats, Floats] | None = None  # while calls that overlap share batches
        self.workers = cores  # how many chunks of a long file to run side by side
        self._open, self._cores, self._lock = (
            open_session,
            min(cores, MOST_THREADS_PER_CALL),
            threading.Lock(),
        )
        self._all_cores: Session | None = open_session(self._cores)
        self._one_core: Session | None = None
        self._has_streams = False
        self._running = self._crowded_calls = self._long_files = self._changes = 0

    @property
    def has_all_core_session(self) -> bool:
        return self._all_cores is not None

    def expect_streams(self, at_once: int = 1) -> None:
        """Loads now what that many calls at a time would otherwise stall for."""
        self._has_streams = True
        if 1 < self._cores <= at_once:
            self._one_core_session()

    @contextmanager
    def serving(self) -> Iterator[None]:
        """For many clients. A long file gets no more cores than a stream, and on a GPU all share batches."""
        before = self.workers, self.batch_frames, self.queue
        self.workers, self.batch_frames = 1, min(self.batch_frames, _SERVED_BATCH_FRAMES)
        self.queue = BatchQueue(len) if self.batch_frames else None
        try:
            yield
        finally:
            self.workers, self.batch_frames, self.queue = before

    @contextmanager
    def side_by_side(self) -> Iterator[Session]:
        """For a long file. Any number of threads can call the session at once."""
        with self._lock:
            self._long_files += 1
        try:
            yield self._one_core_session()
        finally:
            with self._lock:
                self._long_files -= 1

    @contextmanager
    def session(self) -> Iterator[Session]:
        """For one call."""
        with self._lock:
            self._running += 1
            overlaps = self._has_streams and 1 < self._cores <= self._running
            self._crowded_calls = _CROWDED_CALLS if overlaps else max(self._crowded_calls - 1, 0)
            is_crowded = self._crowded_calls > 0 or (self._long_files > 0 and self._all_cores is None)
        try:
            yield self._one_core_session() if is_crowded else self._all_core_session()
        finally:
            with self._lock:
                self._running -= 1

    def _one_core_session(self) -> Session:
        with self._lock:
            if self._one_core is None:
                self._make_room()
                self._one_core = self._open(1)
            return self._one_core

    def _all_core_session(self) -> Session:
        with self._lock:
            if self._all_cores is None:
                self._make_room()
                self._all_cores = self._open(self._cores)
            return self._all_cores

    def _make_room(self) -> None:
        self._changes += 1
        if not self._has_streams and self._changes <= _CHANGES_WITH_ONE_COPY:
            self._all_cores = self._one_core = None
