"""Decides which words of a changing reading are settled.

It goes by text, not by frame: near the end of its input the network emits tokens up to 4 frames
early, so the same word lies at different frames in two readings.
"""

from collections.abc import Sequence
from itertools import takewhile

from speechseq.decoding.words import FrameWord

# All in frames.
_DRIFT = 5
_FROM_EDGE = 6
_FROM_EDGE_IF_DOUBTFUL = 11
_FROM_EDGE_REGARDLESS = 18
_DOUBTFUL = 0.8


class Committer:
    def __init__(self) -> None:
        self.last: FrameWord | None = None
        self.pending: list[FrameWord] = []

    def settle(self, reading: Sequence[FrameWord], edge: int) -> list[FrameWord]:
        """The newly settled words of a reading that ends at frame `edge`."""
        fresh = self.uncommitted(reading)
        count = 0
        for index, word in enumerate(fresh):
            agreed = any(_same(word, earlier) for earlier in self.pending[max(index - 1, 0) : index + 2])
            if edge - word.end < (_needed_after(word) if agreed else _FROM_EDGE_REGARDLESS):
                break
            count += 1
        settled, self.pending = fresh[:count], fresh[count:]
        if settled:
            self.last = settled[-1]
        return settled

    def expected_last(self, edge: int) -> FrameWord | None:
        """What `last` will be, if a reading that ends at `edge` agrees with the one before."""
        return [self.last, *takewhile(lambda word: edge - word.end >= _needed_after(word), self.pending)][-1]

    def uncommitted(self, reading: Sequence[FrameWord]) -> list[FrameWord]:
        """What follows the last committed word, found again by spelling and time."""
        if (last := self.last) is None:
            return list(reading)
        if twins := [index for index, word in enumerate(reading) if _same(word, last)]:
            # Later readings move a word later rather than earlier.
            index = min(twins, key=lambda index: abs(reading[index].start - last.start - 0.5))
            self.last = reading[index]
            return list(reading[index + 1 :])
        # It has been respelt, split or joined, so only time is left to go by.
        return [word for word in reading if word.start >= last.end + _respelling_allowance(word, last)]


def _needed_after(word: FrameWord) -> int:
    return _FROM_EDGE if word.probability >= _DOUBTFUL else _FROM_EDGE_IF_DOUBTFUL


def _same(first: FrameWord, second: FrameWord) -> bool:
    return first.text == second.text and abs(first.start - second.start) <= _DRIFT


def _respelling_allowance(word: FrameWord, last: FrameWord) -> int:
    return 2 if word.text[0] == last.text[0] else 0
