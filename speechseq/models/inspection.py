"""What a model can show of its work: for pictures, and for comparing two engines."""

from typing import NamedTuple

from speechseq.arrays import Floats

_MOST_STEPS = 100  # of a decoder, for each chunk


class Peak(NamedTuple):
    token: str
    time: float
    probability: float


class AttentionMap(NamedTuple):
    tokens: list[str]
    weights: Floats  # [tokens, steps]
    start: float
    end: float


class Guide:
    """Teacher forcing. It leads a decoder along `path`, and extends the path greedily where it ends."""

    def __init__(self, path: list[tuple[int, int]]) -> None:
        self.rows: list[Floats] = []
        self._path = path  # a token and a number of frames for each step

    @property
    def is_done(self) -> bool:
        return len(self.rows) >= _MOST_STEPS

    def choose(self, log_probs: Floats, duration: int = 0) -> tuple[int, int]:
        self.rows.append(log_probs)
        if len(self._path) < len(self.rows):
            self._path.append((int(log_probs.argmax()), duration))
        return self._path[len(self.rows) - 1]
