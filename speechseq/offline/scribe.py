"""Writes down the readings of one recording or stream, in order."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.units import FRAME, SAMPLE_RATE
from speechseq.offline.ctc_reader import CtcReader
from speechseq.offline.pieces import Piece
from speechseq.offline.reader import AnyReader, Reading
from speechseq.offline.timing import segment_of, timed
from speechseq.results import Segment, Word
from speechseq.search.words import FrameWord
from speechseq.text.numbers import with_digits
from speechseq.text.plain import plain_words
from speechseq.text.punctuation import SENTENCE_ENDS, Passage, Punctuator

_REMEMBERED_SECONDS = 4
_FOLLOWING_SPEECH = 4  # frames that are as loud as the piece's speech


class _OpenSentence(NamedTuple):
    samples: Floats
    words: list[str]


class Scribe:
    def __init__(self, reader: AnyReader) -> None:
        self.reader = reader
        self.language: str | None = None  # of the last speech
        self._open: _OpenSentence | None = None

    def as_heard(self, words: list[FrameWord]) -> list[FrameWord]:
        """Without the marks and capitals that a model writes by itself."""
        return plain_words(words) if self.reader.punctuates else words

    def segment(self, piece: Piece, reading: Reading) -> Segment:
        """The reading must hold words."""
        self.language = reading.language
        is_plain = self.reader.settings.plain
        words = timed(self.as_heard(reading.words) if is_plain else reading.words, piece.start, piece.end)
        if isinstance(self.reader, CtcReader) and not is_plain:
            as_typed = {index for index, word in enumerate(reading.words) if word.as_typed}
            if punctuator := self.reader.punctuation.load():
                words = with_digits(self._punctuated(punctuator, piece, words, as_typed), as_typed)
        return replace(segment_of(words), alternatives=reading.alternatives)

    def _punctuated(
        self, punctuator: Punctuator, piece: Piece, words: tuple[Word, ...], as_typed: set[int]
    ) -> list[Word]:
        """A piece may be cut inside a sentence, so Whisper hears a little of what lies on either side."""
        before, goes_on = self._open or _OpenSentence(piece.samples[:0], []), _goes_on(piece)
        samples = np.concatenate(
            [before.samples, piece.samples, piece.following[: goes_on * len(piece.following)]]
        )
        texts = punctuator.punctuate(
            Passage(samples, [word.word for word in words], as_typed, before.words, goes_on)
        )
        written = [replace(word, word=text) for word, text in zip(words, texts, strict=True)]
        self._open = None
        if not texts[-1].endswith(SENTENCE_ENDS):
            tail = [word for word in written if word.start >= written[-1].start - _REMEMBERED_SECONDS]
            since = round(max(tail[0].start - piece.start - 0.08, 0) * SAMPLE_RATE)
            self._open = _OpenSentence(piece.samples[since:], [word.word for word in tail])
        return written


def _goes_on(piece: Piece) -> bool:
    def loudness(samples: Floats) -> Floats:
        energy: Floats = np.diff(samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)).var(axis=1)
        return energy

    speech = np.percentile(np.append(loudness(piece.samples), 0), 60)
    return bool(np.count_nonzero(loudness(piece.following) > speech) >= _FOLLOWING_SPEECH)
