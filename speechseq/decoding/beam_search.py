"""CTC prefix beam search, with an optional scorer for hotwords and language models."""

import copy
import heapq
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from speechseq.arrays import Floats
from speechseq.decoding.ctc import Spike, TokenHypothesis, log_add

# Tokens and prefixes this far below the best (a factor of 3,000) are dropped.
BEAM_THRESHOLD = 8.0
_NEVER = -math.inf
# Places in the beam, beyond its width, for prefixes that are on their way to a bonus.
_HOPEFUL_PLACES = 10
# However large a bonus, its tokens must be among this many, and this near to the frame's best.
_MOST_OPTIONS = 48
_DEEPEST_LOG_PROB = 20.0

_Spikes = tuple["_Spikes", int, int, int, float] | None  # those before, then the fields of the last
_Option = tuple[float, int, float]  # how far it lies below the frame's best, a token, and its log-probability
_Arrival = tuple[
    "_Prefix", float, _Spikes, bool
]  # paths to a prefix: their sum, and whether they end in a blank
_SCORE = attrgetter("score")


class Extension(NamedTuple):
    """What one more token does. Open matches could still gain `reach`, and are `hope` along.

    Apart from them, the token after it gains at most `refund`.
    """

    state: Any = None
    gain: float = 0.0
    hope: float = 0.0
    reach: float = 0.0
    refund: float = 0.0


_NO_GAIN = Extension()


class PrefixScorer(Protocol):
    """Adds to the CTC log-probability of a token sequence. Its states are never changed."""

    @property
    def largest_bonus(self) -> float: ...

    def start(self) -> Any: ...

    @property
    def extend(self) -> Callable[[Any, int], Extension]:
        """Takes a state and a token."""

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
    refund: float
    state: Any
    longer: dict[int, "_Prefix"]


@dataclass(slots=True)
class _Paths:
    """Those that spell one prefix, by how they end. The strongest lends its times."""

    prefix: _Prefix
    in_blank: float
    in_token: float
    total: float
    score: float
    strongest: float
    spikes: _Spikes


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
        empty = _Prefix(-1, 0.0, 0.0, 0.0, math.inf, scorer and scorer.start(), {})
        self._beam = {empty: _Paths(empty, 0.0, _NEVER, 0.0, 0.0, 0.0, None)}
        self._peaks = 0.0  # each frame's best log-probability is kept out of the paths' sums

    def feed(self, log_probs: Floats) -> None:
        depth = max(self._threshold, min(self._largest_bonus, _DEEPEST_LOG_PROB))
        advance = self._advance_with_bonuses if self._largest_bonus else self._advance
        for options in _list_options(log_probs, depth, count_options(self._width, self._largest_bonus)):
            advance(options)
            self._peaks += options[0][2]
            self.frame += 1

    def hypotheses(self, most: int | None = None) -> list[TokenHypothesis]:
        finish = self._scorer.finish if self._scorer else lambda _: 0.0
        ended = [(paths.score + finish(prefix.state), paths) for prefix, paths in self._beam.items()]
        best = heapq.nlargest(self._width, ended, key=itemgetter(0))[:most]
        return [TokenHypothesis(_listed(paths.spikes), self._peaks + score) for score, paths in best]

    def fork(self) -> Self:
        other = copy.copy(self)
        other._beam = {prefix: replace(paths) for prefix, paths in self._beam.items()}
        return other

    def _advance(self, options: list[_Option]) -> None:
        """Follows only the paths that could enter the beam, or that add to a prefix which is in it."""
        beam = self._beam
        lowest = next(iter(beam.values())).score - self._threshold
        if options[0][1] == self._blank:  # as in most frames: unless another token is near, the beam stays
            grown, worst = beam, next(reversed(beam.values())).score
            floor = worst if len(beam) == self._width and worst >= lowest else _NEVER
            arrivals = self._follow(options[1:], lowest, floor) if len(options) > 1 else None
            for paths in beam.values():
                paths.in_blank = paths.strongest = paths.total
                paths.in_token = _NEVER
            if worst < lowest:
                grown = {prefix: paths for prefix, paths in beam.items() if paths.score >= lowest}
            elif not arrivals:
                return
        else:
            _add_paths(grown := {}, self._follow(options[:1], lowest, _NEVER))
            floor = min(map(_SCORE, grown.values())) if len(grown) >= self._width else _NEVER
            arrivals = self._follow(options[1:], lowest, floor)
        _add_paths(grown, arrivals or ())
        ranked = sorted(grown.values(), key=_SCORE, reverse=True)
        self._beam = {paths.prefix: paths for paths in ranked[: self._width]}

    def _follow(self, options: list[_Option], lowest: float, floor: float) -> list[_Arrival]:
        """The paths down to the score `lowest`. One that begins a new prefix must also reach `floor`."""
        frame, beam, arrivals = self.frame, self._beam, []
        for loss, token, log_prob in options:
            is_blank = token == self._blank
            for prefix, old in beam.items():
                if (score := old.score + loss) < lowest:
                    break
                if is_blank:
                    arrivals.append((prefix, old.total + loss, old.spikes, True))
                    continue
                total = old.total
                if token == prefix.token:
                    arrivals.append((prefix, old.in_token + loss, _held(old.spikes, frame, log_prob), False))
                    total = old.in_blank  # a real repeat needs a blank between
                longer = prefix.longer.get(token)
                if score + prefix.refund >= floor or longer in beam:
                    spikes = old.spikes, token, frame, frame + 1, log_prob
                    arrivals.append((longer or self._longer(prefix, token), total + loss, spikes, False))
        return arrivals

    def _advance_with_bonuses(self, options: list[_Option]) -> None:
        frame, arrivals = self.frame, list[_Arrival]()
        scorer, largest = self._scorer, self._largest_bonus
        best = next(iter(self._beam.values())).score
        for prefix, old in self._beam.items():
            for place, (loss, token, log_prob) in enumerate(options):
                # Past the threshold, a path is followed only if a bonus could make up for all it lacks.
                behind = best - old.score - loss
                lacking = 0.0 if behind <= self._threshold and place < self._width + 2 else behind
                if lacking > prefix.reach + largest:
                    break
                total = old.total
                if token == self._blank:
                    if lacking <= prefix.reach:
                        arrivals.append((prefix, total + loss, old.spikes, True))
                    continue
                if token == prefix.token:
                    if lacking <= prefix.reach:
                        arrivals.append(
                            (prefix, old.in_token + loss, _held(old.spikes, frame, log_prob), False)
                        )
                    total = old.in_blank
                if lacking and scorer and lacking > scorer.outlook(prefix.state, token):
                    continue
                longer = prefix.longer.get(token) or self._longer(prefix, token)
                arrivals.append(
                    (longer, total + loss, (old.spikes, token, frame, frame + 1, log_prob), False)
                )
        _add_paths(grown := dict[_Prefix, _Paths](), arrivals)
        ranked = sorted(grown.values(), key=_SCORE, reverse=True)
        hopeful = [paths for paths in ranked[self._width :] if paths.prefix.reach]
        hopeful.sort(key=lambda paths: paths.score + paths.prefix.hope, reverse=True)
        kept = ranked[: self._width] + hopeful[: max(self._width, _HOPEFUL_PLACES)]
        self._beam = {paths.prefix: paths for paths in kept}

    def _longer(self, prefix: _Prefix, token: int) -> _Prefix:
        state, gain, hope, reach, refund = (
            self._scorer.extend(prefix.state, token) if self._scorer else _NO_GAIN
        )
        longer = prefix.longer[token] = _Prefix(token, prefix.bias + gain, hope, reach, refund, state, {})
        return longer


def count_options(width: int, largest_bonus: float) -> int:
    """How many of a frame's best tokens a search can use."""
    # Besides the `width` best extensions, a prefix can use a blank and a repeat.
    return max(width + 2, _MOST_OPTIONS if largest_bonus else 0)


def _list_options(log_probs: Floats, depth: float, most: int) -> list[list[_Option]]:
    """For each frame, the tokens within `depth` of its best, best first."""
    peaks = log_probs.max(axis=1)
    frames, tokens = np.divmod(np.flatnonzero(log_probs >= peaks[:, None] - depth), log_probs.shape[1])
    tokens = tokens[np.lexsort((-tokens, -log_probs[frames, tokens], frames))]
    values = log_probs[frames, tokens].astype(np.float64)
    options = list(zip((values - peaks[frames]).tolist(), tokens.tolist(), values.tolist(), strict=True))
    edges = np.searchsorted(frames, np.arange(len(log_probs) + 1))
    ends = np.minimum(edges[1:], edges[:-1] + most)
    return [options[first:last] for first, last in zip(edges.tolist(), ends.tolist(), strict=False)]


def _add_paths(beam: dict[_Prefix, _Paths], arrivals: Iterable[_Arrival]) -> None:
    for prefix, total, spikes, in_blank in arrivals:
        if total == _NEVER:
            continue
        if (paths := beam.get(prefix)) is None:
            blank, token = (total, _NEVER) if in_blank else (_NEVER, total)
            beam[prefix] = _Paths(prefix, blank, token, total, total + prefix.bias, total, spikes)
            continue
        if in_blank:
            paths.in_blank = total
        else:
            paths.in_token = total if paths.in_token == _NEVER else log_add(paths.in_token, total)
        paths.total = log_add(paths.total, total)
        paths.score = paths.total + prefix.bias
        if total > paths.strongest:
            paths.strongest, paths.spikes = total, spikes


def _held(spikes: _Spikes, frame: int, log_prob: float) -> _Spikes:
    assert spikes
    before, token, start, _, peak = spikes
    return before, token, start, frame + 1, max(peak, log_prob)


def _listed(spikes: _Spikes) -> tuple[Spike, ...]:
    backwards = []
    while spikes:
        backwards.append(Spike(*spikes[1:]))
        spikes = spikes[0]
    return tuple(reversed(backwards))
