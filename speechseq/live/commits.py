"""Local agreement: decides which words of a changing hypothesis are settled.

It goes by text, not by frame: near the end of its input the network emits tokens up to 4 frames
early, so the same word lies at different frames in two hypotheses.
"""

from collections.abc import Sequence
from itertools import takewhile

from speechseq.decoding.words import FrameWord

_DRIFT_FRAMES = 5
_FROM_EDGE_IF_SURE_FRAMES = 5  # and followed by another word
_FROM_EDGE_FRAMES = 6
_FROM_EDGE_IF_DOUBTFUL_FRAMES = 11
_FROM_EDGE_REGARDLESS_FRAMES = 18
_DOUBTFUL_PROBABILITY, _SURE_PROBABILITY = 0.8, 0.98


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
            if edge - word.end < (_needed_after(word, fresh) if agreed else _FROM_EDGE_REGARDLESS_FRAMES):
                break
            count += 1
        settled, self.pending = fresh[:count], fresh[count:]
        if settled:
            self.last = settled[-1]
        return settled

    def expected_last(self, edge: int) -> FrameWord | None:
        """What `last` will be, if a hypothesis that ends at `edge` agrees with the one before."""
        due = takewhile(lambda word: edge - word.end >= _needed_after(word, self.pending), self.pending)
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


def _needed_after(word: FrameWord, words: Sequence[FrameWord]) -> int:
    if word.probability >= _SURE_PROBABILITY and word is not words[-1]:
        return _FROM_EDGE_IF_SURE_FRAMES
    return _FROM_EDGE_FRAMES if word.probability >= _DOUBTFUL_PROBABILITY else _FROM_EDGE_IF_DOUBTFUL_FRAMES


def _same(first: FrameWord, second: FrameWord) -> bool:
    return first.text == second.text and abs(first.start - second.start) <= _DRIFT_FRAMES


def _respelling_allowance(word: FrameWord, last: FrameWord) -> int:
    return 2 if word.text[0] == last.text[0] else 0
