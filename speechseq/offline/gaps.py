"""Stretches that hold speech and gave no word. Decoders that attend or skip drop whole sentences."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from speechseq.offline.pieces import Piece, part_of
from speechseq.search.words import FrameWord

# All in frames.
_LEAST_VOICE = 6
_AFTER_WORD = 2  # a word's sound may outlast its last token
_DEEPEST = 2


def with_gaps_read(
    piece: Piece, words: list[FrameWord], read: Callable[[Piece], list[FrameWord]], depth: int = 0
) -> list[FrameWord]:
    """`read` gives the words of a part on its own, or none if it is not speech."""
    if depth == _DEEPEST:
        return words
    first, voiced, mended = piece.frames.start, piece.voiced(), list[FrameWord]()
    for before, after in pairwise([None, *words, None]):
        start = max(before.end + _AFTER_WORD - first, 0) if before else 0
        end = max(after.start - 1 - first, 0) if after else len(voiced)
        if np.count_nonzero(voiced[start:end]) >= _LEAST_VOICE and (before or after):
            heard = np.flatnonzero(voiced[start:end]) + start
            part = part_of(piece, first + max(start, heard[0] - 4), first + min(end, heard[-1] + 5))
            if found := read(part):
                mended += with_gaps_read(part, found, read, depth + 1)
        if after:
            mended.append(after)
    return mended
