"""Timed words as subtitle cues. Of all the ways to break them within the limits, the cheapest is taken."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from rich.cells import cell_len, chop_cells

from speechseq.defaults import DEFAULT_CPS, DEFAULT_CUE_SECONDS, DEFAULT_LINE_COUNT, DEFAULT_LINE_WIDTH
from speechseq.errors import SpeechseqError
from speechseq.formats.breaks import find_binding_words, rate_breaks
from speechseq.formats.voices import Voice, group_by_voice
from speechseq.languages import WITHOUT_SPACES, joined, space_between
from speechseq.results import TimedText, Word
from speechseq.text.prose import ends_sentence, spread

# No cue holds a silence. It holds a hesitation inside a sentence only where a break there would be a fault.
_HESITATION_S = 1.0
_SILENCE_S = 1.5
_SHORTEST_CUE_S = 0.6

# What a fault costs. Ending a cue in mid-sentence, with no pause, costs 3.
_BOND_COST = 14.0
_LONE_WORD_COST = 10.0
_HESITATION_COST = 6.0
_LINE_BOND_COST = 3.0
_LONE_WORD_LINE_COST = 4.0

_RANGES = {
    "max_line_width": (1, 1000),
    "max_line_count": (1, 10),
    "max_cue_seconds": (0.1, 60),
    "max_cps": (1, 1000),
}


@dataclass(frozen=True)
class Layout:
    """Width and characters per second are in columns: a Chinese or Japanese character takes two."""

    max_line_width: int = DEFAULT_LINE_WIDTH
    max_line_count: int = DEFAULT_LINE_COUNT
    max_cue_seconds: float = DEFAULT_CUE_SECONDS
    max_cps: float = DEFAULT_CPS

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            if not least <= (value := getattr(self, name)) <= most:
                raise SpeechseqError(f"{name.replace('_', ' ')} must be from {least} to {most}, not {value}")

    def to_dict(self) -> dict[str, object]:
        """For an archive's record. The usual `max_cps` is left out, since older records do not have it."""
        limits = asdict(self)
        if self.max_cps == DEFAULT_CPS:
            del limits["max_cps"]
        return limits


USUAL_LAYOUT = Layout()


class Cue(NamedTuple):
    start_ms: int
    end_ms: int
    lines: list[str]
    speaker: str


def cues_of(transcript: TimedText, layout: Layout, *, shows_speakers: bool = True) -> list[Cue]:
    """In order of their starts. Only those of different channels can overlap.

    Without `shows_speakers` the lines leave the name out, for a format that has a place for it.
    """
    language = transcript.language
    binding = find_binding_words(transcript.text, language)
    cues: list[Cue] = []
    for channel in dict.fromkeys(segment.channel for segment in transcript.segments):
        segments = (segment for segment in transcript.segments if segment.channel == channel)
        spoken: list[Cue] = []
        for voice, turn in group_by_voice(segments):
            label = (voice if shows_speakers else Voice(channel)).label
            for words in _between_silences(turn, language, layout):
                spoken += _Passage(words, language, label, layout, binding).cues(voice.speaker)
        cues += _hold_for_reading(spoken, layout)
    return sorted(cues, key=lambda cue: cue.start_ms)


def _between_silences(words: list[Word], language: str, layout: Layout) -> Iterator[list[Word]]:
    passage: list[Word] = []
    for word in words:
        if passage:
            longest_gap = _HESITATION_S if ends_sentence(passage[-1].word, word.word) else _SILENCE_S
            if word.start - passage[-1].end >= longest_gap:
                yield passage
                passage = []
        if language in WITHOUT_SPACES and cell_len(word.word) > layout.max_line_width:
            parts = [part for part in chop_cells(word.word, layout.max_line_width) if part.strip()]
            passage += spread(parts, word.start, word.end, word.probability)
        else:
            passage.append(word)
    if passage:
        yield passage


def _hold_for_reading(cues: list[Cue], layout: Layout) -> Iterator[Cue]:
    """Each stays until it can have been read, but not into the next."""
    free = 0
    for index, cue in enumerate(cues):
        start, text = max(cue.start_ms, free), " ".join(cue.lines)
        reading_s = max(max(cell_len(text), len(text)) / layout.max_cps, _SHORTEST_CUE_S)
        end = min(
            max(cue.end_ms, start + math.ceil(1000 * reading_s)),
            start + round(1000 * layout.max_cue_seconds),
            *(following.start_ms for following in cues[index + 1 : index + 2]),
        )
        free = max(end, start + 1)
        yield cue._replace(start_ms=start, end_ms=free)


class _Passage:
    """Words of one voice with no silence among them. Spans of them are [start, end)."""

    def __init__(
        self, words: list[Word], language: str, label: str, layout: Layout, binding: frozenset[str]
    ) -> None:
        self._heading = []
        if label and layout.max_line_count > 1 and _is_crowded(label, words, layout):
            self._heading, label = [label.rstrip()], ""
            layout = replace(layout, max_line_count=layout.max_line_count - 1)
        self._words, self._language, self._layout = words, language, layout
        self._label, self._label_width = label, cell_len(label)
        self._spaces = [0, *(len(space_between(a.word, b.word, language)) for a, b in pairwise(words))]
        widths = (cell_len(word.word) + space for word, space in zip(words, self._spaces, strict=True))
        self._columns = [0, *accumulate(widths)]
        self._breaks = rate_breaks(words, binding)
        self._line_break_costs = [_LINE_BOND_COST * bond - 0.3 * quality for quality, bond in self._breaks]

    def cues(self, speaker: str) -> list[Cue]:
        best = [(0.0, 0)] + [(math.inf, 0)] * len(self._words)
        for start in range(len(self._words)):
            for end, cost in self._choices(start):
                best[end] = min(best[end], (best[start][0] + cost, start))
        cues, end = [], len(self._words)
        while end:
            start = best[end][1]
            times = round(1000 * self._words[start].start), round(1000 * self._words[end - 1].end)
            cues.append(Cue(*times, self._heading + self._lines(start, end), speaker))
            end = start
        return cues[::-1]

    def _width(self, start: int, end: int, is_first_line: bool) -> int:
        words = self._columns[end] - self._columns[start] - self._spaces[start]
        return words + is_first_line * self._label_width

    def _choices(self, start: int) -> Iterator[tuple[int, float]]:
        """Where a cue from `start` can end, and at what cost. A single word always can."""
        words, layout = self._words, self._layout
        yield start + 1, _LONE_WORD_COST + self._cost(start, start + 1)
        line_start, lines, passed_over = start, 1, 0.0
        for end in range(start + 2, len(words) + 1):
            if self._width(line_start, end, lines == 1) > layout.max_line_width:
                line_start, lines = end - 1, lines + 1
            seconds = words[end - 1].end - words[start].start
            if lines > layout.max_line_count or seconds > layout.max_cue_seconds:
                return
            passed_over += 1.5 * self._breaks[end - 1].quality ** 4
            passed_over += _HESITATION_COST * (words[end - 1].start - words[end - 2].end >= _HESITATION_S)
            wrapping = self._cost_of_last_line(start, line_start, end) if lines > 1 else 0.0
            yield end, passed_over + wrapping + self._cost(start, end)

    def _cost(self, start: int, end: int) -> float:
        """Of a cue's end and its size. Cues of even length are easier to read, and a flash is hardest."""
        words, layout = self._words, self._layout
        quality, bond = self._breaks[end]
        width = self._width(start, end, True)
        unevenness = (width / (layout.max_line_width * layout.max_line_count)) ** 2
        flash = max(1 - (words[end - 1].end - words[start].start), 0)
        until = words[end].start if end < len(words) else words[-1].end + _HESITATION_S
        hurry = max(1 - (until - words[start].start) * layout.max_cps / max(width, 1), 0)
        return 1 + 3 * (1 - quality) + _BOND_COST * bond + unevenness + 2 * flash + 2 * hurry

    def _cost_of_last_line(self, start: int, latest: int, end: int) -> float:
        """At the best place for it to begin, up to `latest`. Wrapping every possible cue would be slow."""
        earliest = bisect_left(self._columns, self._columns[end] - self._layout.max_line_width - 1, start)
        earliest += self._width(earliest, end, False) > self._layout.max_line_width
        costs = self._line_break_costs[max(earliest, start + 2) : min(latest, end - 2) + 1]
        return max(min(costs, default=_LONE_WORD_LINE_COST), 0.0)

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
                cost += (width / limit) ** 2 + self._line_break_costs[last]
                choices.append((count + 1, cost + _LONE_WORD_LINE_COST * (last == first + 1), (last, *ends)))
            return min(choices)

        for first in reversed(range(start, end)):  # from the back, so that the recursion stays shallow
            wrap(first)
        lines = [
            joined((word.word for word in self._words[first:last]), self._language)
            for first, last in pairwise((start, *wrap(start)[2]))
        ]
        return [self._label + lines[0], *lines[1:]]


def _is_crowded(label: str, words: list[Word], layout: Layout) -> bool:
    """Whether a word that fits a line would not fit beside the label, which then gets its own."""
    room = layout.max_line_width - cell_len(label)
    return any(room < cell_len(word.word) <= layout.max_line_width for word in words)
