"""Tells a command from talk in the background, which may begin before it and go on after it."""

from collections.abc import Sequence

import numpy as np

from speechseq.arrays import Floats
from speechseq.decoding.words import FrameWord

# People's own first and last words are often soft, but seldom this soft for this long.
_QUIETER_DB, _TALK_FRAMES = 9.0, 12
_GAP_FRAMES = 6  # words that come this long after a sentence are no part of it. Till then, its sound may last
_SPILL_FRAMES = 2  # by which a word's sound comes before its tokens


def find_foreground(heard: Sequence[FrameWord], start: int, end: int, levels: Floats) -> range | None:
    """The frames of the sentence at [start, end), if the words around it are not its speaker's.

    `levels` has each frame's, in decibels.
    """
    before, after = [w for w in heard if w.end <= start], [w for w in heard if w.start >= end]
    loudest = _average(levels[max(start - 1, 0) : end + 1]) - _QUIETER_DB
    others = []
    if before:
        first = before[0].start
        others.append(levels[max(first - 1, 0) : max(start - _SPILL_FRAMES, first + 1)])
    if after and after[0].start < end + _GAP_FRAMES:
        others.append(levels[end + _GAP_FRAMES : after[-1].end])
    talk = sum(side[-1].end - side[0].start for side in (before, after) if side)
    if others and (talk < _TALK_FRAMES or any(not len(side) or _average(side) > loudest for side in others)):
        return None
    return range(before[-1].end if before else 0, after[0].start if after else len(levels))


def _average(levels: Floats) -> float:
    """Of the power, in decibels."""
    return float(10 * np.log10(np.mean(10 ** (levels / 10))))
