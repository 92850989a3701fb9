"""Whose words they are: a channel, a speaker, both or neither."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from rich.cells import cell_len

from speechseq.languages import spaced
from speechseq.results import Segment, Word
from speechseq.text.prose import on_one_line, words_of


class Voice(NamedTuple):
    channel: int | None = None
    speaker: str = ""

    @classmethod
    def of(cls, segment: Segment) -> "Voice":
        return cls(segment.channel, on_one_line(segment.speaker or ""))

    @property
    def label(self) -> str:
        """As it stands before the text, with its space."""
        names = ", ".join(filter(None, (f"Channel {self.channel}" if self.channel else "", self.speaker)))
        return names and f"[{names}] "


def split_at_turns(segments: Iterable[Segment]) -> Iterator[Segment]:
    """Each with one speaker. Where the words agree on theirs, the segment's own counts."""
    for segment in segments:
        speakers = {word.speaker for word in segment.words} - {None}
        if len(speakers) < 2:
            yield replace(segment, speaker=segment.speaker or next(iter(speakers), None))
            continue
        for speaker, group in groupby(segment.words, lambda word: word.speaker):
            words = tuple(group)
            text = spaced(word.word for word in words)
            yield Segment(words[0].start, words[-1].end, text, words, (), segment.channel, speaker)


def group_by_voice(segments: Iterable[Segment]) -> Iterator[tuple[Voice, list[Word]]]:
    """The words of each turn, however they were divided into segments.

    Invisible ones are left out: any number of them would fit a line.
    """
    for voice, group in groupby(split_at_turns(segments), Voice.of):
        if words := [word for segment in group for word in words_of(segment) if cell_len(word.word)]:
            yield voice, words
