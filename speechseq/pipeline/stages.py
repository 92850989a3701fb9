"""Writes down the readings of one recording or stream, in order."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.chunking import Chunk
from speechseq.audio.units import FRAME, SAMPLE_RATE
from speechseq.decoding.marks import plain_words
from speechseq.decoding.words import FrameWord
from speechseq.models.ctc import CtcModel
from speechseq.models.protocol import AnyModel, Hypothesis
from speechseq.models.whisper.punctuation import SENTENCE_ENDS, Passage, Punctuator
from speechseq.pipeline.timing import segment_of, timed
from speechseq.results import Segment, Word
from speechseq.text.numbers import with_digits

_REMEMBERED_SECONDS = 4
_FOLLOWING_SPEECH = 4  # frames that are as loud as the chunk's speech


class _OpenSentence(NamedTuple):
    samples: Floats
    words: list[str]


class Scribe:
    def __init__(self, model: AnyModel) -> None:
        self.model = model
        self.language: str | None = None  # of the last speech
        self._open: _OpenSentence | None = None

    def as_heard(self, words: list[FrameWord]) -> list[FrameWord]:
        """Without the marks and capitals that a model writes by itself."""
        return plain_words(words) if self.model.punctuates else words

    def segment(self, chunk: Chunk, hypothesis: Hypothesis) -> Segment:
        """The reading must hold words."""
        self.language = hypothesis.language
        is_plain = self.model.settings.plain
        words = timed(
            self.as_heard(hypothesis.words) if is_plain else hypothesis.words, chunk.start, chunk.end
        )
        if isinstance(self.model, CtcModel) and not is_plain:
            as_typed = {index for index, word in enumerate(hypothesis.words) if word.as_typed}
            if punctuator := self.model.punctuation.load():
                words = with_digits(self._punctuated(punctuator, chunk, words, as_typed), as_typed)
        return replace(segment_of(words), alternatives=hypothesis.alternatives)

    def _punctuated(
        self, punctuator: Punctuator, chunk: Chunk, words: tuple[Word, ...], as_typed: set[int]
    ) -> list[Word]:
        """A chunk may be cut inside a sentence, so Whisper hears a little of what lies on either side."""
        before, goes_on = self._open or _OpenSentence(chunk.samples[:0], []), _goes_on(chunk)
        samples = np.concatenate(
            [before.samples, chunk.samples, chunk.following[: goes_on * len(chunk.following)]]
        )
        texts = punctuator.punctuate(
            Passage(samples, [word.word for word in words], as_typed, before.words, goes_on)
        )
        written = [replace(word, word=text) for word, text in zip(words, texts, strict=True)]
        self._open = None
        if not texts[-1].endswith(SENTENCE_ENDS):
            tail = [word for word in written if word.start >= written[-1].start - _REMEMBERED_SECONDS]
            since = round(max(tail[0].start - chunk.start - 0.08, 0) * SAMPLE_RATE)
            self._open = _OpenSentence(chunk.samples[since:], [word.word for word in tail])
        return written


def _goes_on(chunk: Chunk) -> bool:
    def loudness(samples: Floats) -> Floats:
        energy: Floats = np.diff(samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)).var(axis=1)
        return energy

    speech = np.percentile(np.append(loudness(chunk.samples), 0), 60)
    return bool(np.count_nonzero(loudness(chunk.following) > speech) >= _FOLLOWING_SPEECH)
