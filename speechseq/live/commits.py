"""Decides which words of a changing hypothesis are settled: by confidence, or else by local agreement.

It goes by text, not by frame: near the end of its input the network emits tokens up to 4 frames
early, so the same word lies at different frames in two hypotheses.
"""

import math
from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from speechseq.decoding.rivals import sureness_in_nats
from speechseq.decoding.words import FrameWord

_DRIFT_FRAMES = 5
# The log-odds that a word will still change. A logistic regression, whose recipe is `export/commit_rule.py`:
# the weights of `extract_features`.
_WEIGHTS = 4.4, 1.5, -1.8, -1.15
_SETTLED_LOG_ODDS = -4.5
# The least and the most after a word's end. The network can be sure of half a word, and an unsure one seldom
# improves.
_WAIT_FRAMES, _AGREED_WAIT_FRAMES = (4, 15), (2, 9)


class Committer:
    def __init__(self, longest_wait_frames: float = math.inf) -> None:
        self._longest_wait_frames = longest_wait_frames
        self.last: FrameWord | None = None
        self.pending: list[FrameWord] = []

    def settle(self, hypothesis: Sequence[FrameWord], edge: int) -> list[FrameWord]:
        """The newly settled words of a hypothesis that ends at frame `edge`."""
        fresh = self.uncommitted(hypothesis)
        count = 0
        for index, word in enumerate(fresh):
            agreed = any(
                is_same_word(word, earlier) for earlier in self.pending[max(index - 1, 0) : index + 2]
            )
            if not self._is_settled(word, edge, agreed):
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
        due = takewhile(lambda word: self._is_settled(word, edge, agreed=True), self.pending)
        return [self.last, *due][-1]

    def uncommitted(self, hypothesis: Sequence[FrameWord]) -> list[FrameWord]:
        """What follows the last committed word, found again by spelling and time."""
        if (last := self.last) is None:
            return list(hypothesis)
        if twins := [index for index, word in enumerate(hypothesis) if is_same_word(word, last)]:
            # Later hypotheses move a word later rather than earlier.
            index = min(twins, key=lambda index: abs(hypothesis[index].start - last.start - 0.5))
            self.last = hypothesis[index]
            return list(hypothesis[index + 1 :])
        # It has been lost, respelt, split or joined. What followed it, and time, are left to go by.
        return [
            word
            for word in hypothesis
            if word.start >= last.end + _respelling_allowance(word, last)
            or (
                word.start >= last.start
                and any(is_same_word(word, following) for following in self.pending[:1])
            )
        ]

    def _is_settled(self, word: FrameWord, edge: int, agreed: bool) -> bool:
        least, most = _AGREED_WAIT_FRAMES if agreed else _WAIT_FRAMES
        is_sure = np.dot(_WEIGHTS, extract_features(word, edge, agreed)) < _SETTLED_LOG_ODDS
        return edge - word.end >= min(least if is_sure else most, self._longest_wait_frames)


def extract_features(word: FrameWord, edge: int, agreed: bool) -> tuple[float, ...]:
    """A bias, the word's log doubt, its log age, and whether the hypothesis before had it too."""
    return 1.0, -sureness_in_nats(word.probability), math.log1p(max(edge - word.start, 0)), float(agreed)


def is_same_word(first: FrameWord, second: FrameWord) -> bool:
    return first.text == second.text and abs(first.start - second.start) <= _DRIFT_FRAMES


def _respelling_allowance(word: FrameWord, last: FrameWord) -> int:
    return 2 if word.text[0] == last.text[0] else 0
