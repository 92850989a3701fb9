"""Blocking generators for `async for`."""

import asyncio
from collections.abc import AsyncGenerator, Generator
from concurrent.futures import ThreadPoolExecutor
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
