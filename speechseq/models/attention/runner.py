"""Runs a trained attention model without torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from speechseq.arrays import Floats
from speechseq.models.attention.folder import ENCODER, STEP, AttentionFolder
from speechseq.runtime.small_runner import SmallRunner


@dataclass(frozen=True)
class BoundDecoder:
    """The decoder over one source, as `decoding.attention` takes it."""

    graph: SmallRunner
    end: int
    memory: Floats
    initial: Floats

    def start(self) -> tuple[Floats, Floats]:
        return self.step(self.initial, [0], [self.end])

    def step(self, state: Floats, parents: Sequence[int], tokens: Sequence[int]) -> tuple[Floats, Floats]:
        log_probs, state, _ = self.graph.outputs(
            self.memory, state[list(parents)], np.array(tokens, np.int64)
        )
        return log_probs, state

    def attention(self, tokens: Sequence[int]) -> Floats:
        """[tokens + 1, positions]: where it looks as it writes each of `tokens`, and then the end."""
        state, rows = self.initial, []
        for token in (self.end, *tokens):
            _, state, weights = self.graph.outputs(self.memory, state, np.array([token], np.int64))
            rows.append(weights)
        return np.concatenate(rows)


class TrainedDecoder:
    """Holds no state, so threads can share it."""

    def __init__(self, path: Path, task: str) -> None:
        self.folder = AttentionFolder.open(path, task)
        self.end, self.settings, self.tokenizer = (
            self.folder.end,
            self.folder.settings,
            self.folder.tokenizer(),
        )
        self._encoder, self._step = SmallRunner(path / ENCODER), SmallRunner(path / STEP)

    def bind(self, source: NDArray[Any]) -> BoundDecoder:
        """`source` is the encoder's input, [steps, ...]."""
        return BoundDecoder(self._step, self.end, *self._encoder.outputs(source[None]))
