"""CTC prefix beam search with hotwords and a language model."""

import copy
import heapq
import math
from dataclasses import dataclass
from operator import attrgetter
from typing import Self

import numpy as np

from speechseq.arrays import Floats
from speechseq.decoding.ctc import MARGIN, Spike, TokenHypothesis, log_add
from speechseq.decoding.hotwords import BETWEEN_WORDS, Hotwords, Matches
from speechseq.decoding.language_model import Context, LanguageModel
from speechseq.decoding.spoken_forms import folded
from speechseq.decoding.vocabulary import Vocabulary

_NEVER = -math.inf
# A word is scored once it has ended, so a single path would have nothing to choose between.
_NARROWEST = 4
# Places in the beam, beyond its width, for prefixes that are on their way through a hotword.
_HOPEFUL = 10
# However heavy a hotword, its tokens must be among this many, and this near to the frame's best.
_MOST_OPTIONS = 48
_DEEPEST = 20.0

_Spikes = tuple["_Spikes", int, int, int, float] | None  # those before, then the fields of the last


@dataclass(frozen=True)
class Bias:
    """What is added to the CTC log-probability of a text."""

    hotwords: Hotwords
    model: LanguageModel | None = None
    lm_weight: float = 0.0
    word_bonus: float = 0.0

    def of_text(self, text: str) -> float:
        words, context = folded(text).split(), self.model and self.model.start
        total = self.hotwords.bonus(words)
        for word in words:
            score, context = self.of_word(context, word)
            total += score
        return total

    def of_word(self, context: Context, word: str) -> tuple[float, Context]:
        """The language model's part."""
        if not (self.model and word):
            return 0.0, context
        log_prob, context = self.model.score(context, word, expected=word in self.hotwords)
        return self.lm_weight * log_prob + self.word_bonus, context


@dataclass(slots=True, eq=False)
class _Prefix:
    """A token sequence, made once so that paths to it meet. `bias` is for its finished words alone."""

    token: int
    bias: float
    hope: float
    reach: float
    matches: Matches
    context: Context
    word: str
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


class BiasedSearch:
    """Maximises a token sequence's CTC log-probability plus the bias of its text.

    Part of a hotword earns no score, only one of the spare places in the beam. So a match that fails
    has nothing to give back, and no list, however long, crowds out the plain readings.
    """

    def __init__(
        self, vocabulary: Vocabulary, bias: Bias, width: int, first_frame: int = 0, margin: float = MARGIN
    ) -> None:
        self._blank, self._pieces = vocabulary.blank, vocabulary.pieces
        self._bias, self._width, self._margin = bias, max(width, _NARROWEST), margin
        self.frame = first_frame
        empty = _Prefix(-1, 0.0, 0.0, 0.0, BETWEEN_WORDS, bias.model and bias.model.start, "", {})
        self._beam = [_Paths(empty, 0.0, _NEVER, 0.0, 0.0, None)]

    def feed(self, log_probs: Floats) -> None:
        depth = max(self._margin, min(self._bias.hotwords.largest_bonus, _DEEPEST))
        for row, near in zip(
            log_probs, log_probs >= log_probs.max(axis=1, keepdims=True) - depth, strict=True
        ):
            tokens = np.flatnonzero(near)
            options = sorted(zip(row[tokens].tolist(), tokens.tolist(), strict=True), reverse=True)
            self._advance(options[: max(self._width + 2, _MOST_OPTIONS)])
            self.frame += 1

    def hypotheses(self) -> list[TokenHypothesis]:
        ended = [(paths.total + self._longer(paths.prefix, -1, " ").bias, paths) for paths in self._beam]
        best = heapq.nlargest(self._width, ended, key=lambda pair: pair[0])
        return [TokenHypothesis(_listed(paths.spikes), score) for score, paths in best]

    def fork(self) -> Self:
        return copy.copy(self)  # a step builds a new beam and never changes the old one

    def _advance(self, options: list[tuple[float, int]]) -> None:
        frame, grown = self.frame, dict[_Prefix, _Paths]()
        step, pieces, largest = self._bias.hotwords.step, self._pieces, self._bias.hotwords.largest_bonus
        best = self._beam[0].score + options[0][0]
        for old in self._beam:
            prefix = old.prefix
            for place, (log_prob, token) in enumerate(options):
                # Past the margin, a path is followed only if a hotword could make up for all it lacks.
                behind = best - old.score - log_prob
                lacking = 0.0 if behind <= self._margin and place < self._width + 2 else behind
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
                if lacking:
                    ahead = step(prefix.matches, pieces[token])
                    if lacking > ahead.gain + ahead.reach:
                        continue
                if (longer := prefix.longer.get(token)) is None:
                    longer = prefix.longer[token] = self._longer(prefix, token, pieces[token])
                _add_paths(grown, longer, total, (old.spikes, token, frame, frame + 1, log_prob))
        for paths in grown.values():
            paths.score = paths.total + paths.prefix.bias
        ranked = sorted(grown.values(), key=attrgetter("score"), reverse=True)
        hopeful = [paths for paths in ranked[self._width :] if paths.prefix.reach]
        hopeful.sort(key=lambda paths: paths.score + paths.prefix.hope, reverse=True)
        self._beam = ranked[: self._width] + hopeful[: max(self._width, _HOPEFUL)]

    def _longer(self, prefix: _Prefix, token: int, piece: str) -> _Prefix:
        matches, gain, hope, reach = self._bias.hotwords.step(prefix.matches, piece)
        context, word = prefix.context, prefix.word + piece
        if piece.startswith(" "):
            score, context = self._bias.of_word(context, prefix.word)
            gain, word = gain + score, piece[1:]
        return _Prefix(token, prefix.bias + gain, hope, reach, matches, context, word, {})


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
