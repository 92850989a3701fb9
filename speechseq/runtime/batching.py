"""Feeds a runner from a stream of pieces, in batches of like length where batches pay."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from speechseq.arrays import Floats
from speechseq.networks.architecture import SUBSAMPLING
from speechseq.runtime.runner import Runner

Item = TypeVar("Item")

# Pieces are sorted within a window of this many batches, which bounds memory.
_WINDOW_BATCHES = 4


def read_in_order(
    runner: Runner, items: Iterable[Item], features_of: Callable[[Item], Floats | None]
) -> Iterator[tuple[Item, Floats | None]]:
    """Each item with its log-probabilities. An item without features just keeps its place."""
    for window in _windows(items, features_of, runner.batch_frames * _WINDOW_BATCHES):
        pieces = {
            index: features
            for index, item in enumerate(window)
            if (features := features_of(item)) is not None
        }
        results: dict[int, Floats] = {}
        lengths = {index: len(features) // SUBSAMPLING for index, features in pieces.items()}
        for batch in length_sorted_batches(lengths, runner.batch_frames):
            results.update(zip(batch, runner.read([pieces[index] for index in batch]), strict=True))
        yield from ((item, results.get(index)) for index, item in enumerate(window))


def length_sorted_batches(lengths: dict[int, int], batch_frames: int) -> list[list[int]]:
    """The keys in groups whose padded size stays within `batch_frames`, or that have one member."""
    batches: list[list[int]] = []
    for key in sorted(lengths, key=lengths.__getitem__, reverse=True):
        if batches and (len(batches[-1]) + 1) * lengths[batches[-1][0]] <= batch_frames:
            batches[-1].append(key)
        else:
            batches.append([key])
    return batches


def _windows(
    items: Iterable[Item], features_of: Callable[[Item], Floats | None], frames: int
) -> Iterator[Sequence[Item]]:
    window: list[Item] = []
    held = 0
    for item in items:
        window.append(item)
        if (features := features_of(item)) is not None:
            held += len(features) // SUBSAMPLING
        if held >= frames:
            yield window
            window, held = [], 0
    yield window
