"""How slowly, and how fast, a client may send."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from speechseq.servers.limits import Limits, Refusal, stopping

# At most 3,200 frames a second.
_FRAMES_IN_A_BURST, _REST_SECONDS = 16, 0.005


class Patience:
    """How much longer we wait for one client. Waiting uses it up, and each byte restores a little.

    Only waiting counts, so a client is never blamed for a busy server.
    """

    def __init__(self, limits: Limits, is_quiet: bool = False) -> None:
        self._limits, self._flag = limits, "--max-quiet" if is_quiet else "--max-idle"
        self._most_seconds = self._left_seconds = limits.quiet_seconds if is_quiet else limits.idle_seconds
        self._ends_at = math.inf
        self._timeout: asyncio.Timeout | None = None
        self._is_stopping = False

    def credit(self, size: int) -> None:
        earned = size / self._limits.min_rate if self._limits.min_rate else math.inf
        self._left_seconds = min(self._left_seconds + earned, self._most_seconds)

    def restore(self) -> None:
        self._left_seconds = self._most_seconds

    def shorten(self, most_seconds: float, ends_at: float) -> None:
        """The server is stopping. `ends_at` is on the event loop's clock."""
        self._is_stopping, self._ends_at = True, ends_at
        self._most_seconds = min(self._most_seconds, most_seconds)
        self._left_seconds = min(self._left_seconds, most_seconds)
        if self._timeout and not self._timeout.expired():
            latest = min(asyncio.get_running_loop().time() + most_seconds, ends_at)
            self._timeout.reschedule(min(self._timeout.when() or math.inf, latest))

    @asynccontextmanager
    async def waiting(self) -> AsyncIterator[None]:
        """Around each wait for the client."""
        clock = asyncio.get_running_loop().time
        began, was_whole = clock(), self._left_seconds >= self._most_seconds
        if began >= self._ends_at:
            raise stopping()
        if self._left_seconds <= 0:  # what is queued already would never time out
            raise self._refusal(was_whole)
        try:
            async with asyncio.timeout_at(min(began + self._left_seconds, self._ends_at)) as self._timeout:
                yield
        except TimeoutError:
            raise self._refusal(was_whole) from None
        finally:
            self._timeout = None
            self._left_seconds -= clock() - began

    def _refusal(self, was_whole: bool) -> Refusal:
        if self._is_stopping:
            return stopping()
        idle, rate = self._most_seconds, self._limits.min_rate
        if was_whole:
            return Refusal(f"nothing was sent for {idle:g} s ({self._flag})", 408)
        return Refusal(f"under {rate:g} bytes a second came for {idle:g} s (--min-rate, {self._flag})", 408)


class FrameThrottle:
    """Frames that have arrived are taken without a wait, so a flood of them would let nothing else run."""

    def __init__(self) -> None:
        self._frames = 0

    async def pass_frame(self) -> None:
        self._frames += 1
        if self._frames % _FRAMES_IN_A_BURST == 0:
            await asyncio.sleep(_REST_SECONDS)
