"""What all CTC models share: beam search, hotwords, a language model, and scoring a given text."""

import math
from collections.abc import Iterable, Iterator
from typing import Self

from speechseq.arrays import Floats
from speechseq.audio.chunking import Chunk
from speechseq.audio.units import seconds
from speechseq.decoding.beam_search import BeamSearch, count_options
from speechseq.decoding.biasing.language_model import open_language_model
from speechseq.decoding.biasing.scorer import NARROWEST_BEAM, Bias
from speechseq.decoding.ctc import GreedySearch, Search
from speechseq.decoding.likelihood import text_log_prob
from speechseq.defaults import DEFAULT_BEAM
from speechseq.models.inspection import Guide, Peak
from speechseq.models.protocol import FrameModel, Tag
from speechseq.runtime.scheduling import encode_in_order
from speechseq.settings import Settings


class CtcModel(FrameModel):
    """A family adds its features and its encoder."""

    default_beam = DEFAULT_BEAM
    honours = frozenset({"hotwords", "lm"})
    punctuates = False
    languages = ("en",)
    bias: Bias

    def _configure(self, settings: Settings) -> None:
        # A server must outlive the file that it was started with.
        lm = self.bias.model if self._is_configured_with("lm", settings) else None
        super()._configure(settings)
        if settings.lm is not None:
            lm = lm or open_language_model(settings.lm)
        # A language model has its own idea of which words there are, and greedy search has no choice.
        uses_dictionary = "non_word_cost" in self.honours and not lm and (self.beam > 1 or settings.hotwords)
        cost = settings.non_word_cost if uses_dictionary else 0.0
        self.bias = Bias(self.vocabulary, self.hotwords, lm, settings.lm_weight, settings.word_bonus, cost)

    def ctc(self, doing: str) -> Self:
        return self

    def new_search(self, first_frame: int) -> Search:
        blank, first = self.vocabulary.blank, first_frame * self.steps_per_frame
        if self.settings.hotwords or self.bias.model:
            return BeamSearch(blank, max(self.beam, NARROWEST_BEAM), first, self.bias)
        if self.beam == 1:
            return GreedySearch(blank, first)
        return BeamSearch(blank, self.beam, first, self.bias if self.bias.non_word_cost else None)

    def encode_for_search(
        self, jobs: Iterable[tuple[Tag, Chunk | None]]
    ) -> Iterator[tuple[Tag, Floats | None]]:
        encoder = self.encoder.keeping(count_options(max(self.beam, NARROWEST_BEAM), self.bias.largest_bonus))
        return encode_in_order(encoder, ((tag, chunk and self.features(chunk)) for tag, chunk in jobs))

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
