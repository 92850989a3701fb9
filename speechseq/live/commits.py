"""Decides which words of a changing hypothesis are settled: by confidence, or else by local agreement.

It goes by text, not by frame: near the end of its input the network emits tokens up to 4 frames
early, so the same word lies at different frames in two hypotheses.
"""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from speechseq.decoding.words import FrameWord

_DRIFT_FRAMES = 5


class _Wait(NamedTuple):
    """The frames that must follow a word of at least this probability."""

    probability: float
    if_agreed: int  # by the hypothesis before
    otherwise: int


_WAITS = _Wait(0.985, 4, 4), _Wait(0.9, 5, 5), _Wait(0.8, 6, 9), _Wait(0.0, 11, 18)


class Committer:
    def __init__(self) -> None:
        self.last: FrameWord | None = None
        self.pending: list[FrameWord] = []

    def settle(self, hypothesis: Sequence[FrameWord], edge: int) -> list[FrameWord]:
        """The newly settled words of a hypothesis that ends at frame `edge`."""
        fresh = self.uncommitted(hypothesis)
        count = 0
        for index, word in enumerate(fresh):
            agreed = any(_same(word, earlier) for earlier in self.pending[max(index - 1, 0) : index + 2])
            if edge - word.end < _needed_after(word, agreed):
                break
            count += 1
        settled, self.pending = fresh[:count], fresh[count:]
        if settled:
            self.last = settled[-1]
        return settled

    def settle_before(self, reading: Sequence[FrameWord], cut: int) -> list[FrameWord]:
        """What the steps have not yet settled of the words before a cut, which no later step will see."""
        if self.last and self.last.end >= cut:
            return []
        if settled := [word for word in self.uncommitted(reading) if word.end <= cut]:
            self.last, self.pending = settled[-1], []
        return settled

    def expected_last(self, edge: int) -> FrameWord | None:
        """What `last` will be, if a hypothesis that ends at `edge` agrees with the one before."""
        due = takewhile(lambda word: edge - word.end >= _needed_after(word, agreed=True), self.pending)
        return [self.last, *due][-1]

    def uncommitted(self, hypothesis: Sequence[FrameWord]) -> list[FrameWord]:
        """What follows the last committed word, found again by spelling and time."""
        if (last := self.last) is None:
            return list(hypothesis)
        if twins := [index for index, word in enumerate(hypothesis) if _same(word, last)]:
            # Later hypotheses move a word later rather than earlier.
            index = min(twins, key=lambda index: abs(hypothesis[index].start - last.start - 0.5))
            self.last = hypothesis[index]
            return list(hypothesis[index + 1 :])
        # It has been lost, respelt, split or joined. What followed it, and time, are left to go by.
        return [
            word
            for word in hypothesis
            if word.start >= last.end + _respelling_allowance(word, last)
            or (word.start >= last.start and any(_same(word, following) for following in self.pending[:1]))
        ]


def _needed_after(word: FrameWord, agreed: bool) -> int:
    wait = next(wait for wait in _WAITS if word.probability >= wait.probability)
    return wait.if_agreed if agreed else wait.otherwise


def _same(first: FrameWord, second: FrameWord) -> bool:
    return first.text == second.text and abs(first.start - second.start) <= _DRIFT_FRAMES


def _respelling_allowance(word: FrameWord, last: FrameWord) -> int:
    return 2 if word.text[0] == last.text[0] else 0
