"""Keeps a device busy with a stream of chunks: one on each CPU core, or batches of like length on a GPU."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

from speechseq.arrays import Floats
from speechseq.runtime.pool import SessionPool
from speechseq.runtime.session import Session

Tag = TypeVar("Tag")
# Features on the way in, the encoder's outputs on the way out. One with None just keeps its place.
Tagged = tuple[Tag, Floats | None]

# Chunks are sorted within a window of this many batches, which bounds memory.
_WINDOW_BATCHES = 4


class Encoder(ABC):
    """A graph that turns the features of whole chunks into outputs by frame. Threads can share one."""

    rows_per_frame: int  # of the features

    def __init__(self, pool: SessionPool) -> None:
        self.pool = pool

    @abstractmethod
    def encode_on(self, session: Session, batch: Sequence[Floats]) -> list[Floats]: ...

    def encode(self, batch: Sequence[Floats]) -> list[Floats]:
        with self.pool.session() as session:
            return self.encode_on(session, batch)


def encode_in_order(encoder: Encoder, jobs: Iterable[Tagged[Tag]]) -> Iterator[Tagged[Tag]]:
    jobs, workers = iter(jobs), encoder.pool.workers
    if workers > 1:
        if encoder.pool.has_all_core_session:  # all cores on one chunk give the first words soonest
            yield from _in_batches(encoder, islice(jobs, 1))
        waiting: list[Tagged[Tag]] = []
        for job in jobs:
            waiting.append(job)
            if sum(features is not None for _, features in waiting) == 2 * workers:
                yield from _side_by_side(encoder, workers, chain(waiting, jobs))
                return
        jobs = iter(waiting)  # too little to keep the workers busy
    yield from _in_batches(encoder, jobs)


def length_sorted_batches(lengths: dict[int, int], budget: int) -> list[list[int]]:
    """The keys in groups whose padded size stays within `budget`, or that have one member."""
    batches: list[list[int]] = []
    for key in sorted(lengths, key=lengths.__getitem__, reverse=True):
        if batches and (len(batches[-1]) + 1) * lengths[batches[-1][0]] <= budget:
            batches[-1].append(key)
        else:
            batches.append([key])
    return batches


def _side_by_side(encoder: Encoder, workers: int, jobs: Iterable[Tagged[Tag]]) -> Iterator[Tagged[Tag]]:
    def encode(tag: Tag, features: Floats | None) -> Tagged[Tag]:
        return tag, None if features is None else encoder.encode_on(session, [features])[0]

    session, threads = encoder.pool.one_core_session(), ThreadPoolExecutor(workers, "speechseq")
    running = deque[Future[Tagged[Tag]]]()
    try:
        for job in jobs:
            running.append(threads.submit(encode, *job))
            # Enough are queued that no worker waits while a long chunk holds up the front.
            while running and (running[0].done() or len(running) > 4 * workers):
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        threads.shutdown(cancel_futures=True)


def _in_batches(encoder: Encoder, jobs: Iterable[Tagged[Tag]]) -> Iterator[Tagged[Tag]]:
    batch_rows = encoder.pool.batch_frames * encoder.rows_per_frame
    for window in _windows(jobs, batch_rows * _WINDOW_BATCHES):
        chunks = {index: features for index, (_, features) in enumerate(window) if features is not None}
        results: dict[int, Floats] = {}
        for batch in length_sorted_batches({index: len(rows) for index, rows in chunks.items()}, batch_rows):
            results.update(zip(batch, encoder.encode([chunks[index] for index in batch]), strict=True))
        yield from ((tag, results.get(index)) for index, (tag, _) in enumerate(window))


def _windows(jobs: Iterable[Tagged[Tag]], rows: int) -> Iterator[list[Tagged[Tag]]]:
    window: list[Tagged[Tag]] = []
    held = 0
    for tag, features in jobs:
        window.append((tag, features))
        held += 0 if features is None else len(features)
        if held >= rows:
            yield window
            window, held = [], 0
    yield window
