"""Runs the FastConformer, on whole chunks or on a stream's newest frames."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from speechseq.arrays import Floats
from speechseq.errors import ModelError
from speechseq.models.parakeet.config import MAX_FRAMES, SUBSAMPLING, FastConformerConfig
from speechseq.runtime.batching import LENGTH_STEP_FRAMES, round_batch_size, round_up
from speechseq.runtime.pool import SessionPool
from speechseq.runtime.scheduling import Encoder
from speechseq.runtime.session import Session

# Older frames that a stream's step attends to: about 10 s.
CACHED_FRAMES = 128
_STEP_LENGTH_FRAMES = 16  # on a GPU, a step is padded to a multiple of this


class Call(NamedTuple):
    """The graph's inputs besides the state; see `FastConformerCtc.forward`."""

    features: Floats
    lengths: NDArray[np.int64]
    frames: NDArray[np.int64]
    advance: NDArray[np.int64]
    keep: NDArray[np.int64]


class StreamState(NamedTuple):
    """A stream's memory of earlier frames. Its tensors stay on the device."""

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
        size = round_batch_size(len(batch)) if self.pool.batch_frames else len(batch)
        count = self._pad_length(max(_count_frames(chunk, cached=0) for chunk in batch), LENGTH_STEP_FRAMES)
        features = np.zeros((size, count * SUBSAMPLING, self.config.mel_bands), np.float32)
        lengths = np.full(size, features.shape[1], np.int64)
        for row, chunk in enumerate(batch):
            features[row, : len(chunk)], lengths[row] = chunk, len(chunk)
        frames = _positions(0, count)
        log_probs, _ = self.run(session, Call(features, lengths, frames, np.array(0, np.int64), frames[:0]))
        return [row[: len(chunk) // SUBSAMPLING] for row, chunk in zip(log_probs, batch, strict=False)]

    def encode_with_values(self, features: Floats, layers: Sequence[int]) -> tuple[Floats, Floats]:
        """For a batch of chunks of one length: log-probabilities, and those layers' attention values."""
        frames = _positions(0, _count_frames(features[0], cached=0))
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
        if self.pool.queue:
            return self._step_without_cache(features, state, advance)
        cached = state.frames if state else 0
        count = _count_frames(features, cached)
        padded = min(self._pad_length(count, _STEP_LENGTH_FRAMES), MAX_FRAMES - cached)
        keep = _positions(max(0, cached + advance - CACHED_FRAMES), cached + advance)
        call = Call(
            np.pad(features, ((0, (padded - count) * SUBSAMPLING), (0, 0)))[None],
            np.array([len(features)], np.int64),
            _positions(1, padded),
            np.array(advance, np.int64),
            keep,
        )
        self.pool.expect_streams()
        with self.pool.session() as session:
            log_probs, tensors = self.run(session, call, state.tensors if state else None)
        return log_probs[0, : count - 1], StreamState(tensors, len(keep))

    def _step_without_cache(
        self, features: Floats, state: StreamState | None, advance: int
    ) -> tuple[Floats, StreamState]:
        """The graph takes one cache length for a whole batch. So this step encodes its past again, as a
        plain chunk that can share a batch with any other. Its state holds those features.
        """
        window = np.concatenate([*(state.tensors if state else []), features[SUBSAMPLING:]])
        cached = state.frames if state else 0
        past = window[: (cached + advance) * SUBSAMPLING][-CACHED_FRAMES * SUBSAMPLING :]
        return self.encode([window])[0][cached:], StreamState([past], len(past) // SUBSAMPLING)

    def _pad_length(self, frames: int, step: int) -> int:
        return round_up(frames, step) if self.pool.batch_frames else frames

    def run(
        self, session: Session, call: Call, state: Sequence[Any] | None = None
    ) -> tuple[Floats, Sequence[Any]]:
        """One pass through the network. Without a state, it starts from nothing."""
        shapes = self.config.state_shapes(batch=len(call.features))
        state = state or [np.zeros(shape, np.float32) for shape in shapes.values()]
        inputs = call._asdict() | dict(zip(shapes, state, strict=True))
        result, *next_state = session.run_resident(
            inputs, ["log_probs", *(f"next_{name}" for name in shapes)]
        )
        if np.isnan(log_probs := session.fetch(result)).any():
            raise ModelError(
                "the model computes NaN; export it again, or run 'speechseq models remove NAME' to renew it"
            )
        return log_probs, next_state


def _count_frames(features: Floats, cached: int) -> int:
    frames, rest = divmod(len(features), SUBSAMPLING)
    if rest or not 0 < frames <= MAX_FRAMES - cached:
        raise ValueError(
            f"a call takes 1 to {MAX_FRAMES - cached} whole frames, not {len(features)} mel frames"
        )
    return frames


def _positions(start: int, end: int) -> NDArray[np.int64]:
    return np.arange(start, end, dtype=np.int64)
