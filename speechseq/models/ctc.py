"""What all CTC models share: beam search, hotwords, a language model, and scoring a given text."""

import math
from typing import Self

from speechseq.arrays import Floats
from speechseq.audio.chunking import Chunk
from speechseq.audio.units import seconds
from speechseq.decoding.beam_search import BeamSearch
from speechseq.decoding.biasing import NARROWEST_BEAM, Bias
from speechseq.decoding.ctc import GreedySearch, Search, TokenHypothesis
from speechseq.decoding.hotwords import Hotwords
from speechseq.decoding.language_model import open_language_model
from speechseq.decoding.likelihood import text_log_prob
from speechseq.decoding.words import LONGEST_GAP_FRAMES, FrameWord
from speechseq.defaults import DEFAULT_BEAM
from speechseq.models.inspection import Guide, Peak
from speechseq.models.protocol import FrameModel
from speechseq.settings import Settings


class CtcModel(FrameModel):
    """A family adds its features and its encoder."""

    default_beam = DEFAULT_BEAM
    honours = frozenset({"hotwords", "lm"})
    punctuates = False
    languages = ("en",)
    _hotwords: Hotwords | None = None

    def _configure(self, settings: Settings) -> None:
        # A long list takes a second to prepare.
        kept = self._hotwords if self._hotwords and settings.hotwords == self.settings.hotwords else None
        super()._configure(settings)
        self._hotwords = hotwords = kept or Hotwords(settings.hotwords, self.vocabulary)
        lm = None if settings.lm is None else open_language_model(settings.lm)
        self.bias = Bias(self.vocabulary, hotwords, lm, settings.lm_weight, settings.word_bonus)

    def ctc(self, doing: str) -> Self:
        return self

    def new_search(self, first_frame: int) -> Search:
        blank, first = self.vocabulary.blank, first_frame * self.steps_per_frame
        if self.settings.hotwords or self.bias.model:
            return BeamSearch(blank, max(self.beam, NARROWEST_BEAM), first, self.bias)
        return GreedySearch(blank, first) if self.beam == 1 else BeamSearch(blank, self.beam, first)

    def words_of(self, hypothesis: TokenHypothesis) -> list[FrameWord]:
        words = super().words_of(hypothesis)
        return self.bias.hotwords.respelt(words) if self.settings.hotwords else words

    def best_words(self, search: Search) -> list[FrameWord]:
        words, edge = super().words_of(search.hypotheses()[0]), search.frame // self.steps_per_frame
        if not self.settings.hotwords:
            return words
        at, written = self.bias.hotwords.unfinished_from(words), self.bias.hotwords.respelt(words)
        if at < len(words) and edge - words[-1].end <= LONGEST_GAP_FRAMES:
            # "chat g" must not be committed while it may become "ChatGPT", so it counts as still being said.
            return [w._replace(end=edge) if w.end > words[at].start else w for w in written]
        return written

    def objective(self, encoded: Floats, text: str) -> float:
        return text_log_prob(encoded, text, self.vocabulary) + self.bias.of_text(text)

    def peaks(self, chunk: Chunk) -> list[Peak]:
        spellings, starts_word = self.vocabulary.spellings, self.vocabulary.starts_word
        [best, *_] = self.search(self.first_frame_of(chunk), self.encode(chunk)).hypotheses()
        return [
            Peak(
                "_" * starts_word[token] + spellings[token],
                seconds((start + end) / 2 / self.steps_per_frame),
                math.exp(log_prob),
            )
            for token, start, end, log_prob in best.spikes
        ]

    def predictions(self, chunk: Chunk, guide: Guide) -> Floats:
        return self.encode(chunk)
