"""Stretches that hold speech and gave no word. Decoders that attend or skip drop whole sentences."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from speechseq.offline.pieces import MARGIN, Piece, halves_of, part_of
from speechseq.runtime.phonemes import count_clear_sounds
from speechseq.search.words import FrameWord

# All in frames.
_LEAST_VOICE = 6
_AFTER_WORD = 2  # a word's sound may outlast its last token

_FEWEST_CLEAR_SOUNDS = 3
_DEEPEST = 3


def with_gaps_read(
    piece: Piece, words: list[FrameWord], read: Callable[[Piece], list[FrameWord]], depth: int = 0
) -> list[FrameWord]:
    """`read` gives the words of a part on its own, or none if it is not speech."""
    if depth == _DEEPEST:
        return words
    voiced, mended = piece.voiced(), list[FrameWord]()
    for before, after in pairwise([None, *words, None]):
        start = max(before.end + _AFTER_WORD - piece.frames.start, 0) if before else 0
        end = max(after.start - 1 - piece.frames.start, 0) if after else len(voiced)
        if len(heard := np.flatnonzero(voiced[start:end]) + start) >= _LEAST_VOICE:
            span = piece.frames[max(start, heard[0] - MARGIN) : min(end, heard[-1] + 1 + MARGIN)]
            gap = part_of(piece, span.start, span.stop)
            # Read whole, a piece that gave nothing would give nothing again.
            for part in [gap] if words else halves_of(gap):
                if count_clear_sounds(part.samples) >= _FEWEST_CLEAR_SOUNDS:
                    mended += with_gaps_read(part, read(part), read, depth + 1)
        if after:
            mended.append(after)
    return mended
