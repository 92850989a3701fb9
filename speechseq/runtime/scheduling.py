"""Keeps a device busy with a stream of chunks: one on each CPU core, or batches of like length on a GPU."""

import logging
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from itertools import chain, islice
from time import monotonic
from typing import Self, TypeVar

from speechseq.arrays import Floats
from speechseq.runtime.batching import (
    LENGTH_STEP_FRAMES,
    length_sorted_batches,
    round_batch_size,
    round_up,
)
from speechseq.runtime.devices import MOST_THREADS_PER_CALL
from speechseq.runtime.pool import SessionPool
from speechseq.runtime.session import DeviceMemoryError, Session
from speechseq.threads import worker_threads

Tag = TypeVar("Tag")
# Features on the way in, the encoder's outputs on the way out. One with None just keeps its place.
Tagged = tuple[Tag, Floats | None]

# Chunks are sorted within a window of up to this many batches, which bounds memory.
_WINDOW_BATCHES = 2
# A window closes once it has been filling for this long, so audio from a pipe is not held back.
_LONGEST_FILL_S = 2.0
_MOST_LIVE_JOBS = 8  # in that time. More come only from a file, which is better read on
_log = logging.getLogger(__name__)


class Encoder(ABC):
    """A graph that turns the features of whole chunks into outputs by frame. Threads can share one."""

    rows_per_frame: int  # of the features

    def __init__(self, pool: SessionPool) -> None:
        self.pool = pool

    @abstractmethod
    def encode_on(self, session: Session, batch: Sequence[Floats]) -> list[Floats]: ...

    def keeping(self, top: int) -> Self:
        """One that may leave out all but the `top` best outputs of a frame, to spare copying them."""
        return self

    def check(self, features: Floats) -> None:  # noqa: B027
        """Raises `DeviceError` if the ways in which it calls a GPU do not agree with each other."""

    def encode(self, chunks: Sequence[Floats]) -> list[Floats]:
        if queue := self.pool.queue:
            return queue.encode(chunks, self._encode_in_batches, self.pool.batch_frames * self.rows_per_frame)
        return self._encode_in_batches(chunks) if self.pool.batch_frames else self._encode_batch(chunks)

    def _encode_in_batches(self, chunks: Sequence[Floats]) -> list[Floats]:
        step, results = LENGTH_STEP_FRAMES * self.rows_per_frame, dict[int, Floats]()
        frames = [round_up(len(chunk), step) // self.rows_per_frame for chunk in chunks]
        while left := {index: count for index, count in enumerate(frames) if index not in results}:
            batch = length_sorted_batches(left, self.pool.batch_frames)[0]
            try:
                results.update(zip(batch, self._encode_batch([chunks[at] for at in batch]), strict=True))
            except DeviceMemoryError:
                if len(batch) == 1:
                    raise
                self.pool.batch_frames = round_batch_size(len(batch)) * frames[batch[0]] // 2
                _log.info("The GPU ran out of memory, so batches are halved.")
        return [results[index] for index in range(len(chunks))]

    def _encode_batch(self, batch: Sequence[Floats]) -> list[Floats]:
        with self.pool.session() as session:
            return self.encode_on(session, batch)


def encode_in_order(encoder: Encoder, jobs: Iterable[Tagged[Tag]]) -> Iterator[Tagged[Tag]]:
    """The jobs are read on the caller's thread, which has its results to work on while others are encoded."""
    jobs, workers = iter(jobs), encoder.pool.workers
    if encoder.pool.batch_frames:
        yield from _in_batches(encoder, jobs)
        return
    if workers > 1:
        if encoder.pool.has_all_core_session:  # all cores on one chunk give the first words soonest
            yield from _in_turn(encoder, islice(jobs, 1))
        waiting: list[Tagged[Tag]] = []
        for job in jobs:
            waiting.append(job)
            if sum(features is not None for _, features in waiting) == 2 * min(
                workers, MOST_THREADS_PER_CALL
            ):
                yield from _side_by_side(encoder, workers, chain(waiting, jobs))
                return
        jobs = iter(waiting)  # too little to keep the workers busy
    yield from _in_turn(encoder, jobs)


def _in_turn(encoder: Encoder, jobs: Iterable[Tagged[Tag]]) -> Iterator[Tagged[Tag]]:
    return (_encode_window(encoder, [job])[0] for job in jobs)


def _side_by_side(encoder: Encoder, workers: int, jobs: Iterable[Tagged[Tag]]) -> Iterator[Tagged[Tag]]:
    def encode(tag: Tag, features: Floats | None) -> Tagged[Tag]:
        return tag, None if features is None else encoder.encode_on(session, [features])[0]

    running = deque[Future[Tagged[Tag]]]()
    with encoder.pool.side_by_side() as session, worker_threads(workers) as threads:
        for job in jobs:
            running.append(threads.submit(encode, *job))
            # Enough are queued that no worker waits while a long chunk holds up the front.
            while running and (running[0].done() or len(running) > 4 * workers):
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def _in_batches(encoder: Encoder, jobs: Iterable[Tagged[Tag]]) -> Iterator[Tagged[Tag]]:
    """While the card has one window, the next is filled, and the one before is handed on job by job."""
    most_rows = encoder.pool.batch_frames * encoder.rows_per_frame * _WINDOW_BATCHES
    running, done = deque[Future[list[Tagged[Tag]]]](), deque[Tagged[Tag]]()
    with worker_threads(1) as card:
        for window, is_awaited in _windows(jobs, most_rows):
            if window:
                running.append(card.submit(_encode_window, encoder, window))
            while running and (is_awaited or running[0].done() or len(running) > 2):
                done += running.popleft().result()
            # More go out than come in, so that none pile up.
            yield from (done.popleft() for _ in range(len(done) if is_awaited else min(len(done), 2)))


def _encode_window(encoder: Encoder, window: list[Tagged[Tag]]) -> list[Tagged[Tag]]:
    chunks = [features for _, features in window if features is not None]
    results = iter(encoder.encode(chunks) if chunks else [])
    return [(tag, None if features is None else next(results)) for tag, features in window]


def _windows(jobs: Iterable[Tagged[Tag]], most_rows: int) -> Iterator[tuple[list[Tagged[Tag]], bool]]:
    """For each job, the window that it closes or an empty one, and whether somebody waits for its results.

    The first has one chunk, for an early result. Each is up to twice as long as the one before.
    """
    window: list[Tagged[Tag]] = []
    held, wanted, began = 0, 0, monotonic()
    for tag, features in jobs:
        window.append((tag, features))
        held += 0 if features is None else len(features)
        is_late = monotonic() - began >= _LONGEST_FILL_S
        is_awaited = not wanted or (is_late and len(window) <= _MOST_LIVE_JOBS)
        if is_late or not held or held >= wanted:
            yield window, is_awaited
            wanted = min(2 * held, most_rows) if held else wanted
            window, held, began = [], 0, monotonic()
        else:
            yield [], False
    yield window, True
