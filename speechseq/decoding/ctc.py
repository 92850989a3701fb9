"""What a search over frames gives, and greedy search over CTC log-probabilities [frames, tokens]."""

import copy
import math
from typing import NamedTuple, Protocol, Self

import numpy as np

from speechseq.arrays import Floats

IMPOSSIBLE_NATS = -30.0


class Spike(NamedTuple):
    """A token, the frames [start, end) over which it was emitted, and its best log-probability there."""

    token: int
    start: int
    end: int
    log_prob: float

    def held(self, frame: int, log_prob: float) -> "Spike":
        return Spike(self.token, self.start, frame + 1, max(self.log_prob, log_prob))


class TokenHypothesis(NamedTuple):
    spikes: tuple[Spike, ...]
    log_prob: float

    @property
    def tokens(self) -> tuple[int, ...]:
        return tuple(spike.token for spike in self.spikes)


class Search(Protocol):
    """Feeding the frames in parts gives the same result as feeding them at once."""

    frame: int  # the next to be fed

    def feed(self, log_probs: Floats) -> None: ...

    def hypotheses(self, most: int | None = None) -> list[TokenHypothesis]:
        """Best first."""

    def fork(self) -> Self:
        """A copy that can be fed frames which may yet change."""


class GreedySearch:
    """The likeliest token of each frame, with repeats merged and blanks dropped."""

    def __init__(self, blank: int, first_frame: int = 0) -> None:
        self._blank = blank
        self.frame = first_frame
        self._best = TokenHypothesis((), 0.0)

    def feed(self, log_probs: Floats) -> None:
        spikes = list(self._best.spikes)
        peaks = log_probs.max(axis=1).tolist()
        for token, peak in zip(log_probs.argmax(axis=1).tolist(), peaks, strict=True):
            if spikes and spikes[-1].token == token and spikes[-1].end == self.frame:
                spikes[-1] = spikes[-1].held(self.frame, peak)
            elif token != self._blank:
                spikes.append(Spike(token, self.frame, self.frame + 1, peak))
            self.frame += 1
        self._best = TokenHypothesis(tuple(spikes), self._best.log_prob + sum(peaks))

    def hypotheses(self, most: int | None = None) -> list[TokenHypothesis]:
        return [self._best]

    def fork(self) -> Self:
        return copy.copy(self)


def make_blank_frames(frames: int, tokens: int, blank: int) -> Floats:
    """Log-probabilities from which nothing is read."""
    log_probs = np.full((frames, tokens), IMPOSSIBLE_NATS, np.float32)
    log_probs[:, blank] = 0
    return log_probs


def log_add(first: float, second: float) -> float:
    if first < second:
        first, second = second, first
    return first + math.log1p(math.exp(second - first))
