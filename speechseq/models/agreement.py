"""How closely a converted model follows the torch network that it came from."""

import wave
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from speechseq.audio.chunking import Chunk, ChunkingOptions, cut_into_chunks
from speechseq.models.inspection import Guide
from speechseq.models.protocol import AnyModel

# Synthetic speech, on which two ways of running a model are compared. It is 16-bit mono at 16 kHz.
SAMPLE = Path(__file__).with_name("sample.wav")


class Agreement(NamedTuple):
    predictions: int
    same_best_token: float
    largest_difference: float


def read_sample(options: ChunkingOptions) -> list[Chunk]:
    """Without PyAV, which a model does not need."""
    with wave.open(str(SAMPLE)) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), "<i2") / np.float32(2**15)
    return list(cut_into_chunks([samples], options))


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
