"""Generators on other threads: for `async for`, and to read ahead."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import TypeVar

Item = TypeVar("Item")


async def in_thread(generator: Generator[Item, None, None]) -> AsyncGenerator[Item, None]:
    """Advance the generator on a thread of its own. However the loop ends, it is closed there first."""
    loop = asyncio.get_running_loop()
    thread = ThreadPoolExecutor(1, "speechseq")
    try:
        while (item := await loop.run_in_executor(thread, next, generator, None)) is not None:
            yield item
    finally:
        closed = loop.run_in_executor(thread, generator.close)
        thread.shutdown(wait=False)
        await asyncio.shield(closed)


@contextmanager
def worker_threads(count: int) -> Iterator[ThreadPoolExecutor]:
    """At the end, work that has begun is waited for, and the rest is dropped."""
    threads = ThreadPoolExecutor(count, "speechseq")
    try:
        yield threads
    finally:
        threads.shutdown(cancel_futures=True)


@contextmanager
def reading_ahead(generator: Generator[Item, None, None], count: int) -> Iterator[Iterator[Item]]:
    """Its items, of which a thread makes up to `count` before they are asked for. It starts at once."""

    def take() -> Iterator[Item]:
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, generator, None))
            yield item

    # A task for each item, since a thread that waited for room would keep Python from exiting.
    with closing(generator), worker_threads(1) as thread:
        coming = deque(thread.submit(next, generator, None) for _ in range(count))
        yield take()
