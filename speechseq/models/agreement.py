"""How closely a converted model follows the torch network that it came from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from speechseq.audio.chunking import Chunk
from speechseq.models.inspection import Guide
from speechseq.models.protocol import AnyModel


class Agreement(NamedTuple):
    predictions: int
    same_best_token: float
    largest_difference: float


def measure_agreement(reference: AnyModel, other: AnyModel, chunks: Sequence[Chunk]) -> Agreement:
    """The other's decoder is led along the path that the reference's took."""
    paths: list[list[tuple[int, int]]] = [[] for _ in chunks]
    original, converted = (
        np.concatenate(
            [model.predictions(chunk, Guide(path)) for chunk, path in zip(chunks, paths, strict=True)]
        )
        for model in (reference, other)
    )
    return Agreement(
        predictions=len(original),
        same_best_token=float(np.mean(converted.argmax(axis=1) == original.argmax(axis=1))),
        largest_difference=float(np.abs(np.exp(converted) - np.exp(original)).max()),
    )
