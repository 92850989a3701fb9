"""Greedy and prefix beam search over CTC log-probabilities [frames, tokens]."""

import copy
import heapq
import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np

from speechseq.arrays import Floats

_NEVER = -math.inf
# Tokens and prefixes this far below the best (a factor of 3,000) are dropped. Most frames then
# hold a single candidate, which is what makes a beam nearly free.
MARGIN = 8.0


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
    """Feeding the frames in pieces gives the same result as feeding them at once."""

    def feed(self, log_probs: Floats) -> None: ...

    def hypotheses(self) -> list[TokenHypothesis]:
        """Best first."""

    def fork(self) -> Self:
        """A copy that can be fed frames which may yet change."""


def new_search(blank: int, beam: int, first_frame: int = 0) -> Search:
    return GreedySearch(blank, first_frame) if beam == 1 else BeamSearch(blank, beam, first_frame)


class GreedySearch:
    """The likeliest token of each frame, with repeats merged and blanks dropped."""

    def __init__(self, blank: int, first_frame: int = 0) -> None:
        self._blank = blank
        self._frame = first_frame
        self._best = TokenHypothesis((), 0.0)

    def feed(self, log_probs: Floats) -> None:
        spikes = list(self._best.spikes)
        peaks = log_probs.max(axis=1).tolist()
        for token, peak in zip(log_probs.argmax(axis=1).tolist(), peaks, strict=True):
            if spikes and spikes[-1].token == token and spikes[-1].end == self._frame:
                spikes[-1] = spikes[-1].held(self._frame, peak)
            elif token != self._blank:
                spikes.append(Spike(token, self._frame, self._frame + 1, peak))
            self._frame += 1
        self._best = TokenHypothesis(tuple(spikes), self._best.log_prob + sum(peaks))

    def hypotheses(self) -> list[TokenHypothesis]:
        return [self._best]

    def fork(self) -> Self:
        return copy.copy(self)


@dataclass(slots=True)
class _Prefix:
    """The paths that spell one token sequence, by how they end. The strongest lends its times."""

    in_blank: float = _NEVER
    in_token: float = _NEVER
    total: float = _NEVER
    strongest: float = _NEVER
    spikes: tuple[Spike, ...] = ()


class BeamSearch:
    """Keeps the `width` likeliest token sequences, each summed over all its alignments."""

    def __init__(self, blank: int, width: int, first_frame: int = 0, margin: float = MARGIN) -> None:
        self._blank, self._width, self._margin = blank, width, margin
        self._frame = first_frame
        self._beam: dict[tuple[int, ...], _Prefix] = {(): _Prefix(in_blank=0.0, total=0.0)}

    def feed(self, log_probs: Floats) -> None:
        frames, tokens = np.nonzero(log_probs >= log_probs.max(axis=1, keepdims=True) - self._margin)
        candidates: list[list[tuple[float, int]]] = [[] for _ in log_probs]
        scores = log_probs[frames, tokens].tolist()
        for frame, token, score in zip(frames.tolist(), tokens.tolist(), scores, strict=True):
            candidates[frame].append((score, token))
        for options in candidates:
            # Besides the `width` best extensions, a prefix can use a blank and a repeat.
            self._advance(sorted(options, reverse=True)[: self._width + 2])
            self._frame += 1

    def hypotheses(self) -> list[TokenHypothesis]:
        return [TokenHypothesis(prefix.spikes, prefix.total) for prefix in self._beam.values()]

    def fork(self) -> Self:
        return copy.copy(self)  # a step builds a new beam and never changes the old one

    def _advance(self, options: list[tuple[float, int]]) -> None:
        frame, grown = self._frame, dict[tuple[int, ...], _Prefix]()
        floor = next(iter(self._beam.values())).total + options[0][0] - self._margin
        for tokens, old in self._beam.items():
            for log_prob, token in options:
                score = old.total + log_prob
                if score < floor:
                    break
                if token == self._blank:
                    _add_paths(grown, tokens, score, old.spikes, in_blank=True)
                    continue
                if tokens and token == tokens[-1]:
                    held = (*old.spikes[:-1], old.spikes[-1].held(frame, log_prob))
                    _add_paths(grown, tokens, old.in_token + log_prob, held)
                    score = old.in_blank + log_prob  # a real repeat needs a blank between
                spike = Spike(token, frame, frame + 1, log_prob)
                _add_paths(grown, (*tokens, token), score, (*old.spikes, spike))
        self._beam = dict(heapq.nlargest(self._width, grown.items(), key=lambda entry: entry[1].total))


def _add_paths(
    beam: dict[tuple[int, ...], _Prefix],
    tokens: tuple[int, ...],
    score: float,
    spikes: tuple[Spike, ...],
    in_blank: bool = False,
) -> None:
    if score == _NEVER:
        return
    if (prefix := beam.get(tokens)) is None:
        prefix = beam[tokens] = _Prefix()
    if in_blank:
        prefix.in_blank = score
    else:
        prefix.in_token = log_add(prefix.in_token, score)
    prefix.total = log_add(prefix.total, score)
    if score > prefix.strongest:
        prefix.strongest, prefix.spikes = score, spikes


def log_add(first: float, second: float) -> float:
    if first < second:
        first, second = second, first
    return first + math.log1p(math.exp(second - first))
