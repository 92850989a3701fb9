import asyncio
import itertools
import threading

import numpy as np
import pytest

import speechseq
from tests.support import (
    HELLO,
    HELLO_TEXT,
    RATE,
    WEATHER,
    WEATHER_TEXT,
    events_of,
    final_texts,
    silence,
    sound,
)


class Backlogged(speechseq.Microphone):
    """Blocks as long as those of a machine that has fallen behind."""

    def __init__(self, *blocks):
        self.blocks = blocks

    def __iter__(self):
        yield from self.blocks


def test_every_kind_of_source_gives_the_events_of_the_stream(recognizer):
    expected, blocks = events_of(recognizer.stream(), HELLO), np.array_split(sound(HELLO), 7)

    async def arriving():
        for block in blocks:
            yield block

    async def collect(source):
        return [event async for event in recognizer.listen(source, sample_rate=RATE)]

    assert list(recognizer.listen(HELLO)) == expected
    assert asyncio.run(collect(blocks)) == expected
    assert asyncio.run(collect(arriving())) == expected


def test_async_work_is_off_the_loop_and_cancelling_closes_the_source(recognizer, network_calls):
    closed = threading.Event()

    def endless():
        try:
            yield from itertools.cycle(np.array_split(sound(HELLO), 20))
        finally:
            closed.set()

    async def main():
        heard = asyncio.Event()

        async def consume():
            async for _ in recognizer.listen(endless(), sample_rate=RATE):
                heard.set()

        task = asyncio.create_task(consume())
        await heard.wait()
        task.cancel()
        await asyncio.wait([task])
        assert closed.is_set()

    asyncio.run(main())
    assert network_calls
    assert threading.main_thread() not in network_calls


def test_a_backlog_is_taken_in_larger_steps_and_then_small_ones_again(recognizer):
    late = sound(HELLO, silence(1.45))
    events = list(recognizer.listen(Backlogged(late, *np.array_split(sound(WEATHER), 100))))
    assert final_texts(events) == [HELLO_TEXT, WEATHER_TEXT]
    times = sorted({event.at for event in events})
    assert sum(at <= len(late) / RATE for at in times) <= 2
    assert np.median(np.diff(times[2:])) == pytest.approx(0.48)


def test_words_before_a_failure_of_the_source_are_kept(recognizer):
    def failing():
        yield sound(HELLO)
        raise speechseq.AudioError("gone")

    events = []
    with pytest.raises(speechseq.AudioError, match="gone"):
        events.extend(recognizer.listen(failing(), sample_rate=RATE))
    assert final_texts(events) == [HELLO_TEXT]


def test_so_does_an_asynchronous_source_that_fails(recognizer):
    async def failing():
        yield sound(HELLO)
        raise speechseq.AudioError("gone")

    async def listen():
        async for event in recognizer.listen(failing(), sample_rate=RATE):
            events.append(event)

    events = []
    with pytest.raises(speechseq.AudioError, match="gone"):
        asyncio.run(listen())
    assert final_texts(events) == [HELLO_TEXT]
