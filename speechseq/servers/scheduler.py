"""Who is admitted, and who computes next. All but the computing happens on the event loop."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager

from speechseq.servers.limits import Limits, Refusal
from speechseq.servers.metrics import Metrics
from speechseq.servers.tasks import Result, on_thread

# With two, one stream's long final holds up no other stream's steps.
_LIVE_THREADS = 2
THREADS = _LIVE_THREADS + 1  # and one for files
# All in seconds.
FILE_WAIT = 5.0  # the longest that a chunk of a file gives way to streams, or files would starve
STOP_GRACE = 5.0  # for open streams to end by themselves: enough for a spoken command
_POLL = 0.02


class Scheduler:
    def __init__(self, limits: Limits) -> None:
        self.limits, self.metrics = limits, Metrics()
        self._threads = ThreadPoolExecutor(THREADS, "speechseq")
        self._live_turns, self._file_turn = asyncio.Semaphore(_LIVE_THREADS), asyncio.Lock()
        self._accepted = Counter[str]()
        self._live_steps, self._live_until = 0, 0.0
        self._streams_end_at = math.inf
        self._timeouts: set[asyncio.Timeout] = set()

    @property
    def is_stopping(self) -> bool:
        return self._streams_end_at < math.inf

    @contextmanager
    def admitted(self, kind: str) -> Iterator[None]:
        most, what = (self.limits.streams, "streams") if kind == "live" else (self.limits.files, "files")
        if self.is_stopping:
            raise _stopping()
        if self._accepted[kind] >= most:
            raise Refusal(f"the server has as many {what} as it takes at once ({most}; --max-{what})", 429)
        self._accepted[kind] += 1
        try:
            with self.metrics.accepted.labels(kind).track_inprogress():
                yield
        finally:
            self._accepted[kind] -= 1

    @asynccontextmanager
    async def live_turn(self) -> AsyncIterator[None]:
        self._live_steps += 1
        try:
            with self.metrics.queue_depth.labels("live").track_inprogress():
                await self._live_turns.acquire()
            began = time.monotonic()
            try:
                yield
            finally:
                self._live_turns.release()
                # A costly step means speech, so the next is near. One of silence holds no file back.
                now = time.monotonic()
                self._live_until = max(self._live_until, now + min(4 * (now - began), 1.0))
        finally:
            self._live_steps -= 1

    @asynccontextmanager
    async def file_turn(self) -> AsyncIterator[None]:
        """Files take turns chunk by chunk, so a short one is not stuck behind a long one."""
        waiting = self.metrics.queue_depth.labels("file").track_inprogress
        with waiting():
            await self._file_turn.acquire()
        try:
            latest = time.monotonic() + FILE_WAIT
            with waiting():
                while (now := time.monotonic()) < latest and (self._live_steps or now < self._live_until):
                    await asyncio.sleep(_POLL)
            yield
        finally:
            self._file_turn.release()

    async def compute(self, work: Callable[[], Result]) -> tuple[Result, float]:
        """Within a turn. Also gives the seconds taken."""
        began = time.monotonic()
        return await on_thread(self._threads, work), time.monotonic() - began

    @asynccontextmanager
    async def patience(self) -> AsyncIterator[None]:
        """Around each wait for a stream's client."""
        now = asyncio.get_running_loop().time()
        if now >= self._streams_end_at:
            raise _stopping()
        timeout = asyncio.timeout_at(min(now + self.limits.idle_seconds, self._streams_end_at))
        self._timeouts.add(timeout)
        try:
            async with timeout:
                yield
        except TimeoutError:
            raise _stopping() if self.is_stopping else idle(self.limits) from None
        finally:
            self._timeouts.discard(timeout)

    async def drain(self) -> None:
        """Admit no more, and wait for all that was admitted."""
        self._streams_end_at = asyncio.get_running_loop().time() + STOP_GRACE
        for timeout in self._timeouts:
            if not timeout.expired():
                timeout.reschedule(min(timeout.when() or math.inf, self._streams_end_at))
        while self._accepted.total():
            await asyncio.sleep(_POLL)
        self._threads.shutdown()


def idle(limits: Limits) -> Refusal:
    return Refusal(f"nothing was sent for {limits.idle_seconds:g} s (--max-idle)", 408)


def _stopping() -> Refusal:
    return Refusal("the server is stopping", 503)
