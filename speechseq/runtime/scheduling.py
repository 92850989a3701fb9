"""Keeps a device busy with a stream of chunks: one on each CPU core, or batches of like length on a GPU."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

from speechseq.arrays import Floats
from speechseq.models.parakeet.config import SUBSAMPLING
from speechseq.models.parakeet.runner import Runner

Tag = TypeVar("Tag")
# Features on the way in, log-probabilities on the way out. A job with None just keeps its place.
Job = tuple[Tag, Floats | None]

# Chunks are sorted within a window of this many batches, which bounds memory.
_WINDOW_BATCHES = 4


def read_in_order(runner: Runner, jobs: Iterable[Job[Tag]]) -> Iterator[Job[Tag]]:
    jobs = iter(jobs)
    if runner.workers > 1:
        if not runner.is_set_for_workers:  # all cores on one chunk give the first words soonest
            yield from _in_batches(runner, islice(jobs, 1))
        waiting: list[Job[Tag]] = []
        for job in jobs:
            waiting.append(job)
            if sum(features is not None for _, features in waiting) == 2 * runner.workers:
                yield from _side_by_side(runner.for_workers(), runner.workers, chain(waiting, jobs))
                return
        jobs = iter(waiting)  # too little to keep the workers busy
    yield from _in_batches(runner, jobs)


def length_sorted_batches(lengths: dict[int, int], batch_frames: int) -> list[list[int]]:
    """The keys in groups whose padded size stays within `batch_frames`, or that have one member."""
    batches: list[list[int]] = []
    for key in sorted(lengths, key=lengths.__getitem__, reverse=True):
        if batches and (len(batches[-1]) + 1) * lengths[batches[-1][0]] <= batch_frames:
            batches[-1].append(key)
        else:
            batches.append([key])
    return batches


def _side_by_side(runner: Runner, workers: int, jobs: Iterable[Job[Tag]]) -> Iterator[Job[Tag]]:
    def read(tag: Tag, features: Floats | None) -> Job[Tag]:
        return tag, None if features is None else runner.read([features])[0]

    pool = ThreadPoolExecutor(workers, "speechseq")
    running = deque[Future[Job[Tag]]]()
    try:
        for job in jobs:
            running.append(pool.submit(read, *job))
            # Enough are queued that no worker waits while a long chunk holds up the front.
            while running and (running[0].done() or len(running) > 4 * workers):
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _in_batches(runner: Runner, jobs: Iterable[Job[Tag]]) -> Iterator[Job[Tag]]:
    for window in _windows(jobs, runner.batch_frames * _WINDOW_BATCHES):
        chunks = {index: features for index, (_, features) in enumerate(window) if features is not None}
        lengths = {index: len(features) // SUBSAMPLING for index, features in chunks.items()}
        results: dict[int, Floats] = {}
        for batch in length_sorted_batches(lengths, runner.batch_frames):
            results.update(zip(batch, runner.read([chunks[index] for index in batch]), strict=True))
        yield from ((tag, results.get(index)) for index, (tag, _) in enumerate(window))


def _windows(jobs: Iterable[Job[Tag]], frames: int) -> Iterator[list[Job[Tag]]]:
    window: list[Job[Tag]] = []
    held = 0
    for tag, features in jobs:
        window.append((tag, features))
        held += 0 if features is None else len(features) // SUBSAMPLING
        if held >= frames:
            yield window
            window, held = [], 0
    yield window
