"""Runs the FastConformer, on whole chunks or on a stream's newest frames."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from speechseq.arrays import Floats
from speechseq.errors import ModelError
from speechseq.models.parakeet.config import MAX_FRAMES, SUBSAMPLING, FastConformerConfig
from speechseq.runtime.pool import SessionPool
from speechseq.runtime.scheduling import Encoder
from speechseq.runtime.session import Session

# Older frames that a stream's step attends to: about 10 s.
CACHED_FRAMES = 128


class Call(NamedTuple):
    """The graph's inputs besides the state; see `FastConformerCtc.forward`."""

    features: Floats
    lengths: NDArray[np.int64]
    frames: NDArray[np.int64]
    advance: NDArray[np.int64]
    keep: NDArray[np.int64]


class StreamState(NamedTuple):
    """A stream's memory of earlier frames. Its tensors stay with the engine."""

    tensors: Sequence[Any]
    frames: int


class FastConformerEncoder(Encoder):
    """Features are [mel frames, bands], in whole frames. Log-probabilities are [frames, tokens]."""

    rows_per_frame = SUBSAMPLING

    def __init__(self, config: FastConformerConfig, pool: SessionPool) -> None:
        super().__init__(pool)
        self.config = config

    def encode_on(self, session: Session, batch: Sequence[Floats]) -> list[Floats]:
        """Each chunk whole and on its own, in one padded batch."""
        count = max(count_frames(chunk, cached=0) for chunk in batch)
        frames = _positions(0, count)
        call = Call(*self.pad(batch, len(batch), count), frames, np.array(0, np.int64), frames[:0])
        log_probs, _ = self.run(session, call)
        return [row[: len(chunk) // SUBSAMPLING] for row, chunk in zip(log_probs, batch, strict=True)]

    def pad(self, batch: Sequence[Floats], size: int, frames: int) -> tuple[Floats, NDArray[np.int64]]:
        """The features as one array, and their lengths."""
        features = np.zeros((size, frames * SUBSAMPLING, self.config.mel_bands), np.float32)
        lengths = np.full(size, features.shape[1], np.int64)
        for row, chunk in enumerate(batch):
            features[row, : len(chunk)], lengths[row] = chunk, len(chunk)
        return features, lengths

    def encode_with_values(self, features: Floats, layers: Sequence[int]) -> tuple[Floats, Floats]:
        """For a batch of chunks of one length: log-probabilities, and those layers' attention values."""
        frames = _positions(0, count_frames(features[0], cached=0))
        lengths = np.full(len(features), features.shape[1], np.int64)
        with self.pool.session() as session:
            log_probs, state = self.run(
                session, Call(features, lengths, frames, np.array(0, np.int64), frames)
            )
            values = np.concatenate([session.fetch(state[3 * layer + 1]) for layer in layers], axis=1)
        return log_probs, values.transpose(0, 2, 1, 3).reshape(len(features), len(frames), -1)

    def step(self, features: Floats, state: StreamState | None, advance: int) -> tuple[Floats, StreamState]:
        """Encode a stream's newest frames, and return the state that lies after the first `advance`.

        The first frame of `features` is context for the subsampler, and gets no result.
        """
        cached = state.frames if state else 0
        frames = _positions(1, count_frames(features, cached))
        keep = _positions(max(0, cached + advance - CACHED_FRAMES), cached + advance)
        call = Call(
            features[None], np.array([len(features)], np.int64), frames, np.array(advance, np.int64), keep
        )
        self.pool.expect_streams()
        with self.pool.session() as session:
            log_probs, tensors = self.run(session, call, state.tensors if state else None)
        return log_probs[0], StreamState(tensors, len(keep))

    def run(
        self, session: Session, call: Call, state: Sequence[Any] | None = None
    ) -> tuple[Floats, Sequence[Any]]:
        """One pass through the network. It needs no state, and gives none if nothing is to be kept."""
        nothing = _make_empty_state(self.config, len(call.features))
        inputs = call._asdict() | (dict(zip(nothing, state, strict=True)) if state else nothing)
        if len(call.keep):
            result, *next_state = session.run_resident(
                inputs, ["log_probs", *(f"next_{name}" for name in nothing)]
            )
            log_probs = session.fetch(result)
        else:
            log_probs, next_state = session.run(inputs, ["log_probs"])[0].astype(np.float32, copy=False), []
        check_numbers(log_probs)
        return log_probs, next_state


@lru_cache(2)
def _make_empty_state(config: FastConformerConfig, batch: int) -> dict[str, Floats]:
    return {name: np.zeros(shape, np.float32) for name, shape in config.state_shapes(batch).items()}


def check_numbers(outputs: Floats) -> None:
    if np.isnan(outputs.min(initial=0)):
        raise ModelError(
            "the model computes NaN; export it again, or run 'speechseq models remove NAME' to renew it"
        )


def count_frames(features: Floats, cached: int) -> int:
    frames, rest = divmod(len(features), SUBSAMPLING)
    if rest or not 0 < frames <= MAX_FRAMES - cached:
        raise ValueError(
            f"a call takes 1 to {MAX_FRAMES - cached} whole frames, not {len(features)} mel frames"
        )
    return frames


def _positions(start: int, end: int) -> NDArray[np.int64]:
    return np.arange(start, end, dtype=np.int64)
