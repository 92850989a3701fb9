"""Batches for a GPU: of like length, in few shapes, and shared between callers."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Generic, TypeVar

# cuDNN plans each convolution anew for every shape, so lengths are padded to a multiple of this: 3.2 s.
LENGTH_STEP_FRAMES = 40

Item = TypeVar("Item")
Result = TypeVar("Result")


def round_up(count: int, step: int) -> int:
    return -(-count // step) * step


def round_batch_size(size: int) -> int:
    """Up to the next of 1, 2, 3, 4, 6, 8, 12, 16, 24 and so on."""
    return round_up(size, 1 << max((size - 1).bit_length() - 2, 0))


def length_sorted_batches(lengths: dict[int, int], budget: int) -> list[list[int]]:
    """The keys in groups whose padded size stays within `budget`, or that have one member."""
    batches: list[list[int]] = []
    for key in sorted(lengths, key=lengths.__getitem__, reverse=True):
        if batches and round_batch_size(len(batches[-1]) + 1) * lengths[batches[-1][0]] <= budget:
            batches[-1].append(key)
        else:
            batches.append([key])
    return batches


@dataclass(eq=False)
class _Request(Generic[Item, Result]):
    items: deque[Item]
    results: list[Result] = field(default_factory=list)
    error: BaseException | None = None


class BatchQueue(Generic[Item, Result]):
    """Threads whose calls overlap share a batch. None waits for company: an idle device starts at once.

    It has no thread of its own. Whichever caller finds the device free runs the next batch for all.
    """

    def __init__(self, size_of: Callable[[Item], int]) -> None:
        self._size_of, self._waiting = size_of, deque[_Request[Item, Result]]()
        self._is_busy, self._changed = False, threading.Condition()

    @property
    def depth(self) -> int:
        return len(self._waiting)

    def encode(
        self, items: Sequence[Item], encode_batch: Callable[[list[Item]], list[Result]], room: int
    ) -> list[Result]:
        """All callers must give the same `encode_batch`. The sizes in a batch add up to `room` at most."""
        request = _Request[Item, Result](deque(items))
        with self._changed:
            self._waiting += [request] if items else []
        while True:
            with self._changed:
                while self._is_busy and not request.error and len(request.results) < len(items):
                    self._changed.wait()
                if request.error:
                    raise request.error
                if len(request.results) == len(items):
                    return request.results
                self._is_busy, (owners, batch) = True, self._take(room)
            self._run(owners, partial(encode_batch, batch))

    def _take(self, room: int) -> tuple[list[_Request[Item, Result]], list[Item]]:
        """An item from each caller in turn, so that a long file holds up no stream."""
        owners, batch = [], list[Item]()
        while self._waiting and not (batch and self._size_of(self._waiting[0].items[0]) > room):
            owners.append(request := self._waiting.popleft())
            batch.append(request.items.popleft())
            room -= self._size_of(batch[-1])
            self._waiting += [request] if request.items else []
        return owners, batch

    def _run(self, owners: list[_Request[Item, Result]], encode: Callable[[], list[Result]]) -> None:
        try:
            for request, result in zip(owners, encode(), strict=True):
                request.results.append(result)
        except BaseException as error:  # each of its callers raises it
            for request in owners:
                request.error = error
        with self._changed:
            self._waiting = deque(request for request in self._waiting if not request.error)
            self._is_busy = False
            self._changed.notify_all()
