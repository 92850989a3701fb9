"""The shell around the streams of one client: audio waits here for its turn."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from speechseq.arrays import Floats
from speechseq.audio.samples import Converter
from speechseq.audio.units import FRAME, SAMPLE_RATE, seconds
from speechseq.live.events import Event
from speechseq.live.stream import LONGEST_STEP, Stream
from speechseq.servers.limits import SAMPLE_RATES, Refusal
from speechseq.servers.scheduler import Scheduler
from speechseq.servers.tasks import cancel

_LONGEST_TURN = round(LONGEST_STEP * SAMPLE_RATE)
# Beyond this the socket is not read, which slows the client down.
_MOST_WAITING = 120 * SAMPLE_RATE
_SAMPLE_BYTES = 4
_PIECE_LENGTH = 2**18  # converted at once, on the event loop


def checked_rate(given: object) -> int:
    """Clients send 16000, 16000.0 and "16000"."""
    try:
        if (rate := float(str(given))).is_integer() and int(rate) in SAMPLE_RATES:
            return int(rate)
    except ValueError:
        pass
    raise Refusal(f"the sample rate must be from {SAMPLE_RATES[0]} to {SAMPLE_RATES[-1]}, not {given!r:.40}")


class ClientSession:
    """`deliver` gets the events of each turn. Leaving `async with` drops whatever has not been heard.

    Wake phrases have a stream of their own, which keeps its step while the captions' grows.
    """

    def __init__(
        self,
        scheduler: Scheduler,
        rate: int,
        deliver: Callable[[list[Event]], Awaitable[None]],
        captions: Stream | None = None,
        wakes: Stream | None = None,
    ) -> None:
        self.seconds = 0.0  # of all the audio that was put
        self.heard_seconds = 0.0
        self._scheduler, self._deliver, self._converter = scheduler, deliver, Converter(rate)
        self._captions, self._streams = captions, [stream for stream in (wakes, captions) if stream]
        self._usual_step = round(self._streams[-1].step * SAMPLE_RATE)
        self._buffer = bytearray()
        self._rate = rate
        self._has_ended = self._is_flushing = self._is_working = False
        self._changed = asyncio.Event()

    async def __aenter__(self) -> Self:
        self._task = asyncio.create_task(self._follow())
        self._task.add_done_callback(lambda _: self._announce())
        return self

    async def __aexit__(self, *_: object) -> None:
        await cancel(self._task)

    async def put(self, samples: bytes | NDArray[Any]) -> None:
        await self._until(lambda: self._waiting < _MOST_WAITING)
        for start in range(0, len(samples), _PIECE_LENGTH):
            if start:
                await asyncio.sleep(0)
            self._add(self._converter.feed(samples[start : start + _PIECE_LENGTH]))

    async def caught_up(self) -> None:
        await self._until(lambda: self._waiting < self._usual_step and not self._is_working)

    async def flush(self) -> None:
        """End the utterance with what was put, and return when its events have been delivered."""
        self._is_flushing = True
        self._add(self._converter.finish())
        self._converter = Converter(self._rate)
        await self._until(lambda: not self._is_flushing)

    async def finish(self) -> None:
        """Returns when the last events have been delivered."""
        if not self._has_ended:
            self._has_ended = True
            self._add(self._converter.finish())
        await self._task

    async def salvage(self) -> None:
        """Delivers the words before a limit closes the stream, as far as the time for stopping allows."""
        with suppress(Refusal):
            await self.finish()

    @property
    def _waiting(self) -> int:
        return len(self._buffer) // _SAMPLE_BYTES

    def _add(self, samples: Floats) -> None:
        self._buffer += samples.tobytes()
        self.seconds += len(samples) / SAMPLE_RATE
        self._announce()

    def _announce(self) -> None:
        self._changed.set()
        self._changed.clear()

    async def _until(self, holds: Callable[[], bool]) -> None:
        while not (holds() or self._task.done()):
            await self._changed.wait()
        if self._task.done():
            self._task.result()

    async def _follow(self) -> None:
        metrics, is_last = self._scheduler.metrics, False
        while not is_last:
            await self._until(
                lambda: self._has_ended or self._is_flushing or self._waiting >= self._usual_step
            )
            self._is_working = True
            async with self._scheduler.live_turn():
                # Taken only now: one step for all that came meanwhile costs little more than a short one.
                waiting = self._waiting
                closes = (self._has_ended or self._is_flushing) and waiting < _LONGEST_TURN
                is_last = closes and self._has_ended
                count = waiting if closes else min(waiting // FRAME * FRAME, _LONGEST_TURN)
                samples = np.frombuffer(self._buffer[: count * _SAMPLE_BYTES], np.float32)
                del self._buffer[: count * _SAMPLE_BYTES]
                events, spent = await self._scheduler.compute(partial(self._hear, samples, closes, is_last))
            metrics.count("live", count / SAMPLE_RATE, spent)
            metrics.lag.observe(waiting / SAMPLE_RATE + spent)
            self.heard_seconds += count / SAMPLE_RATE
            await self._deliver(events)
            self._is_working, self._is_flushing = False, self._is_flushing and not closes
            self._announce()

    def _hear(self, samples: Floats, closes: bool, is_last: bool) -> list[Event]:
        if self._captions:
            # The last samples get no step: the final reads them anyway, and the client is waiting for it.
            self._captions.step = LONGEST_STEP if closes else seconds(len(samples) // FRAME)
        events: list[Event] = []
        for stream in self._streams:
            for event in events:  # the wakes', which come first
                if event.type == "wake":
                    stream.expect_command(event.end)
            events += stream.feed(samples) + (
                stream.finish() if is_last else stream.flush() if closes else []
            )
        return sorted(events, key=lambda event: event.at)
