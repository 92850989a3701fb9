"""Batches of examples of about one length, in an order that the seed alone decides."""

from collections.abc import Iterator, Sequence
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from speechseq.training import processes

# Lengths are blurred by this share before they are sorted, so that each epoch has other batches.
_BLUR_SHARE = 0.1


class Batch(NamedTuple):
    indices: list[int]
    random: np.random.Generator  # its own, for augmentation


def bucketed(
    lengths: Sequence[float], size: float, random: np.random.Generator | None = None
) -> list[list[int]]:
    """Each example once. Padded to its longest, a batch holds at most `size`, or else a single example."""
    blur = random.uniform(1, 1 + _BLUR_SHARE, len(lengths)) if random else 1
    batches, longest = list[list[int]](), 0.0
    for index in np.argsort(np.asarray(lengths) * blur, kind="stable").tolist():
        longest = max(longest, lengths[index])
        if not batches or (len(batches[-1]) + 1) * longest > size:
            batches.append([])
            longest = lengths[index]
        batches[-1].append(index)
    return [batches[n] for n in random.permutation(len(batches))] if random else batches


def batches_from(step: int, lengths: Sequence[float], size: float, seed: int) -> Iterator[Batch]:
    """Without end. Each process takes its turn."""
    epochs = (bucketed(lengths, size, np.random.default_rng([seed, 0, epoch])) for epoch in count())
    every = enumerate(indices for epoch in epochs for indices in epoch)
    for number, indices in islice(
        every, step * processes.count() + processes.rank(), None, processes.count()
    ):
        yield Batch(indices, np.random.default_rng([seed, 1, number]))
