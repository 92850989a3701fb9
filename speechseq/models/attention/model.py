"""Reads a CTC network's frames with trained attention decoders: alone, or to rescore CTC's best texts."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.chunking import Chunk
from speechseq.decoding.attention import AttentionHypothesis, Ensemble, Strategy, forced, search
from speechseq.decoding.ctc import Spike
from speechseq.decoding.spelling import Speller
from speechseq.decoding.vocabulary import Vocabulary
from speechseq.decoding.words import FrameWord, to_words
from speechseq.errors import SpeechseqError
from speechseq.models.attention.runner import BoundDecoder, TrainedDecoder
from speechseq.models.ctc import CtcModel
from speechseq.models.parakeet.runner import Runner
from speechseq.models.protocol import Hypothesis
from speechseq.pipeline.punctuation import PunctuationModel
from speechseq.results import Alternative
from speechseq.settings import Settings

TASK = "attention"


class AttentionModel(CtcModel):
    """A stream's partials and commits stay CTC's, since attention needs the whole utterance."""

    honours = frozenset({"temperature", "alpha", "ctc_weight"})

    def __init__(
        self,
        name: str,
        runner: Runner,
        vocabulary: Vocabulary,
        settings: Settings,
        members: Sequence[TrainedDecoder],
        punctuation: PunctuationModel,
    ) -> None:
        super().__init__(name, runner, vocabulary, settings, punctuation=punctuation)
        if settings.ctc_weight and settings.temperature:
            raise SpeechseqError("rescoring does not sample: leave out the temperature or the CTC weight")
        self.members = members
        self._strategy = Strategy(self.beam, settings.alpha, settings.temperature, settings.seed)

    def using(self, settings: Settings) -> Self:
        return type(self)(self.name, self.runner, self.vocabulary, settings, self.members, self.punctuation)

    def decode(
        self, chunk: Chunk, encoded: Floats, nbest: int = 1, language: str | None = None
    ) -> Hypothesis:
        decoders = [member.bind(encoded) for member in self.members]
        read = self._rescored if self.settings.ctc_weight else self._searched
        words, scores = read(chunk, encoded, decoders)
        alternatives = tuple(Alternative(text, round(score, 4)) for text, score in scores.items())
        # Label smoothing leaves the decoder unsure even of a clear "yes", so CTC tells speech from noise.
        is_speech = bool(words) and super().decode(chunk, encoded).is_speech
        return Hypothesis(words, "en", alternatives[:nbest] if nbest > 1 else (), is_speech)

    def objective(self, encoded: Floats, text: str) -> float:
        if (tokens := self._tokens(text)) is None:
            return -math.inf
        given = forced(Ensemble([m.bind(encoded) for m in self.members]), tokens, self.vocabulary.blank)
        if not self.settings.ctc_weight:
            return given.score(self.settings.alpha)
        return self._joint(super().objective(encoded, text), given)

    def attention(self, chunk: Chunk) -> tuple[list[str], Floats]:
        """The tokens that are read, and the weight that the first decoder gives to each frame for each."""
        hypothesis = self.decode(chunk, encoded := self.encode(chunk))
        tokens = (hypothesis.is_speech and self._tokens(_text(hypothesis.words))) or []
        weights = self.members[0].bind(encoded).attention(tokens)
        return [self.vocabulary.pieces[token] for token in tokens], weights[:-1, :-1]

    def _searched(
        self, chunk: Chunk, encoded: Floats, decoders: list[BoundDecoder]
    ) -> tuple[list[FrameWord], dict[str, float]]:
        best, *others = search(Ensemble(decoders), self.vocabulary.blank, len(encoded), self._strategy)
        peaks = decoders[0].attention(best.tokens)[:-1, :-1].argmax(axis=1)
        frames = (chunk.first_frame + np.maximum.accumulate(peaks)).tolist()
        spikes = map(Spike, best.tokens, frames, (frame + 1 for frame in frames), best.log_probs)
        words = to_words(spikes, self.vocabulary)
        scores = {_text(words): sum(best.log_probs)}
        for candidate in others:
            scores.setdefault(self.vocabulary.text(candidate.tokens), sum(candidate.log_probs))
        return words, scores

    def _rescored(
        self, chunk: Chunk, encoded: Floats, decoders: list[BoundDecoder]
    ) -> tuple[list[FrameWord], dict[str, float]]:
        hypotheses: dict[str, list[FrameWord]] = {}
        scores: dict[str, float] = {}
        for hypothesis in self.search(chunk, encoded).hypotheses():
            if (text := _text(words := self.words_of(hypothesis))) not in scores:
                given = forced(Ensemble(decoders), hypothesis.tokens, self.vocabulary.blank)
                hypotheses[text], scores[text] = words, self._joint(hypothesis.log_prob, given)
        ranked = sorted(scores, key=scores.__getitem__, reverse=True)
        return hypotheses[ranked[0]], {text: scores[text] for text in ranked}

    def _joint(self, ctc: float, given: AttentionHypothesis) -> float:
        return self.settings.ctc_weight * ctc + (1 - self.settings.ctc_weight) * sum(given.log_probs)

    def _tokens(self, text: str) -> list[int] | None:
        words = spelt(text, self.vocabulary, heard=text)
        return None if words is None else [token for word in words for token in word]


def spelt(text: str, vocabulary: Vocabulary, heard: str) -> list[list[int]] | None:
    """The tokens of each word, or None if one has none. `heard` settles how numbers were said."""
    speller = Speller(vocabulary, heard)
    words = [speller.tokens(word) for word in text.split() if any(map(str.isalnum, word))]
    return None if None in words else list(filter(None, words))


def numbered_tokens(vocabulary: Vocabulary) -> dict[str, int]:
    """What a decoder's folder keeps of the vocabulary that it was trained with."""
    return {piece: tokens[0] for piece, tokens in vocabulary.tokens_by_piece.items()}


def _text(words: Sequence[FrameWord]) -> str:
    return " ".join(word.text for word in words)
