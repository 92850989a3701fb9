"""How closely a converted model follows the torch network that it came from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.chunking import Chunk
from speechseq.models.parakeet.config import WHISPER_STEPS
from speechseq.models.runners import Loaded, from_checkpoint, from_folder
from speechseq.models.whisper.features import whisper_features
from speechseq.models.whisper.runner import WhisperRunner
from speechseq.models.whisper.tokens import WhisperTokens
from speechseq.store.checkpoint import Checkpoint
from speechseq.store.folder import ModelFolder

_MOST_STEPS = 100  # of a decoder, for each chunk


class Agreement(NamedTuple):
    predictions: int
    same_best_token: float
    largest_difference: float


def agreement_with_torch(
    folder: ModelFolder, checkpoint: Checkpoint, chunks: Sequence[Chunk], threads: int
) -> Agreement:
    """A converted decoder is led along the path that torch's took."""
    paths: list[list[tuple[int, int]]] = [[] for _ in chunks]
    original, converted = (
        np.concatenate([_log_probs(model, chunk, path) for chunk, path in zip(chunks, paths, strict=True)])
        for model in (from_checkpoint(checkpoint), from_folder(folder, threads))
    )
    return Agreement(
        predictions=len(original),
        same_best_token=float(np.mean(converted.argmax(axis=1) == original.argmax(axis=1))),
        largest_difference=float(np.abs(np.exp(converted) - np.exp(original)).max()),
    )


def _log_probs(model: Loaded, chunk: Chunk, path: list[tuple[int, int]]) -> Floats:
    """Follows `path`, a token and a number of frames for each step, and extends it greedily where it ends."""
    rows: list[Floats] = []

    def choose(log_probs: Floats, duration: int = 0) -> tuple[int, int]:
        rows.append(log_probs)
        if len(path) < len(rows):
            path.append((int(log_probs.argmax()), duration))
        return path[len(rows) - 1]

    if isinstance(runner := model.runner, WhisperRunner):
        context = runner.encode(whisper_features(chunk.samples, runner.sizes.mel_bands, WHISPER_STEPS))
        tokens = WhisperTokens(model.folder)
        token = tokens.start
        while token != tokens.end and len(rows) < _MOST_STEPS:
            log_probs, context = runner.decode(context, [token], [0])
            token, _ = choose(log_probs[0])
        return np.stack(rows)
    [encoded] = runner.read([chunk.features])
    if (decoder := model.transducer) is None:
        return encoded
    frame, prediction = 0, decoder.first
    while frame < len(encoded) and len(rows) < _MOST_STEPS:
        token, duration = choose(*decoder.join(encoded[frame], prediction))
        if token != model.blank:
            prediction = decoder.predict(prediction, token)
        frame += max(duration, token == model.blank)
    return np.stack(rows)
