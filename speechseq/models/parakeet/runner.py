"""What the layers above ask of a loaded network, whichever engine runs it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from speechseq.arrays import Floats
from speechseq.errors import ModelError
from speechseq.models.parakeet.config import MAX_FRAMES, SUBSAMPLING, FastConformerConfig

# Older frames that a stream's step attends to: about 10 s.
CACHED_FRAMES = 128
# A GPU's batch, padding included: 16 minutes of audio.
GPU_BATCH_FRAMES = 12_000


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


class Runner(ABC):
    """Holds no state of any stream, so threads and streams can share one.

    Features are [mel frames, bands], in whole frames. Log-probabilities are [frames, tokens].
    """

    sizes: FastConformerConfig
    # Padded frames worth putting into one call; 0 where batches gain nothing.
    batch_frames: int = 0
    # How many threads should call `for_workers()` at once, given plenty of chunks.
    workers: int = 1

    def for_workers(self) -> "Runner":
        return self

    def expect_streams(self, at_once: int) -> None:  # noqa: B027
        """Loads now what that many calls at a time would otherwise stall for."""

    @property
    def is_set_for_workers(self) -> bool:
        """Then a call of its own would first have to load the model again."""
        return False

    def read(self, chunks: Sequence[Floats]) -> list[Floats]:
        """Each chunk whole and on its own, in one padded batch."""
        lengths = np.array([len(chunk) for chunk in chunks], np.int64)
        features = np.zeros((len(chunks), lengths.max(), self.sizes.mel_bands), np.float32)
        for row, chunk in zip(features, chunks, strict=True):
            row[: len(chunk)] = chunk
        frames = _positions(0, _count_frames(features[0], cached=0))
        log_probs, _ = self._checked(Call(features, lengths, frames, np.array(0, np.int64), frames[:0]), None)
        return [row[: length // SUBSAMPLING] for row, length in zip(log_probs, lengths, strict=True)]

    def read_inside(self, features: Floats, layers: Sequence[int]) -> tuple[Floats, Floats]:
        """For a batch of chunks of one length: log-probabilities, and those layers' attention values."""
        frames = _positions(0, _count_frames(features[0], cached=0))
        lengths = np.full(len(features), features.shape[1], np.int64)
        log_probs, state = self._checked(Call(features, lengths, frames, np.array(0, np.int64), frames), None)
        values = np.concatenate([self._to_numpy(state[3 * layer + 1]) for layer in layers], axis=1)
        return log_probs, values.transpose(0, 2, 1, 3).reshape(len(features), len(frames), -1)

    def step(self, features: Floats, state: StreamState | None, advance: int) -> tuple[Floats, StreamState]:
        """Read a stream's newest frames, and return the state that lies after the first `advance`.

        The first frame of `features` is context for the subsampler, and gets no result.
        """
        cached = state.frames if state else 0
        frames = _positions(1, _count_frames(features, cached))
        keep = _positions(max(0, cached + advance - CACHED_FRAMES), cached + advance)
        call = Call(
            features[None], np.array([len(features)], np.int64), frames, np.array(advance, np.int64), keep
        )
        log_probs, tensors = self._checked(call, state.tensors if state else None)
        return log_probs[0], StreamState(tensors, len(keep))

    def _checked(self, call: Call, state: Sequence[Any] | None) -> tuple[Floats, Sequence[Any]]:
        log_probs, next_state = self._run(call, state)
        if np.isnan(log_probs).any():
            raise ModelError(
                "the model computes NaN; export it again, or run 'speechseq models remove NAME' to renew it"
            )
        return log_probs, next_state

    @abstractmethod
    def _run(self, call: Call, state: Sequence[Any] | None) -> tuple[Floats, Sequence[Any]]:
        """One pass through the network. Without a state, it starts from nothing."""

    @abstractmethod
    def _to_numpy(self, tensor: Any) -> Floats: ...


def _count_frames(features: Floats, cached: int) -> int:
    frames, rest = divmod(len(features), SUBSAMPLING)
    if rest or not 0 < frames <= MAX_FRAMES - cached:
        raise ValueError(
            f"a call takes 1 to {MAX_FRAMES - cached} whole frames, not {len(features)} mel frames"
        )
    return frames


def _positions(start: int, end: int) -> NDArray[np.int64]:
    return np.arange(start, end, dtype=np.int64)
