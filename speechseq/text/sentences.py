"""Sentence segmentation: a segment is a sentence, or one speaker's part of one."""

from collections.abc import Sequence
from typing import Generic

from speechseq.decoding.abbreviations import is_abbreviation
from speechseq.results import Word
from speechseq.text.edits import W
from speechseq.text.prose import ends_sentence

# No sentence goes on after a silence as long as this.
LONGEST_PAUSE_S = 4.0
# Text without a sentence end is broken at its longest pause, within the second half of this.
_LONGEST_SENTENCE_S, _LONGEST_PLAIN_S = 40.0, 16.0


class Segmenter(Generic[W]):
    """Its segments depend on the words alone, however they are divided among the calls."""

    def __init__(self, has_marks: bool) -> None:
        self._longest_s = _LONGEST_SENTENCE_S if has_marks else _LONGEST_PLAIN_S
        self.held: list[W] = []

    def feed(self, words: Sequence[W]) -> list[list[W]]:
        segments = []
        for word in words:
            if self.held and _begins_segment(self.held[-1], word):
                segments.append(self.take())
            self.held.append(word)
            if is_last_word(word.word):
                segments.append(self.take())
            elif len(self.held) > 1 and word.end - self.held[0].start > self._longest_s:
                segments.append(self.take(self._longest_pause()))
        return segments

    def take(self, count: int | None = None) -> list[W]:
        """The first of the held words, or all."""
        count = len(self.held) if count is None else count
        taken, self.held = self.held[:count], self.held[count:]
        return taken

    def _longest_pause(self) -> int:
        words, earliest = self.held, self.held[0].start + self._longest_s / 2
        return max(
            range(1, len(words)),
            key=lambda at: (words[at].start >= earliest, round(words[at].start - words[at - 1].end, 3)),
        )


def _begins_segment(before: Word, word: Word) -> bool:
    if word.speaker != before.speaker or word.start - before.end >= LONGEST_PAUSE_S:
        return True
    return ends_sentence(before.word, word.word) and word.word[:1].isupper()


def is_last_word(word: str) -> bool:
    """Of its sentence, whatever follows, which is not so of "U.S." or of someone trailing off."""
    return ends_sentence(word) and not (is_abbreviation(word.lstrip('"(')) or word.endswith(("...", "…")))
