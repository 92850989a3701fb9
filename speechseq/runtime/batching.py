"""Batches for a GPU: of like length, in few shapes, and shared between callers."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from speechseq.arrays import Floats

# cuDNN plans each convolution anew for every shape, so lengths are padded to a multiple of this: 3.2 s.
LENGTH_STEP_FRAMES = 40

_Encode = Callable[[list[Floats]], list[Floats]]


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
class _Request:
    chunks: deque[Floats]
    results: list[Floats] = field(default_factory=list)
    error: BaseException | None = None


class BatchQueue:
    """Threads whose calls overlap share a batch. None waits for company: an idle device starts at once.

    It has no thread of its own. Whichever caller finds the device free runs the next batch for all.
    """

    def __init__(self) -> None:
        self._waiting = deque[_Request]()
        self._is_busy, self._changed = False, threading.Condition()

    @property
    def depth(self) -> int:
        return len(self._waiting)

    def encode(self, chunks: Sequence[Floats], encode_batch: _Encode, most_rows: int) -> list[Floats]:
        """All callers must give the same `encode_batch`."""
        request = _Request(deque(chunks))
        with self._changed:
            self._waiting += [request] if chunks else []
        while True:
            with self._changed:
                while self._is_busy and not request.error and len(request.results) < len(chunks):
                    self._changed.wait()
                if request.error:
                    raise request.error
                if len(request.results) == len(chunks):
                    return request.results
                self._is_busy, batch = True, self._take(most_rows)
            self._run(batch, encode_batch)

    def _take(self, most_rows: int) -> list[tuple[_Request, Floats]]:
        """A chunk from each caller in turn, so that a long file holds up no stream."""
        batch, rows = list[tuple[_Request, Floats]](), 0
        while self._waiting and not (batch and rows + len(self._waiting[0].chunks[0]) > most_rows):
            request = self._waiting.popleft()
            batch.append((request, chunk := request.chunks.popleft()))
            rows += len(chunk)
            self._waiting += [request] if request.chunks else []
        return batch

    def _run(self, batch: list[tuple[_Request, Floats]], encode_batch: _Encode) -> None:
        try:
            for (request, _), result in zip(batch, encode_batch([chunk for _, chunk in batch]), strict=True):
                request.results.append(result)
        except BaseException as error:  # each of its callers raises it
            for request, _ in batch:
                request.error = error
        with self._changed:
            self._waiting = deque(request for request in self._waiting if not request.error)
            self._is_busy = False
            self._changed.notify_all()
