"""Reads with a CTC network."""

from typing import Self

from speechseq.arrays import Floats
from speechseq.decoding.biased import Bias, BiasedSearch
from speechseq.decoding.ctc import Search, TokenHypothesis, new_search
from speechseq.decoding.hotwords import Hotwords
from speechseq.decoding.language_model import LanguageModel
from speechseq.decoding.likelihood import text_log_prob
from speechseq.decoding.vocabulary import Vocabulary
from speechseq.decoding.words import LONGEST_GAP, FrameWord, to_words
from speechseq.defaults import DEFAULT_BEAM
from speechseq.models.frame_synchronous import FrameModel
from speechseq.models.parakeet.runner import Runner
from speechseq.pipeline.punctuation import PunctuationModel
from speechseq.settings import Settings


class CtcModel(FrameModel):
    default_beam = DEFAULT_BEAM
    honours = frozenset({"hotwords", "lm"})
    punctuates = False

    def __init__(
        self,
        name: str,
        runner: Runner,
        vocabulary: Vocabulary,
        settings: Settings,
        hotwords: Hotwords | None = None,
        model: LanguageModel | None = None,
        punctuation: PunctuationModel | None = None,
    ) -> None:
        """`hotwords` and `model` are those of the settings, where they have been made already."""
        super().__init__(name, runner, vocabulary, ("en",), settings)
        self.punctuation = punctuation or PunctuationModel()
        hotwords = hotwords or Hotwords(settings.hotwords, vocabulary)
        model = model or (LanguageModel(settings.lm) if settings.lm is not None else None)
        self._bias = Bias(hotwords, model, settings.lm_weight, settings.word_bonus)

    def using(self, settings: Settings) -> Self:
        hotwords = self._bias.hotwords if settings.hotwords == self.settings.hotwords else None
        model = self._bias.model if settings.lm == self.settings.lm else None
        return type(self)(
            self.name, self.runner, self.vocabulary, settings, hotwords, model, self.punctuation
        )

    def new_search(self, first_frame: int) -> Search:
        if self.settings.hotwords or self._bias.model:
            return BiasedSearch(self.vocabulary, self._bias, self.beam, first_frame)
        return new_search(self.vocabulary.blank, self.beam, first_frame)

    def words_of(self, hypothesis: TokenHypothesis) -> list[FrameWord]:
        words = super().words_of(hypothesis)
        return self._bias.hotwords.respelt(words) if self.settings.hotwords else words

    def best_words(self, search: Search) -> list[FrameWord]:
        if not (self.settings.hotwords and isinstance(search, BiasedSearch)):
            return super().best_words(search)
        words = to_words(search.hypotheses()[0].spikes, self.vocabulary)
        at = self._bias.hotwords.unfinished_from(words)
        written = self._bias.hotwords.respelt(words)
        if at < len(words) and search.frame - words[-1].end <= LONGEST_GAP:
            # "chat g" must not be committed while it may become "ChatGPT", so it counts as still being said.
            return [w._replace(end=search.frame) if w.end > words[at].start else w for w in written]
        return written

    def objective(self, encoded: Floats, text: str) -> float:
        return text_log_prob(encoded, text, self.vocabulary) + self._bias.of_text(text)
