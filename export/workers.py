"""Spreads a recipe's work over processes. They are forked, so they share what is in memory."""

import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from speechseq.runtime.devices import default_threads

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_on_all_cores(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    with multiprocessing.get_context("fork").Pool(default_threads()) as pool:
        return pool.map(work, items, chunksize=16)


class _Drawn(IterableDataset[Item]):
    def __init__(self, draw: Callable[[int], Iterator[Item]], seed: int) -> None:
        self._draw, self._seed = draw, seed

    def __iter__(self) -> Iterator[Item]:
        worker = get_worker_info()
        return self._draw(1000 * self._seed + (worker.id if worker else 0))


def draw_on_spare_cores(draw: Callable[[int], Iterator[Item]], seed: int) -> Iterator[Item]:
    """Each process gives `draw` a seed of its own. One core is left for the training."""
    loader = DataLoader(
        _Drawn(draw, seed), None, num_workers=default_threads() - 1, collate_fn=lambda item: item
    )
    return iter(loader)
