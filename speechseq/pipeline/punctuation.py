"""The stage that adds marks and capitals for a model that writes none."""

import logging
import threading
from dataclasses import replace
from itertools import pairwise

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.chunking import Chunk
from speechseq.audio.units import SAMPLE_RATE
from speechseq.defaults import PUNCTUATION_MODEL
from speechseq.errors import ModelError
from speechseq.models.engines import Engine
from speechseq.models.loading import load_helper
from speechseq.models.whisper.punctuation import Marked, Passage, Punctuator
from speechseq.models.whisper.runner import WhisperRunner
from speechseq.models.whisper.tokens import WhisperTokens
from speechseq.pipeline.drafts import Draft, Ending, Stage
from speechseq.progress import Progress, no_progress
from speechseq.store.cache import naming
from speechseq.text.edits import make_set
from speechseq.text.fillers import is_filler
from speechseq.text.sentences import LONGEST_PAUSE_S, is_last_word

_PASSAGE_S = 18.0
_REMEMBERED_S = 4.0  # of an open sentence, heard again before the next passage
_MARGIN_S = 0.5  # of audio around the words
_UNSETTLED_WORDS = 2  # at the end of a passage, whose marks depend on what follows
_SHORTEST_PAUSE_S, _PAUSE_VOTE, _TURN_VOTE = 0.2, 2.0, 3.0
# People pause after these to think of what comes next.
_NEVER_LAST, _DANGLING_VOTE = make_set("a an the and or but my your our their because if"), -4.0
# After a dot of their own, Whisper could not say that a sentence ends.
_UNDOTTED = {"a.m.": "am", "p.m.": "pm", "U.S.": "US"}
_log = logging.getLogger(__name__)


class PunctuationModel:
    """The small Whisper that punctuates, loaded once it is needed."""

    def __init__(self, threads: int = 1, beside: Engine | None = None) -> None:
        """It runs on the device of `beside`."""
        self._threads, self._beside, self._lock = threads, beside, threading.Lock()
        self._tried = False
        self._punctuator: Punctuator | None = None

    def load(self, progress: Progress = no_progress) -> Punctuator | None:
        """None if it cannot be had, as on a machine that was given only the recogniser."""
        with self._lock:
            if not self._tried:
                try:
                    runner = load_helper(
                        PUNCTUATION_MODEL, WhisperRunner, self._beside, self._threads, progress
                    )
                    with naming(PUNCTUATION_MODEL):
                        self._punctuator = Punctuator(runner, WhisperTokens(runner.engine.folder))
                except ModelError as error:
                    _log.warning("The text will be plain, for want of %s. --plain silences this.", error)
                self._tried = True
            return self._punctuator


class Punctuation(Stage):
    """It chooses its passages by the words and their times, so where the audio was cut cannot show."""

    def __init__(self, punctuator: Punctuator) -> None:
        self._punctuator = punctuator
        self._chunks: list[Chunk] = []
        self._held: list[Draft] = []
        self._open: list[Draft] = []  # what has been given out of a sentence that is not over

    def hear(self, chunk: Chunk) -> None:
        self._chunks.append(chunk)

    def process(self, words: list[Draft]) -> list[Draft]:
        self._held += words
        written: list[Draft] = []
        while passage := self._next_passage():
            written += self._write(*passage)
        return written

    def flush(self, ending: Ending) -> list[Draft]:
        if not self._held and ending is Ending.END:
            self._open = []
        return self._write(len(self._held), ending) if self._held else []

    def _next_passage(self) -> tuple[int, Ending] | None:
        """Its number of words, once the word after it is known."""
        duration = 0.0
        for count, (word, following) in enumerate(pairwise(self._held), 1):
            if (pause := following.start - word.end) >= LONGEST_PAUSE_S:
                return count, Ending.END
            duration += word.end - word.start + min(pause, 2 * _MARGIN_S)
            if duration >= _PASSAGE_S:
                return count, Ending.CUT
        return None

    def _write(self, count: int, ending: Ending) -> list[Draft]:
        words = self._held[:count]
        before = [word for word in self._open if word.start >= self._open[-1].start - _REMEMBERED_S]
        passage = Passage(
            self._audio_of(before + words),
            [_UNDOTTED.get(word.word, word.word) for word in words],
            # An address keeps its lower case.
            as_typed={index for index, word in enumerate(words) if word.verbatim or "." in word.word[:-1]},
            before=[word.word for word in before],
            goes_on=ending is not Ending.END,
            hidden=_disfluent(words),
            votes=[*map(_vote, words, words[1:]), 0.0],
            run=len(self._open),
        )
        marked = self._punctuator.punctuate(passage)
        if ending is Ending.CUT:
            marked = marked[: _settled(marked)]
        written = [
            replace(word, word=_restore_dots(word.word, text))
            for word, (text, _) in zip(words, marked, strict=False)
        ]
        for word in written:
            self._open = [] if is_last_word(word.word) else [*self._open, word]
        self._open = [] if ending is Ending.END else self._open
        self._held = self._held[len(written) :]
        needed_from = written[-1].start - _REMEMBERED_S - _MARGIN_S
        self._chunks = [chunk for chunk in self._chunks if chunk.end > needed_from]
        return written

    def _audio_of(self, words: list[Draft]) -> Floats:
        """With long pauses shortened."""
        spans = [[words[0].start - _MARGIN_S, words[0].end + _MARGIN_S]]
        for word in words[1:]:
            if word.start - _MARGIN_S > spans[-1][1]:
                spans.append([word.start - _MARGIN_S, 0])
            spans[-1][1] = word.end + _MARGIN_S
        return np.concatenate(
            [self._samples(round(a * SAMPLE_RATE), round(b * SAMPLE_RATE)) for a, b in spans]
        )

    def _samples(self, first: int, last: int) -> Floats:
        samples = np.zeros(last - first, np.float32)
        for chunk in self._chunks:
            offset = round(chunk.start * SAMPLE_RATE) - first
            part = chunk.samples[max(-offset, 0) : max(len(samples) - offset, 0)]
            samples[max(offset, 0) :][: len(part)] = part
        return samples


def _restore_dots(word: str, marked: str) -> str:
    return word + marked[len(_UNDOTTED[word]) :].removeprefix(".") if word in _UNDOTTED else marked


def _disfluent(words: list[Draft]) -> set[int]:
    """Whisper learnt from text without these, and stops writing marks once it has been fed some."""
    repeats = {at for at, (word, following) in enumerate(pairwise(words)) if word.word == following.word}
    return {
        at for at, word in enumerate(words) if (at in repeats or is_filler(word.word)) and not word.verbatim
    }


def _vote(word: Draft, following: Draft) -> float:
    """For a sentence end between them, in log-odds."""
    if word.word in _NEVER_LAST and word.speaker == following.speaker:
        return _DANGLING_VOTE
    pause = min(max(following.start - word.end - _SHORTEST_PAUSE_S, 0), 1)
    return _PAUSE_VOTE * pause + _TURN_VOTE * (word.speaker != following.speaker)


def _settled(marked: list[Marked]) -> int:
    """How many words to keep of a passage that was cut off: up to its last sentence end or best break."""
    candidates = range(1, max(len(marked) - _UNSETTLED_WORDS, 1) + 1)
    if ends := [count for count in candidates if is_last_word(marked[count - 1].text)]:
        return ends[-1]
    return max(candidates[len(candidates) // 2 :], key=lambda count: marked[count - 1].mark_probability)
