"""Translates a sentence at a time, with one trained model or an ensemble."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from speechseq.arrays import Floats
from speechseq.decoding.attention import AttentionHypothesis, Ensemble, Strategy, forced, search
from speechseq.errors import ModelError
from speechseq.models.attention.runner import BoundDecoder, TrainedDecoder
from speechseq.seq2seq.subwords import END, Subwords

TASK = "translate"
SOURCE_TOKENIZER = "source-tokenizer.json"


@dataclass(frozen=True)
class Sentence:
    """An encoded source. Its tokens and its attention are those of the first model."""

    decoders: Sequence[BoundDecoder]
    tokens: list[int]
    sources: Subwords
    targets: Subwords

    def translate(self, strategy: Strategy) -> AttentionHypothesis:
        return search(Ensemble(self.decoders), END, 3 * len(self.tokens) + 20, strategy)[0]

    def score(self, tokens: Sequence[int]) -> AttentionHypothesis:
        return forced(Ensemble(self.decoders), tokens, END)

    def attention(self, tokens: Sequence[int]) -> Floats:
        """[target + 1, source + 1], since both have an end token."""
        return self.decoders[0].attention(tokens)

    def links(self, tokens: Sequence[int]) -> list[tuple[int, int]]:
        """For each target word, the source word that its subwords attend to most. Source comes first."""
        left, right = self.sources.word_numbers(self.tokens), self.targets.word_numbers(tokens)
        words = np.zeros((len(tokens) + 1, len(self.tokens)))
        np.add.at(words, np.ix_(right, left), self.attention(tokens)[:-1, :-1])
        return [(int(words[j].argmax()), j) for j in range(len(self.targets.text(tokens).split()))]


class Translator:
    def __init__(self, folders: Sequence[Path]) -> None:
        self._models = [TrainedDecoder(folder, TASK) for folder in folders]
        self._sources = [Subwords(model.folder.tokenizer(SOURCE_TOKENIZER)) for model in self._models]
        self.sources, self.targets = self._sources[0], Subwords(self._models[0].tokenizer)
        self.attends = self._models[0].settings.get("context") != "none"
        for folder, model in zip(folders, self._models, strict=True):
            if model.tokenizer.get_vocab() != self.targets.tokenizer.get_vocab():
                raise ModelError(
                    f"{folders[0]} and {folder} cannot form an ensemble: train both on the same target text, "
                    "with the same 'vocabulary'"
                )

    def encode(self, text: str) -> Sentence:
        sources = [subwords.tokens(text) for subwords in self._sources]
        decoders = [
            model.bind(np.array([*(tokens[::-1] if model.settings.get("reverse_source") else tokens), END]))
            for model, tokens in zip(self._models, sources, strict=True)
        ]
        return Sentence(decoders, sources[0], self.sources, self.targets)
