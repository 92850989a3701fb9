"""Runs the recurrent head of a trained detector."""

import numpy as np
from numpy.typing import NDArray

from speechseq.arrays import Floats
from speechseq.runtime.small_runner import SmallRunner

_LOWEST_MARGIN_NATS = -30.0
_FALL_NATS_PER_TICK = 0.7


class PeakHold:
    """The phrase's score peaks for one tick, and the head answers over several, so the peak is held."""

    def __init__(self) -> None:
        self._margin, self._start = _LOWEST_MARGIN_NATS, 0

    def feed(self, margins: Floats, starts: NDArray[np.int64]) -> tuple[Floats, NDArray[np.int64]]:
        held = []
        for margin, start in zip(margins.tolist(), starts.tolist(), strict=True):
            self._margin = max(self._margin - _FALL_NATS_PER_TICK, _LOWEST_MARGIN_NATS)
            if margin > self._margin:
                self._margin, self._start = margin, start
            held.append((self._margin, self._start))
        return np.array([margin for margin, _ in held], np.float32), np.array([start for _, start in held])


class Head:
    def __init__(self, runner: SmallRunner) -> None:
        self._runner, self._state, self._hold = runner, runner.initial_state(), PeakHold()

    def feed(
        self, embeddings: Floats, margins: Floats, starts: NDArray[np.int64]
    ) -> tuple[Floats, NDArray[np.int64]]:
        """The head's own margins in place of the phrase's, and the starts that belong to them."""
        margins, starts = self._hold.feed(margins, starts)
        [margins], self._state = self._runner.run(np.column_stack([embeddings, margins]), self._state)
        return margins, starts
