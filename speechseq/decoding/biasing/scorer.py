"""Contextual biasing by hotwords, shallow fusion and a cost for non-words, as one scorer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from speechseq.decoding.beam_search import Extension
from speechseq.decoding.biasing.hotwords import BETWEEN_WORDS, Hotwords, Matches
from speechseq.decoding.biasing.language_model import Context, LanguageModel
from speechseq.decoding.dictionary import begins_entry, is_derived, is_word
from speechseq.decoding.spoken_forms import folded
from speechseq.decoding.vocabulary import Vocabulary

# A word is scored once it has ended, so a single path would have nothing to choose between.
NARROWEST_BEAM = 4
# Of the cost for a non-word, for one like "latticed" or "lamplight". Many of those are real.
_DERIVED_SHARE = 0.4
_REMEMBERED_STEPS = 4096


class _BiasState(NamedTuple):
    matches: Matches
    context: Context
    word: str  # so far
    paid: float = 0.0  # of the cost for a non-word


@dataclass(frozen=True)
class Bias:
    """What is added to the CTC log-probability of a text."""

    vocabulary: Vocabulary
    hotwords: Hotwords
    model: LanguageModel | None = None
    lm_weight: float = 0.0
    word_bonus: float = 0.0
    non_word_cost: float = 0.0  # for each word that is neither in the dictionary nor part of a hotword

    @property
    def largest_bonus(self) -> float:
        return self.hotwords.largest_bonus

    def start(self) -> _BiasState:
        return _BiasState(BETWEEN_WORDS, self.model and self.model.start, "")

    @cached_property
    def extend(self) -> Callable[[_BiasState, int], Extension]:
        """Remembered, since the prefixes of a beam mostly end in the same word."""
        pieces = self.vocabulary.pieces
        return lru_cache(_REMEMBERED_STEPS)(lambda state, token: self._extend(state, pieces[token]))

    def outlook(self, state: _BiasState, token: int) -> float:
        ahead = self.hotwords.step(state.matches, self.vocabulary.pieces[token])
        return ahead.gain + ahead.reach

    def finish(self, state: _BiasState) -> float:
        return self._extend(state, " ").gain

    def of_text(self, text: str) -> float:
        words, context = folded(text).split(), self.model and self.model.start
        total = self.hotwords.bonus(words)
        for word in words:
            score, context = self._of_word(context, word)
            total += score - self._cost_of(word)
        return total

    def _cost_of(self, word: str) -> float:
        if not (self.non_word_cost and word) or is_word(word) or word in self.hotwords:
            return 0.0
        return self.non_word_cost * (_DERIVED_SHARE if is_derived(word) else 1.0)

    def _of_word(self, context: Context, word: str) -> tuple[float, Context]:
        """The language model's part."""
        if not (self.model and word):
            return 0.0, context
        log_prob, context = self.model.score(context, word, expected=word in self.hotwords)
        return self.lm_weight * log_prob + self.word_bonus, context

    def _extend(self, state: _BiasState, piece: str) -> Extension:
        matches, gain, hope, reach = self.hotwords.step(state.matches, piece)
        context, word, paid = state.context, state.word + piece, state.paid
        if piece.startswith(" "):
            score, context = self._of_word(context, state.word)
            gain, word, paid = gain + score + paid - self._cost_of(state.word), piece[1:], 0.0
        # Paid in advance, or the variants of one non-word would crowd the real words out of the beam.
        if self.non_word_cost and not (paid or begins_entry(word) or self.hotwords.begins_word(word)):
            gain, paid = gain - self.non_word_cost, self.non_word_cost
        refund = paid + (max(self.word_bonus, 0.0) if self.model else 0.0)
        return Extension(_BiasState(matches, context, word, paid), gain, hope, reach, refund)
