"""CTC prefix beam search, with an optional scorer for hotwords and language models."""

import copy
import heapq
import math
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from speechseq.arrays import Floats
from speechseq.decoding.ctc import Spike, TokenHypothesis, log_add

# Tokens and prefixes this far below the best (a factor of 3,000) are dropped. Most frames then
# hold a single candidate, which is what makes a beam nearly free.
BEAM_THRESHOLD = 8.0
_NEVER = -math.inf
# Places in the beam, beyond its width, for prefixes that are on their way to a bonus.
_HOPEFUL_PLACES = 10
# However large a bonus, its tokens must be among this many, and this near to the frame's best.
_MOST_OPTIONS = 48
_DEEPEST_LOG_PROB = 20.0

_Spikes = tuple["_Spikes", int, int, int, float] | None  # those before, then the fields of the last


class Extension(NamedTuple):
    """What one more token does. Open matches could still gain `reach`, and are `hope` along."""

    state: Any = None
    gain: float = 0.0
    hope: float = 0.0
    reach: float = 0.0


class PrefixScorer(Protocol):
    """Adds to the CTC log-probability of a token sequence. Its states are never changed."""

    @property
    def largest_bonus(self) -> float: ...

    def start(self) -> Any: ...

    def extend(self, state: Any, token: int) -> Extension: ...

    def outlook(self, state: Any, token: int) -> float:
        """The most that this token could lead to gaining. Cheaper than `extend`."""

    def finish(self, state: Any) -> float:
        """The gain for ending the text here."""


@dataclass(slots=True, eq=False)
class _Prefix:
    """A token sequence, made once so that paths to it meet. `bias` is for its finished words alone."""

    token: int
    bias: float
    hope: float
    reach: float
    state: Any
    longer: dict[int, "_Prefix"]


@dataclass(slots=True)
class _Paths:
    """Those that spell one prefix, by how they end. The strongest lends its times."""

    prefix: _Prefix
    in_blank: float
    in_token: float
    total: float
    strongest: float
    spikes: _Spikes
    score: float = 0.0


class BeamSearch:
    """Keeps the `width` best token sequences, each summed over all its alignments, plus the scorer's gains.

    Part of a hotword earns no score, only one of the spare places in the beam. So a match that fails
    has nothing to give back, and no list, however long, crowds out the plain hypotheses.
    """

    def __init__(
        self,
        blank: int,
        width: int,
        first_frame: int = 0,
        scorer: PrefixScorer | None = None,
        threshold: float = BEAM_THRESHOLD,
    ) -> None:
        self._blank, self._width, self._scorer, self._threshold = blank, width, scorer, threshold
        self._largest_bonus = scorer.largest_bonus if scorer else 0.0
        self.frame = first_frame
        empty = _Prefix(-1, 0.0, 0.0, 0.0, scorer and scorer.start(), {})
        self._beam = [_Paths(empty, 0.0, _NEVER, 0.0, 0.0, None)]

    def feed(self, log_probs: Floats) -> None:
        depth = max(self._threshold, min(self._largest_bonus, _DEEPEST_LOG_PROB))
        frames, tokens = np.nonzero(log_probs >= log_probs.max(axis=1, keepdims=True) - depth)
        options = list(zip(log_probs[frames, tokens].tolist(), tokens.tolist(), strict=True))
        # Besides the `width` best extensions, a prefix can use a blank and a repeat.
        most = max(self._width + 2, _MOST_OPTIONS)
        for first, last in pairwise(np.searchsorted(frames, np.arange(len(log_probs) + 1)).tolist()):
            self._advance(sorted(options[first:last], reverse=True)[:most])
            self.frame += 1

    def hypotheses(self) -> list[TokenHypothesis]:
        finish = self._scorer.finish if self._scorer else lambda _: 0.0
        ended = [(p.total + (p.prefix.bias + finish(p.prefix.state)), p) for p in self._beam]
        best = heapq.nlargest(self._width, ended, key=lambda pair: pair[0])
        return [TokenHypothesis(_listed(paths.spikes), score) for score, paths in best]

    def fork(self) -> Self:
        return copy.copy(self)  # a step builds a new beam and never changes the old one

    def _advance(self, options: list[tuple[float, int]]) -> None:
        frame, grown = self.frame, dict[_Prefix, _Paths]()
        scorer, largest = self._scorer, self._largest_bonus
        best = self._beam[0].score + options[0][0]
        for old in self._beam:
            prefix = old.prefix
            for place, (log_prob, token) in enumerate(options):
                # Past the threshold, a path is followed only if a bonus could make up for all it lacks.
                behind = best - old.score - log_prob
                lacking = 0.0 if behind <= self._threshold and place < self._width + 2 else behind
                if lacking > prefix.reach + largest:
                    break
                total = old.total + log_prob
                if token == self._blank:
                    if lacking <= prefix.reach:
                        _add_paths(grown, prefix, total, old.spikes, in_blank=True)
                    continue
                if token == prefix.token and old.spikes:
                    if lacking <= prefix.reach:
                        before, _, start, _, peak = old.spikes
                        held = (before, token, start, frame + 1, max(peak, log_prob))
                        _add_paths(grown, prefix, old.in_token + log_prob, held)
                    total = old.in_blank + log_prob  # a real repeat needs a blank between
                if lacking and scorer and lacking > scorer.outlook(prefix.state, token):
                    continue
                if (longer := prefix.longer.get(token)) is None:
                    longer = prefix.longer[token] = self._longer(prefix, token)
                _add_paths(grown, longer, total, (old.spikes, token, frame, frame + 1, log_prob))
        for paths in grown.values():
            paths.score = paths.total + paths.prefix.bias
        ranked = sorted(grown.values(), key=attrgetter("score"), reverse=True)
        hopeful = [paths for paths in ranked[self._width :] if paths.prefix.reach]
        hopeful.sort(key=lambda paths: paths.score + paths.prefix.hope, reverse=True)
        self._beam = ranked[: self._width] + hopeful[: max(self._width, _HOPEFUL_PLACES)]

    def _longer(self, prefix: _Prefix, token: int) -> _Prefix:
        state, gain, hope, reach = self._scorer.extend(prefix.state, token) if self._scorer else Extension()
        return _Prefix(token, prefix.bias + gain, hope, reach, state, {})


def _add_paths(
    beam: dict[_Prefix, _Paths], prefix: _Prefix, score: float, spikes: _Spikes, in_blank: bool = False
) -> None:
    if score == _NEVER:
        return
    if (paths := beam.get(prefix)) is None:
        ends = (score, _NEVER) if in_blank else (_NEVER, score)
        beam[prefix] = _Paths(prefix, *ends, score, score, spikes)
        return
    if in_blank:
        paths.in_blank = score
    else:
        paths.in_token = log_add(paths.in_token, score)
    paths.total = log_add(paths.total, score)
    if score > paths.strongest:
        paths.strongest, paths.spikes = score, spikes


def _listed(spikes: _Spikes) -> tuple[Spike, ...]:
    backwards = []
    while spikes:
        backwards.append(Spike(*spikes[1:]))
        spikes = spikes[0]
    return tuple(reversed(backwards))
