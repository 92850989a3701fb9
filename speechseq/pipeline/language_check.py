"""Notices that an English model is being given another language, in which it would invent English words."""

import logging
import math
from collections import Counter
from collections.abc import Sequence
from itertools import chain, groupby, pairwise
from operator import mul
from statistics import fmean
from typing import NamedTuple

from speechseq.arrays import Floats
from speechseq.audio.chunking import Chunk
from speechseq.audio.units import FRAME
from speechseq.decoding.words import FrameWord
from speechseq.defaults import TRANSDUCER_MODEL, WHISPER_MODEL
from speechseq.languages import NAMES, UNDETERMINED, best_model_for
from speechseq.pipeline.stages import Pipeline

# A logistic regression, from `export/language_check.py`: the weights of `extract_features`.
_WEIGHTS = (-9.87, -7.27, 2.8, -0.83, 2.52)
_FEWEST_LETTERS, _MOST_LETTERS = 10, 80  # fewer tell nothing, and more make it no surer
_UNSURE_PROBABILITY = 0.75  # the mean of the words, under which the identifier is worth its time
# By the model that the language needs. Accents are mostly taken for one of Whisper's.
DOUBTFUL_LOG_ODDS = {TRANSDUCER_MODEL: 1.0, WHISPER_MODEL: 1.5}
# The most that the identifier could say against English, and the most clearings that can outweigh it.
_WORST_SHARES, _MOST_CLEARINGS = {"en": 0.0, UNDETERMINED: 1.0}, 30
# Phrases with this many words in a row, this likely on average, are English.
_SURE_WORDS, _SURE_PROBABILITY = 4, 0.85
_PAUSE_FRAMES = 5  # between phrases
_AFTER_WORD_FRAMES, _BEFORE_WORD_FRAMES = 3, 2  # a word's sound outlasts its tokens
_log = logging.getLogger(__name__)


class Stretch(NamedTuple):
    """A part of a chunk between pauses, in all of which the English model is sure, or in none."""

    chunk: Chunk
    frames: range
    words: list[FrameWord]
    is_sure: bool = False

    @property
    def is_short(self) -> bool:
        return _count_letters(self.words) < _FEWEST_LETTERS


class Guess(NamedTuple):
    log_odds: float  # that it is not English
    others: dict[str, float]  # the probability of each other language, if it is not

    @property
    def language(self) -> str:
        return max(self.others, key=self.others.__getitem__)


class LanguageCheck:
    """Of one recording or stream."""

    def __init__(self, pipeline: Pipeline, may_download: bool = True) -> None:
        self._models, self._may_download = pipeline.languages, may_download
        self.is_needed = pipeline.model.languages == ("en",) and not pipeline.settings.language
        self.evidence = 0.0  # the log-odds of another language, since English was last heard
        self._votes, self._cleared = Counter[str](), 0
        self.finding: str | None = None  # the rest of a sentence whose subject is the recording

    def hear(self, chunk: Chunk, words: list[FrameWord]) -> None:
        """Where no other model can take over, so that there is only the `finding`."""
        for stretch in split_into_stretches(chunk, words) if self.is_needed and not self.finding else ():
            if (stretch.is_sure or not stretch.is_short) and (not self.judge(stretch) or self.evidence <= 0):
                self.clear()
            self.note_doubt()

    def judge(self, stretch: Stretch, is_suspect: bool = False) -> Guess | None:
        """None if its words show that it is English, as they mostly do at no cost."""
        if stretch.is_sure or not (is_suspect or _average_probability(stretch.words) < _UNSURE_PROBABILITY):
            return None
        if not is_suspect and self._is_beyond_doubt(stretch.words):
            self._cleared += 1
            return None
        if not (shares := self._models.identify(samples_of(stretch), self._may_download)):
            return None
        # Whoever was in doubt before and spoke English has an accent, or is in noise.
        log_odds = _weigh(stretch.words, shares) - math.log1p(self._cleared)
        guess = Guess(log_odds, _share_out_others(shares))
        self.evidence += log_odds
        self._votes[guess.language] += len(stretch.frames)
        return guess

    def clear(self, was_english: bool = True) -> None:
        """What has been judged is settled."""
        self._cleared += was_english and bool(self._votes)
        self.evidence, self._votes = 0.0, Counter()

    def note_doubt(self) -> None:
        """What has been judged is written as English, though it may not be."""
        if self.finding or not self._votes:
            return
        [(code, _)] = self._votes.most_common(1)
        if self.evidence >= DOUBTFUL_LOG_ODDS[best_model_for(code)]:
            self.finding = (
                f"sounds like {NAMES[code].title()}, and this model writes only English; "
                f"use --language {code}, or name the language that it is"
            )

    def _is_beyond_doubt(self, words: Sequence[FrameWord]) -> bool:
        """Whether the speech has so often proved English that no answer could make these words doubtful."""
        if self._votes or not self._cleared:
            return False
        worst = _weigh(words, _WORST_SHARES) - math.log1p(min(self._cleared, _MOST_CLEARINGS))
        return worst < min(DOUBTFUL_LOG_ODDS.values())


class LiveLanguageCheck:
    """Of one stream, which cannot wait for another model. It warns once."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._check = LanguageCheck(pipeline, may_download=False)
        self._has_commands = pipeline.commands is not None  # which must not wait for the identifier

    def hear(self, chunk: Chunk, words: list[FrameWord]) -> None:
        if not (self._check.finding or self._has_commands):
            self._check.hear(chunk, words)
            if self._check.finding:
                _log.warning("The speech %s.", self._check.finding)


def split_into_stretches(chunk: Chunk, words: list[FrameWord]) -> list[Stretch]:
    """They cover the chunk. Pauses go to the unsure ones, since speech may have been skipped there."""
    cuts = [at for at, (a, b) in enumerate(pairwise(words), 1) if b.start - a.end >= _PAUSE_FRAMES]
    phrases = [words[start:end] for start, end in pairwise([0, *cuts, len(words)]) if end > start]
    runs = [[*chain(*run)] for _, run in groupby(phrases, _is_likely)]
    parts = [(is_sure, [*chain(*run)]) for is_sure, run in groupby(runs, _is_sure)] or [(False, [])]
    edges = [
        before[-1].end + _AFTER_WORD_FRAMES if is_sure else after[0].start - _BEFORE_WORD_FRAMES
        for (is_sure, before), (_, after) in pairwise(parts)
    ]
    first, last = chunk.frames.start, chunk.frames.stop
    spans = pairwise(min(max(edge, first), last) for edge in (first, *edges, last))
    return [Stretch(chunk, range(*span), own, sure) for span, (sure, own) in zip(spans, parts, strict=True)]


def samples_of(stretch: Stretch) -> Floats:
    first = stretch.chunk.frames.start
    return stretch.chunk.samples[
        (stretch.frames.start - first) * FRAME : (stretch.frames.stop - first) * FRAME
    ]


def extract_features(words: Sequence[FrameWord], shares: dict[str, float]) -> tuple[float, ...]:
    """`shares` are the identifier's. Noise spreads them over many languages, and a real one does not."""
    return (
        1,
        _average_probability(words),
        math.log(min(_count_letters(words), _MOST_LETTERS)),
        math.log(shares["en"] + 1e-4),
        max(_share_out_others(shares).values()),
    )


def _weigh(words: Sequence[FrameWord], shares: dict[str, float]) -> float:
    return float(sum(map(mul, _WEIGHTS, extract_features(words, shares))))


def _share_out_others(shares: dict[str, float]) -> dict[str, float]:
    total = sum(share for code, share in shares.items() if code != "en")
    return {code: share / total for code, share in shares.items() if code != "en"}


def _average_probability(words: Sequence[FrameWord]) -> float:
    return fmean(word.probability for word in words)


def _count_letters(words: Sequence[FrameWord]) -> int:
    return sum(len(word.text) for word in words)


def _is_likely(words: Sequence[FrameWord]) -> bool:
    return _average_probability(words) >= _SURE_PROBABILITY


def _is_sure(words: Sequence[FrameWord]) -> bool:
    return len(words) >= _SURE_WORDS and _is_likely(words)
