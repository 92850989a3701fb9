"""Timed words as subtitle cues. Of all the ways to break them within the limits, the cheapest is taken."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from rich.cells import cell_len, chop_cells

from speechseq.defaults import DEFAULT_CUE_SECONDS, DEFAULT_LINE_COUNT, DEFAULT_LINE_WIDTH
from speechseq.errors import SpeechseqError
from speechseq.languages import WITHOUT_SPACES, joined, space_between
from speechseq.results import Segment, TimedText, Word
from speechseq.text.prose import ends_clause, ends_sentence, label_of, spread, words_of

# In seconds. No cue holds a silence, and a cue too short to read stays a little after its words.
_SILENCE = 1.0
_SHORTEST_CUE = 0.6
# The gap between the words of fluent speech, which end with their last token.
_USUAL_GAP = 0.25


@dataclass(frozen=True)
class Layout:
    """Width is in columns: a Chinese or Japanese character takes two."""

    max_line_width: int = DEFAULT_LINE_WIDTH
    max_line_count: int = DEFAULT_LINE_COUNT
    max_cue_seconds: float = DEFAULT_CUE_SECONDS

    def __post_init__(self) -> None:
        ranges = {"max_line_width": (1, 1000), "max_line_count": (1, 10), "max_cue_seconds": (0.1, 60)}
        for name, (least, most) in ranges.items():
            if not least <= (value := getattr(self, name)) <= most:
                raise SpeechseqError(f"{name.replace('_', ' ')} must be from {least} to {most}, not {value}")


USUAL_LAYOUT = Layout()


class Cue(NamedTuple):
    start_ms: int
    end_ms: int
    lines: list[str]


def cues_of(transcript: TimedText, layout: Layout) -> list[Cue]:
    """In order of their starts. Only those of different channels can overlap."""
    cues: list[Cue] = []
    for channel in dict.fromkeys(segment.channel for segment in transcript.segments):
        segments = [segment for segment in transcript.segments if segment.channel == channel]
        passages = (
            _Passage(words, transcript.language, label_of(channel), layout)
            for words in _between_silences(segments, transcript.language, layout)
        )
        cues += _one_after_another([cue for passage in passages for cue in passage.cues()], layout)
    return sorted(cues, key=lambda cue: cue.start_ms)


def _between_silences(segments: list[Segment], language: str, layout: Layout) -> Iterator[list[Word]]:
    passage: list[Word] = []
    for word in (word for segment in segments for word in words_of(segment)):
        if passage and word.start - passage[-1].end >= _SILENCE:
            yield passage
            passage = []
        if language in WITHOUT_SPACES and cell_len(word.word) > layout.max_line_width:
            parts = [part for part in chop_cells(word.word, layout.max_line_width) if part.strip()]
            passage += spread(parts, word.start, word.end, word.probability)
        else:
            passage.append(word)
    if passage:
        yield passage


def _one_after_another(cues: list[Cue], layout: Layout) -> Iterator[Cue]:
    shortest, longest, free = round(1000 * _SHORTEST_CUE), round(1000 * layout.max_cue_seconds), 0
    for index, (start, end, lines) in enumerate(cues):
        start = max(start, free)
        end = min(
            max(end, start + shortest), start + longest, *(c.start_ms for c in cues[index + 1 : index + 2])
        )
        free = max(end, start + 1)
        yield Cue(start, free, lines)


class _Passage:
    """Words with no silence among them. Spans of them are [start, end)."""

    def __init__(self, words: list[Word], language: str, label: str, layout: Layout) -> None:
        self._words, self._language, self._label, self._layout = words, language, label, layout
        self._spaces = [0, *(len(space_between(a.word, b.word, language)) for a, b in pairwise(words))]
        widths = (cell_len(word.word) + space for word, space in zip(words, self._spaces, strict=True))
        self._columns = [0, *accumulate(widths)]
        # How good a place to break there is before each word, from 0 to 1.
        self._breaks = [1.0, *(_break_between(*pair) for pair in pairwise(words)), 1.0]

    def cues(self) -> list[Cue]:
        best = [(0.0, 0)] + [(math.inf, 0)] * len(self._words)
        for start in range(len(self._words)):
            for end, cost in self._choices(start):
                best[end] = min(best[end], (best[start][0] + cost, start))
        cues, end = [], len(self._words)
        while end:
            start = best[end][1]
            times = round(1000 * self._words[start].start), round(1000 * self._words[end - 1].end)
            cues.append(Cue(*times, self._lines(start, end)))
            end = start
        return cues[::-1]

    def _width(self, start: int, end: int, is_first_line: bool) -> int:
        return (
            self._columns[end] - self._columns[start] - self._spaces[start] + is_first_line * len(self._label)
        )

    def _choices(self, start: int) -> Iterator[tuple[int, float]]:
        """Where a cue from `start` can end, and at what cost. A single word always can."""
        width, count = self._layout.max_line_width, self._layout.max_line_count
        line_start, lines, passed_over = start, 1, 0.0
        for end in range(start + 1, len(self._words) + 1):
            seconds = self._words[end - 1].end - self._words[start].start
            if end > start + 1:
                if self._width(line_start, end, lines == 1) > width:
                    line_start, lines = end - 1, lines + 1
                if lines > count or seconds > self._layout.max_cue_seconds:
                    return
                passed_over += 1.5 * self._breaks[end - 1] ** 4
            # Cues of even length are easier to read, and a flash is hardest.
            unevenness = (self._width(start, end, True) / (width * count)) ** 2
            yield end, 1 + 3 * (1 - self._breaks[end]) + passed_over + unevenness + 2 * max(1 - seconds, 0)

    def _lines(self, start: int, end: int) -> list[str]:
        """As few as hold the words, of even length, broken at a mark where one is near."""
        limit = self._layout.max_line_width

        @cache
        def wrap(first: int) -> tuple[int, float, tuple[int, ...]]:
            if first == end:
                return 0, 0.0, ()
            choices: list[tuple[int, float, tuple[int, ...]]] = []
            for last in range(first + 1, end + 1):
                if (width := self._width(first, last, first == start)) > limit and choices:
                    break
                count, cost, ends = wrap(last)
                choices.append(
                    (count + 1, cost + (width / limit) ** 2 - 0.3 * self._breaks[last], (last, *ends))
                )
            return min(choices)

        for first in reversed(range(start, end)):  # from the back, so that the recursion stays shallow
            wrap(first)
        lines = [
            joined((word.word for word in self._words[first:last]), self._language)
            for first, last in pairwise((start, *wrap(start)[2]))
        ]
        return [self._label + lines[0], *lines[1:]]


def _break_between(first: Word, second: Word) -> float:
    if ends_sentence(first.word):
        return 1.0
    pause = min(max(second.start - first.end - _USUAL_GAP, 0) / 0.5, 1)
    return 0.6 + 0.3 * pause if ends_clause(first.word) else 0.8 * pause
