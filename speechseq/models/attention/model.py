"""Trained attention decoders over a CTC model's outputs: alone, or to rescore CTC's best texts."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.chunking import Chunk
from speechseq.audio.units import seconds
from speechseq.decoding.attention import AttentionHypothesis, Ensemble, Strategy, forced, search
from speechseq.decoding.ctc import Spike, TokenHypothesis
from speechseq.decoding.spelling import Speller
from speechseq.decoding.vocabulary import Vocabulary
from speechseq.decoding.words import FrameWord, join_words
from speechseq.defaults import DEFAULT_ALPHA, DEFAULT_BEAM
from speechseq.errors import ModelError, SpeechseqError
from speechseq.models.attention.folder import MANIFEST
from speechseq.models.attention.runner import BoundDecoder, TrainedDecoder
from speechseq.models.inspection import AttentionMap
from speechseq.models.protocol import AnyModel, FrameModel, Hypothesis, Model, StreamingDecoder, Tag
from speechseq.results import Alternative
from speechseq.settings import Settings

TASK = "attention"


class AttentionModel(Model[Floats]):
    """A stream's partials and commits stay CTC's, since attention needs the whole utterance."""

    default_beam = DEFAULT_BEAM
    honours = frozenset({"temperature", "alpha", "ctc_weight"})
    punctuates = False
    languages = ("en",)

    def __init__(
        self, name: str, base: FrameModel, members: Sequence[TrainedDecoder], settings: Settings
    ) -> None:
        self._base, self.members, self.vocabulary = base, members, base.vocabulary
        self.chunking, self.pool = base.chunking, base.pool
        self.streams, self.verifies_phrases = base.streams, base.verifies_phrases
        super().__init__(name, base.engines, settings)

    def _configure(self, settings: Settings) -> None:
        super()._configure(settings)
        if settings.ctc_weight and settings.temperature:
            raise SpeechseqError("rescoring does not sample: leave out the temperature or the CTC weight")
        self._base = self._base.using(_for_ctc(settings))
        self._strategy = Strategy(self.beam, settings.alpha, settings.temperature, settings.seed)

    def ctc(self, doing: str) -> FrameModel:
        return self._base

    def streaming_decoder(self, start: int) -> StreamingDecoder:
        return self._base.streaming_decoder(start)

    def size_in_bytes(self) -> int:
        files = (file for member in self.members for file in member.folder.path.iterdir())
        return super().size_in_bytes() + sum(file.stat().st_size for file in files)

    def encode(self, chunk: Chunk) -> Floats:
        return self._base.encode(chunk)

    def encode_all(self, jobs: Iterable[tuple[Tag, Chunk | None]]) -> Iterator[tuple[Tag, Floats | None]]:
        return self._base.encode_all(jobs)

    def decode(
        self, chunk: Chunk, encoded: Floats, nbest: int = 1, language: str | None = None
    ) -> Hypothesis:
        decoders = [member.bind(encoded) for member in self.members]
        read = self._rescored if self.settings.ctc_weight else self._searched
        words, scores = read(chunk, encoded, decoders)
        alternatives = tuple(Alternative(text, round(score, 4)) for text, score in scores.items())
        # Label smoothing leaves the decoder unsure even of a clear "yes", so CTC tells speech from noise.
        is_speech = bool(words) and self._base.decode(chunk, encoded).is_speech
        return Hypothesis(words, "en", alternatives[:nbest] if nbest > 1 else (), is_speech)

    def objective(self, encoded: Floats, text: str) -> float:
        if (tokens := self._tokens(text)) is None:
            return -math.inf
        given = forced(Ensemble([m.bind(encoded) for m in self.members]), tokens, self.vocabulary.blank)
        if not self.settings.ctc_weight:
            return given.score(self.settings.alpha)
        return self._joint(self._base.objective(encoded, text), given)

    def attention_map(self, chunk: Chunk, text: str | None = None) -> AttentionMap | None:
        """Of the first decoder, over the tokens that it writes before any formatting."""
        hypothesis = self.decode(chunk, encoded := self.encode(chunk))
        if not (hypothesis.is_speech and (tokens := self._tokens(join_words(hypothesis.words)))):
            return None
        weights, first = (
            self.members[0].bind(encoded).attention(tokens)[:-1, :-1],
            self._base.first_frame_of(chunk),
        )
        span = seconds(first), seconds(first + weights.shape[1] / self._base.steps_per_frame)
        return AttentionMap([self.vocabulary.pieces[token] for token in tokens], weights, *span)

    def _searched(
        self, chunk: Chunk, encoded: Floats, decoders: list[BoundDecoder]
    ) -> tuple[list[FrameWord], dict[str, float]]:
        best, *others = search(Ensemble(decoders), self.vocabulary.blank, len(encoded), self._strategy)
        peaks = decoders[0].attention(best.tokens)[:-1, :-1].argmax(axis=1)
        frames = (
            self._base.first_frame_of(chunk) * self._base.steps_per_frame + np.maximum.accumulate(peaks)
        ).tolist()
        spikes = map(Spike, best.tokens, frames, (frame + 1 for frame in frames), best.log_probs)
        words = self._base.words_of(TokenHypothesis(tuple(spikes), sum(best.log_probs)))
        scores = {join_words(words): sum(best.log_probs)}
        for candidate in others:
            scores.setdefault(self.vocabulary.text(candidate.tokens), sum(candidate.log_probs))
        return words, scores

    def _rescored(
        self, chunk: Chunk, encoded: Floats, decoders: list[BoundDecoder]
    ) -> tuple[list[FrameWord], dict[str, float]]:
        hypotheses: dict[str, list[FrameWord]] = {}
        scores: dict[str, float] = {}
        for hypothesis in self._base.search(self._base.first_frame_of(chunk), encoded).hypotheses():
            if (text := join_words(words := self._base.words_of(hypothesis))) not in scores:
                given = forced(Ensemble(decoders), hypothesis.tokens, self.vocabulary.blank)
                hypotheses[text], scores[text] = words, self._joint(hypothesis.log_prob, given)
        ranked = sorted(scores, key=scores.__getitem__, reverse=True)
        return hypotheses[ranked[0]], {text: scores[text] for text in ranked}

    def _joint(self, ctc: float, given: AttentionHypothesis) -> float:
        return self.settings.ctc_weight * ctc + (1 - self.settings.ctc_weight) * sum(given.log_probs)

    def _tokens(self, text: str) -> list[int] | None:
        words = spelt(text, self.vocabulary, heard=text)
        return None if words is None else [token for word in words for token in word]


def is_trained_decoder(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def load_attention_model(
    names: Sequence[str], settings: Settings, load_base: Callable[[str, Settings], AnyModel]
) -> AttentionModel:
    """The decoders of an ensemble share one pass of the frozen network."""
    AttentionModel.check(names[0], settings)
    members = [TrainedDecoder(Path(name), TASK) for name in names]
    base_name = str(members[0].settings.get("model"))
    try:
        base = load_base(base_name, _for_ctc(settings)).ctc("carry an attention decoder")
    except ModelError as error:
        raise ModelError(f"{names[0]} needs the recogniser that it was trained on: {error}") from error
    tokens = numbered_tokens(base.vocabulary)
    for name, member in zip(names, members, strict=True):
        if member.settings.get("model") != base_name or member.tokenizer.get_vocab() != tokens:
            raise ModelError(f"{name} was trained on another recogniser than {base_name}")
    return AttentionModel(names[0], base, members, settings)


def _for_ctc(settings: Settings) -> Settings:
    return replace(settings, temperature=0.0, alpha=DEFAULT_ALPHA, ctc_weight=0.0)


def spelt(text: str, vocabulary: Vocabulary, heard: str) -> list[list[int]] | None:
    """The tokens of each word, or None if one has none. `heard` settles how numbers were said."""
    speller = Speller(vocabulary, heard)
    words = [speller.tokens(word) for word in text.split() if any(map(str.isalnum, word))]
    return None if None in words else list(filter(None, words))


def numbered_tokens(vocabulary: Vocabulary) -> dict[str, int]:
    """What a decoder's folder keeps of the vocabulary that it was trained with."""
    return {piece: tokens[0] for piece, tokens in vocabulary.tokens_by_piece.items()}
