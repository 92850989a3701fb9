"""Tells a command from talk in the background, which may begin before it and go on after it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from speechseq.arrays import Floats
from speechseq.decoding.words import FrameWord

# People's own first and last words are often soft, but seldom this soft for this long.
_QUIETER_DB, _TALK_FRAMES = 9.0, 12
_BACKGROUND_DB = 4.0
_GAP_FRAMES = 6  # words that come this long after a sentence are no part of it. Till then, its sound may last
_SPILL_FRAMES = 2  # by which a word's sound comes before its tokens


class Levels(NamedTuple):
    """Of each frame, in decibels."""

    frames: Floats
    earlier: Floats  # of some time before the speaker began


def find_foreground(heard: Sequence[FrameWord], start: int, end: int, sound: Levels) -> range | None:
    """The frames of the sentence at [start, end), if the words around it are not its speaker's."""
    before, after = [w for w in heard if w.end <= start], [w for w in heard if w.start >= end]
    levels, background = sound.frames, _average(sound.earlier)
    own = _average(levels[max(start - 1, 0) : end + 1])
    loudest = own - _QUIETER_DB
    if background <= own - _BACKGROUND_DB:  # what is no louder than that was there without the speaker
        loudest = max(loudest, min(background + _BACKGROUND_DB, own - _BACKGROUND_DB))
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
