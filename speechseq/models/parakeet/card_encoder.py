"""Runs the FastConformer on a GPU: in padded batches, which the steps of different streams share."""

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from speechseq.arrays import Floats
from speechseq.decoding.ctc import IMPOSSIBLE_NATS
from speechseq.errors import DeviceError
from speechseq.models.engines import Engine
from speechseq.models.parakeet.config import MAX_FRAMES, MOST_STREAMS, SUBSAMPLING, FastConformerConfig
from speechseq.models.parakeet.encoder import (
    CACHED_FRAMES,
    FastConformerEncoder,
    StreamState,
    check_numbers,
    count_frames,
)
from speechseq.runtime.batching import LENGTH_STEP_FRAMES, BatchQueue, round_batch_size, round_up
from speechseq.runtime.pool import SessionPool
from speechseq.runtime.session import DeviceMemoryError, Session

_STEP_LENGTH_FRAMES = 16  # a step is padded to a multiple of this
_MASKED = -1e4  # removes a key from the softmax, and still fits half precision
# The mean difference between two ways to one result, as a share of the outputs' spread.
# The rounding of int8 stays under half of it.
_MOST_ERROR = 0.2


class _Step(NamedTuple):
    features: Floats
    state: StreamState
    advance: int


def open_encoder(engine: Engine) -> FastConformerEncoder:
    return (CardEncoder if engine.cuda else FastConformerEncoder)(engine.config, engine.open_pool())


class CardEncoder(FastConformerEncoder):
    """A stream's state is one tensor, which stays on the card: a row for each cached frame."""

    def __init__(self, config: FastConformerConfig, pool: SessionPool) -> None:
        super().__init__(config, pool)
        self.steps, self._top = BatchQueue[_Step, tuple[Floats, StreamState]](lambda _: 1), 0

    def keeping(self, top: int) -> Self:
        if self.pool.queue or top >= self.config.outputs:  # others in a shared batch may need all
            return self
        (other := copy.copy(self))._top = top
        return other

    def encode_on(self, session: Session, batch: Sequence[Floats]) -> list[Floats]:
        count = round_up(max(count_frames(chunk, cached=0) for chunk in batch), LENGTH_STEP_FRAMES)
        inputs, lengths = self._inputs(batch, 0, count), [len(chunk) // SUBSAMPLING for chunk in batch]
        if not self._top:
            log_probs, _ = self._run(session, inputs, [])
            return [row[:length] for row, length in zip(log_probs, lengths, strict=False)]
        best = session.run_resident(
            inputs | {"top": np.array([self._top], np.int64)}, ["top_log_probs", "top_tokens"]
        )
        log_probs, tokens = map(session.fetch, best)
        check_numbers(log_probs)
        results = [np.full((length, self.config.outputs), IMPOSSIBLE_NATS, np.float32) for length in lengths]
        for row, result in enumerate(results):
            np.put_along_axis(
                result, tokens[row, : len(result)].astype(np.intp), log_probs[row, : len(result)], 1
            )
        return results

    def encode_with_values(self, features: Floats, layers: Sequence[int]) -> tuple[Floats, Floats]:
        size, count = len(features), count_frames(features[0], cached=0)
        inputs = self._inputs(list(features), 0, count, new_frames=count)
        with self.pool.session() as session:
            log_probs, [memory] = self._run(session, inputs, [1 + np.arange(size * count)])
            values = session.fetch(memory)[:, [3 * layer + 1 for layer in layers]]
        return log_probs[:size], values.reshape(size, count, -1)

    def step(self, features: Floats, state: StreamState | None, advance: int) -> tuple[Floats, StreamState]:
        state = state or StreamState([], 0)
        count_frames(features, state.frames)  # here, or its error would be that of the whole batch
        return self.steps.encode([_Step(features, state, advance)], self._step_together, MOST_STREAMS)[0]

    def check(self, features: Floats) -> None:
        frames = len(features) // SUBSAMPLING
        whole, _ = self.encode([features, features[: frames // 3 * SUBSAMPLING]])
        [alone], [best] = self.encode([features]), self.keeping(1).encode([features])
        first, second = self._step_together(
            [_Step(features, StreamState([], 0), at) for at in (frames // 2, 2)]
        )
        later = self._step_together(
            [_Step(features[s.frames * SUBSAMPLING :], s, 0) for _, s in (first, second)]
        )
        pairs = {
            "a padded batch": (whole, alone),
            "the best tokens": (best.max(axis=1), alone.max(axis=1)),
            "cached steps": (
                np.concatenate([later[0][0], later[1][0]]),
                np.concatenate([first[0][frames // 2 :], first[0][2:]]),
            ),
        }
        for name, (found, expected) in pairs.items():
            if not np.abs(found - expected).mean() <= _MOST_ERROR * alone.std():
                raise DeviceError(f"the card computes {name} wrongly")

    def _step_together(self, steps: list[_Step]) -> list[tuple[Floats, StreamState]]:
        cached, count = max(s.state.frames for s in steps), max(len(s.features) for s in steps) // SUBSAMPLING
        if cached + count <= MAX_FRAMES:
            try:
                return self._step_in_one_call(
                    steps, min(round_up(count, _STEP_LENGTH_FRAMES), MAX_FRAMES - cached)
                )
            except DeviceMemoryError:
                if len(steps) == 1:
                    raise
        return self._step_together(steps[: len(steps) // 2]) + self._step_together(steps[len(steps) // 2 :])

    def _step_in_one_call(self, steps: list[_Step], count: int) -> list[tuple[Floats, StreamState]]:
        counts, new_frames = [step.state.frames for step in steps], max(step.advance for step in steps)
        inputs = self._inputs([step.features for step in steps], 1, count, counts, new_frames)
        inputs |= {f"memory.{at}": tensor for at, step in enumerate(steps) for tensor in step.state.tensors}
        rows = [
            np.concatenate([past[past > 0], 1 + sum(counts) + at * new_frames + np.arange(step.advance)])[
                -CACHED_FRAMES:
            ]
            for at, (step, past) in enumerate(zip(steps, inputs["past"], strict=False))
        ]
        with self.pool.session() as session:
            log_probs, memories = self._run(session, inputs, rows)
        return [
            (
                own[: len(step.features) // SUBSAMPLING - 1],
                StreamState([memory] if len(kept) else [], len(kept)),
            )
            for step, own, memory, kept in zip(steps, log_probs, memories, rows, strict=False)
        ]

    def _inputs(
        self, batch: Sequence[Floats], first: int, count: int, cached: Sequence[int] = (), new_frames: int = 0
    ) -> dict[str, Any]:
        """For the frames from `first` to `count`, after those that each item has `cached`."""
        size, longest, reach = round_batch_size(len(batch)), max(cached, default=0), self.config.kernel // 2
        features, lengths = self.pad(batch, size, count)
        past = np.zeros((size, max(longest, reach)), np.int64)
        for row, (own, end) in enumerate(zip(cached, np.cumsum(cached), strict=True)):
            past[row, past.shape[1] - own :] = 1 + np.arange(end - own, end)
        recent, past = past[:, -reach:].copy(), past[:, past.shape[1] - longest :].copy()
        frames, new = np.arange(first, count, dtype=np.int64), np.arange(new_frames, dtype=np.int64)
        is_key = np.concatenate([past > 0, frames * SUBSAMPLING < lengths[:, None]], axis=1)
        return {
            "features": features,
            "lengths": lengths,
            "frames": frames,
            "past": past,
            "recent": recent,
            "key_bias": np.where(is_key, np.float32(0), np.float32(_MASKED)),
            "keep": longest + new,
            "keep_convolution": reach + new,
            "rows": np.zeros(0, np.int64),
            "row_counts": np.zeros(MOST_STREAMS, np.int64),
            "top": np.array([1], np.int64),
        }

    def _run(
        self, session: Session, inputs: dict[str, Any], rows: list[NDArray[Any]]
    ) -> tuple[Floats, list[Any]]:
        """With a memory for each list of rows."""
        inputs["rows"] = np.concatenate([inputs["rows"], *rows])
        inputs["row_counts"][: len(rows)] = list(map(len, rows))
        result, *memories = session.run_resident(
            inputs, ["log_probs", *(f"next_memory.{at}" for at in range(len(rows)))]
        )
        check_numbers(log_probs := session.fetch(result))
        return log_probs, memories
