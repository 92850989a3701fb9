"""The stage that adds marks and capitals for a model that writes none."""

import logging
import threading
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.chunking import Chunk
from speechseq.audio.units import FRAME, SAMPLE_RATE
from speechseq.defaults import PUNCTUATION_MODEL
from speechseq.errors import ModelError
from speechseq.models.engines import OnnxEngine
from speechseq.models.families import STORE
from speechseq.models.whisper.family import WHISPER
from speechseq.models.whisper.punctuation import SENTENCE_ENDS, Passage, Punctuator
from speechseq.models.whisper.runner import WhisperRunner
from speechseq.models.whisper.tokens import WhisperTokens
from speechseq.pipeline.drafts import Draft, Stage
from speechseq.progress import Progress, no_progress
from speechseq.store.cache import naming

_REMEMBERED_SECONDS = 4
_FOLLOWING_SPEECH_FRAMES = 4  # that are as loud as the chunk's speech
_log = logging.getLogger(__name__)


class PunctuationModel:
    """The small Whisper that punctuates, loaded once it is needed."""

    def __init__(self, threads: int = 1) -> None:
        self._threads, self._lock = threads, threading.Lock()
        self._tried = False
        self._punctuator: Punctuator | None = None

    def load(self, progress: Progress = no_progress) -> Punctuator | None:
        """None if it cannot be had, as on a machine that was given only the recogniser."""
        with self._lock:
            if not self._tried:
                try:
                    with naming(PUNCTUATION_MODEL):
                        folder = STORE.converted(PUNCTUATION_MODEL, "int8", progress)
                        runner = WhisperRunner(OnnxEngine(WHISPER, folder, self._threads, spin=False))
                        self._punctuator = Punctuator(runner, WhisperTokens(folder.path))
                except ModelError as error:
                    _log.warning("The text will be plain, for want of %s. --plain silences this.", error)
                self._tried = True
            return self._punctuator


class _OpenSentence(NamedTuple):
    samples: Floats
    words: list[str]


class Punctuation(Stage):
    def __init__(self, punctuator: Punctuator) -> None:
        self._punctuator = punctuator
        self._open: _OpenSentence | None = None

    def hear(self, chunk: Chunk) -> None:
        self._chunk = chunk

    def process(self, words: list[Draft]) -> list[Draft]:
        """A chunk may be cut inside a sentence, so Whisper hears a little of what lies on either side."""
        chunk, as_typed = self._chunk, {index for index, word in enumerate(words) if word.verbatim}
        before, goes_on = self._open or _OpenSentence(chunk.samples[:0], []), _goes_on(chunk)
        samples = np.concatenate(
            [before.samples, chunk.samples, chunk.following[: goes_on * len(chunk.following)]]
        )
        texts = self._punctuator.punctuate(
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
    return bool(np.count_nonzero(loudness(chunk.following) > speech) >= _FOLLOWING_SPEECH_FRAMES)
