"""Who is admitted, and who computes next. All but the computing happens on the event loop."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from weakref import WeakKeyDictionary

from speechseq.servers.limits import Limits, Refusal, stopping
from speechseq.servers.metrics import Metrics
from speechseq.servers.pacing import Patience
from speechseq.servers.tasks import Result, on_thread

# With two, one stream's long final holds up no other stream's steps.
_LIVE_THREADS = 2
THREADS = _LIVE_THREADS + 1  # and one for files
# All in seconds.
FILE_WAIT = 5.0  # the longest that a chunk of a file gives way to streams, or files would starve
STOP_GRACE = 5.0  # for open streams to end by themselves: enough for a spoken command
PLACE_WAIT = 15.0  # for a session that speaks again; its pings go unanswered, and clients give up after 20
_LAST_WORDS = 2.0  # after the deadline for stopping, to tell the clients
_POLL = 0.02


class Scheduler:
    def __init__(self, limits: Limits, shares_batches: bool = False) -> None:
        """Where clients share batches, all compute at once, and the encoder's queue keeps it fair."""
        self.limits, self.metrics, self._shares_batches = limits, Metrics(), shares_batches
        live, files = (limits.streams + limits.files, limits.files) if shares_batches else (_LIVE_THREADS, 1)
        # A file keeps its thread while it waits for its next turn.
        self.threads = ThreadPoolExecutor(live + 1 + limits.files, "speechseq")
        self._live_turns = asyncio.Semaphore(live)
        self._file_turn, self._short_file_turn = asyncio.Semaphore(files), asyncio.Semaphore(files)
        self._accepted = Counter[str]()
        self._live_steps, self._live_until = 0, 0.0
        self._stopped_at = math.inf
        self._patiences = WeakKeyDictionary[Patience, str]()

    @property
    def is_stopping(self) -> bool:
        return self._stopped_at < math.inf

    def new_patience(self, kind: str, is_quiet: bool = False) -> Patience:
        """For one client. It shortens when the server stops."""
        self._patiences[patience := Patience(self.limits, is_quiet)] = kind
        if self.is_stopping:
            self._shorten(patience, kind)
        return patience

    @contextmanager
    def admitted(self, kind: str) -> Iterator[None]:
        most, what, flag = {
            "live": (self.limits.streams, "streams", "--max-streams"),
            "file": (self.limits.files, "files", "--max-files"),
            "realtime": (self.limits.most_sessions, "Realtime sessions", "--max-connections"),
        }[kind]
        if self.is_stopping:
            raise stopping()
        if self._accepted[kind] >= most:
            raise Refusal(f"the server has as many {what} as it takes at once ({most}; {flag})", 429)
        self._accepted[kind] += 1
        try:
            with self.metrics.accepted.labels(kind).track_inprogress():
                yield
        finally:
            self._accepted[kind] -= 1

    async def wait_for_place(self) -> None:
        """Until a stream would be admitted, or for `PLACE_WAIT`."""
        latest = time.monotonic() + PLACE_WAIT
        with self.metrics.queue_depth.labels("live").track_inprogress():
            while self._accepted["live"] >= self.limits.streams and time.monotonic() < latest:
                await asyncio.sleep(_POLL)

    @asynccontextmanager
    async def live_turn(self) -> AsyncIterator[None]:
        async with self._live_thread("live"):
            began = time.monotonic()
            try:
                yield
            finally:
                # A costly step means speech, so the next is near. One of silence holds no file back.
                now = time.monotonic()
                self._live_until = max(self._live_until, now + min(4 * (now - began), 1.0))

    @asynccontextmanager
    async def short_file_turn(self) -> AsyncIterator[None]:
        """Someone waits for it, as for a stream. On a CPU, one at a time leaves the streams a thread."""
        with self.metrics.queue_depth.labels("file").track_inprogress():
            await self._short_file_turn.acquire()
        try:
            async with self._live_thread("file"):
                yield
        finally:
            self._short_file_turn.release()

    @asynccontextmanager
    async def file_turn(self, wait_share: float = 1.0) -> AsyncIterator[None]:
        """Files take turns chunk by chunk. A turn for less than a chunk gives way for a share of the time."""
        waiting = self.metrics.queue_depth.labels("file").track_inprogress
        with waiting():
            await self._file_turn.acquire()
        try:
            latest = time.monotonic() + (0 if self._shares_batches else wait_share * FILE_WAIT)
            with waiting():
                while (now := time.monotonic()) < latest and (self._live_steps or now < self._live_until):
                    self._check_deadline()
                    await asyncio.sleep(_POLL)
            self._check_deadline()
            yield
        finally:
            self._file_turn.release()

    async def compute(self, work: Callable[[], Result]) -> tuple[Result, float]:
        """Within a turn. Also gives the seconds taken."""
        began = time.monotonic()
        return await on_thread(self.threads, work), time.monotonic() - began

    async def drain(self, cut_off: Callable[[], None]) -> None:
        """Admit no more, and wait for all that was admitted, up to the deadline."""
        clock = asyncio.get_running_loop().time
        self._stopped_at = clock()
        for patience, kind in list(self._patiences.items()):
            self._shorten(patience, kind)
        while self._accepted.total():
            if clock() >= self._stopped_at + self.limits.stop_seconds + _LAST_WORDS:
                cut_off()
            await asyncio.sleep(_POLL)
        self.threads.shutdown()

    @asynccontextmanager
    async def _live_thread(self, kind: str) -> AsyncIterator[None]:
        self._live_steps += 1
        try:
            with self.metrics.queue_depth.labels(kind).track_inprogress():
                await self._live_turns.acquire()
            try:
                self._check_deadline()
                yield
            finally:
                self._live_turns.release()
        finally:
            self._live_steps -= 1

    def _shorten(self, patience: Patience, kind: str) -> None:
        """An upload that keeps up its rate may arrive whole. A stream has no end to wait for."""
        longest = self.limits.stop_seconds
        seconds = min(STOP_GRACE, longest / 2) if kind == "live" else longest
        patience.shorten(STOP_GRACE, self._stopped_at + seconds)

    def _check_deadline(self) -> None:
        if asyncio.get_running_loop().time() >= self._stopped_at + self.limits.stop_seconds:
            raise stopping()
