"""Contextual biasing by hotwords, and shallow fusion with a language model, as one scorer."""

from dataclasses import dataclass
from typing import NamedTuple

from speechseq.decoding.beam_search import Extension
from speechseq.decoding.hotwords import BETWEEN_WORDS, Hotwords, Matches
from speechseq.decoding.language_model import Context, LanguageModel
from speechseq.decoding.spoken_forms import folded
from speechseq.decoding.vocabulary import Vocabulary

# A word is scored once it has ended, so a single path would have nothing to choose between.
NARROWEST_BEAM = 4


class _BiasState(NamedTuple):
    matches: Matches
    context: Context
    word: str  # so far


@dataclass(frozen=True)
class Bias:
    """What is added to the CTC log-probability of a text."""

    vocabulary: Vocabulary
    hotwords: Hotwords
    model: LanguageModel | None = None
    lm_weight: float = 0.0
    word_bonus: float = 0.0

    @property
    def largest_bonus(self) -> float:
        return self.hotwords.largest_bonus

    def start(self) -> _BiasState:
        return _BiasState(BETWEEN_WORDS, self.model and self.model.start, "")

    def extend(self, state: _BiasState, token: int) -> Extension:
        return self._extend(state, self.vocabulary.pieces[token])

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
            total += score
        return total

    def _of_word(self, context: Context, word: str) -> tuple[float, Context]:
        """The language model's part."""
        if not (self.model and word):
            return 0.0, context
        log_prob, context = self.model.score(context, word, expected=word in self.hotwords)
        return self.lm_weight * log_prob + self.word_bonus, context

    def _extend(self, state: _BiasState, piece: str) -> Extension:
        matches, gain, hope, reach = self.hotwords.step(state.matches, piece)
        context, word = state.context, state.word + piece
        if piece.startswith(" "):
            score, context = self._of_word(context, state.word)
            gain, word = gain + score, piece[1:]
        return Extension(_BiasState(matches, context, word), gain, hope, reach)
