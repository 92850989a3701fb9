"""The shell that feeds a stream from a source, for `for` and `async for`."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Generator, Iterable, Iterator
from contextlib import aclosing, closing
from typing import cast

import numpy as np

from speechseq.audio.decoding import AudioFile
from speechseq.audio.microphone import Microphone
from speechseq.audio.samples import Samples, is_bytes
from speechseq.audio.sources import Audio, AudioArray, check_no_track, is_file, stated
from speechseq.audio.units import FRAME, FRAME_SECONDS, SAMPLE_RATE
from speechseq.errors import AudioError
from speechseq.live.events import Event
from speechseq.live.stream import LONGEST_STEP, Stream
from speechseq.settings import Hotwords
from speechseq.threads import in_thread

Source = Microphone | Audio | Iterable[Samples] | AsyncIterable[Samples]

_CAPTURE_DELAY = 0.2  # seconds that a sound may spend in the driver


class Listening:
    """The events of one source. Nothing is opened until the loop starts."""

    def __init__(
        self,
        new_stream: Callable[[int], Stream],
        source: Source,
        sample_rate: int | None,
        track: int | None = None,
        language: str | None = None,
        finals_follow_wakes: bool = False,
    ) -> None:
        self._source: Iterable[Samples] | AsyncIterable[Samples]
        rate = SAMPLE_RATE
        if not is_file(source):
            check_no_track(track)
        if isinstance(source, Microphone):
            self._source = source
        elif is_file(source):
            self._source = AudioFile(source, block_seconds=FRAME_SECONDS, track=track, language=language)
        elif _is_one_array(source):
            # A frame at a time, as a file is, so that a pause or new hotwords act where they are asked for.
            blocks = AudioArray(cast(Samples, source), sample_rate)
            self._source = (block[at : at + FRAME] for block in blocks for at in range(0, len(block), FRAME))
        elif isinstance(source, Iterable | AsyncIterable):
            self._source, rate = cast(Iterable[Samples], source), stated(sample_rate)
        else:
            raise AudioError(
                f"cannot listen to {type(source).__name__}: give a microphone, a file or samples"
            )
        self._stream = new_stream(rate)
        self._usual_step, self._finals_follow_wakes = self._stream.step, finals_follow_wakes
        self._holds_back, self._delivered_to = False, 0.0
        self._wants_flush = False

    def set_hotwords(self, hotwords: Hotwords) -> None:
        self._stream.set_hotwords(hotwords)

    def pause(self) -> None:
        """End the utterance, and hear nothing until `resume`. The clock goes on. Safe from any thread."""
        self._stream.pause_switch.begin()

    def resume(self) -> None:
        self._stream.pause_switch.end()

    def flush(self) -> None:
        """End the utterance after the source's next block. Safe from any thread."""
        self._wants_flush = True

    def __iter__(self) -> Generator[Event, None, None]:
        if not isinstance(self._source, Iterable):
            raise AudioError("this source is asynchronous: use 'async for'")
        with closing(self._steps(self._source)) as steps:
            for events in steps:
                yield from self._until_paused(events)

    async def __aiter__(self) -> AsyncGenerator[Event, None]:
        source = self._source
        steps = in_thread(self._steps(source)) if isinstance(source, Iterable) else self._async_steps(source)
        async with aclosing(steps):
            async for events in steps:
                for event in self._until_paused(events):
                    yield event

    def _until_paused(self, events: list[Event]) -> Iterator[Event]:
        """A pause that begins while one event is handled holds back later wakes, with their commands."""
        for event in events:
            if event.type == "wake":
                self._holds_back = self._stream.has_unseen_pause and event.at > self._delivered_to
            if self._holds_back and (event.type == "wake" or self._finals_follow_wakes):
                self._holds_back = event.type == "wake"
            else:
                self._delivered_to = event.at
                yield event

    def _steps(self, blocks: Iterable[Samples]) -> Generator[list[Event], None, None]:
        """Yields for every block, even with no event, so that a cancellation is seen soon."""
        try:
            for block in blocks:
                if isinstance(blocks, Microphone):
                    yield from self._catch_up(np.asarray(block))
                else:
                    yield self._feed(block)
        except AudioError:
            yield self._stream.finish()  # what was said before the source failed
            raise
        finally:
            if isinstance(blocks, Generator):
                blocks.close()
        yield self._stream.finish()

    def _catch_up(self, backlog: np.ndarray) -> Generator[list[Event], None, None]:
        """A step costs about the same whatever its size, so one step takes all that is waiting."""
        longest = round(LONGEST_STEP * SAMPLE_RATE)
        began = time.monotonic() - len(backlog) / SAMPLE_RATE - _CAPTURE_DELAY
        for start in range(0, max(len(backlog), 1), longest):
            block = backlog[start : start + longest]
            # What was captured during a pause may be fed only after it, and must stay unheard.
            if (unheard := (self._stream.pause_switch.ended_at - began) * SAMPLE_RATE - start) > 0:
                block = block * (np.arange(len(block)) >= unheard)
            self._stream.step = max(len(block) // FRAME * FRAME_SECONDS, self._usual_step)
            yield self._feed(block, is_newest=start + longest >= len(backlog))

    def _feed(self, block: Samples, is_newest: bool = True) -> list[Event]:
        wants_flush = is_newest and self._wants_flush
        events = self._stream.feed(block)
        if wants_flush:
            self._wants_flush = False
            events += self._stream.flush()
        return events

    async def _async_steps(self, blocks: AsyncIterable[Samples]) -> AsyncGenerator[list[Event], None]:
        iterator = aiter(blocks)
        try:
            async for block in iterator:
                yield await asyncio.to_thread(self._feed, block)
        except AudioError:
            yield await asyncio.to_thread(self._stream.finish)
            raise
        finally:
            if isinstance(iterator, AsyncGenerator):
                await iterator.aclose()
        yield await asyncio.to_thread(self._stream.finish)


def _is_one_array(source: object) -> bool:
    if isinstance(source, list | tuple):
        return bool(source) and isinstance(source[0], int | float | np.number)
    return is_bytes(source) or hasattr(source, "__array__")
