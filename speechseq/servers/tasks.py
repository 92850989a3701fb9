"""Two ways to wait that leave nothing running behind them."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import Executor
from typing import Any, TypeVar

Result = TypeVar("Result")


async def race(*jobs: Coroutine[Any, Any, object]) -> None:
    """Until the first ends. Its error is raised once the others have been cancelled."""
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await cancel(*tasks)
    next(task for task in tasks if task in done).result()


async def cancel(*tasks: asyncio.Task[Any]) -> None:
    for task in tasks:
        task.cancel()
    await _outlast(asyncio.gather(*tasks, return_exceptions=True))


async def on_thread(threads: Executor | None, work: Callable[[], Result]) -> Result:
    """A thread cannot be stopped, so a cancellation waits for it: the caller may be closing its file."""
    future = asyncio.get_running_loop().run_in_executor(threads, work)
    await _outlast(asyncio.gather(future, return_exceptions=True))
    return future.result()


async def _outlast(future: asyncio.Future[Any]) -> None:
    cancellation = None
    while not future.done():
        try:
            await asyncio.shield(future)
        except asyncio.CancelledError as error:
            cancellation = error
    if cancellation:
        raise cancellation
