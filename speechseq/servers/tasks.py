"""Ways to wait that leave nothing running behind them."""

import asyncio
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Executor, Future
from typing import Any, Generic, TypeVar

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


class SlicedWork(Generic[Result]):
    """Blocking work that runs only during `advance`, if it calls `pause_if_due` often."""

    def __init__(self, threads: Executor, work: Callable[[], Result]) -> None:
        self._threads, self._work = threads, work
        self._outcome: Future[Result] | None = None
        self._may_resume = threading.Semaphore(0)

    @property
    def is_done(self) -> bool:
        return self._outcome is not None and self._outcome.done()

    @property
    def is_under_way(self) -> bool:
        return self._outcome is not None and not self._outcome.done()

    def result(self) -> Result:
        assert self._outcome
        return self._outcome.result()

    async def advance(self, seconds: float) -> None:
        """Until the work is done or has paused. A cancellation waits for that."""
        self._slice, self._due = Future[None](), time.monotonic() + seconds
        if self._outcome is None:
            self._outcome = self._threads.submit(self._work)
            self._outcome.add_done_callback(lambda _: self._slice.set_result(None))
        else:
            self._may_resume.release()
        await _outlast(asyncio.wrap_future(self._slice))

    def pause_if_due(self) -> None:
        """From within the work."""
        if time.monotonic() >= self._due:
            self._slice.set_result(None)
            self._may_resume.acquire()


async def _outlast(future: asyncio.Future[Any]) -> None:
    cancellation = None
    while not future.done():
        try:
            await asyncio.shield(future)
        except asyncio.CancelledError as error:
            cancellation = error
    if cancellation:
        raise cancellation
