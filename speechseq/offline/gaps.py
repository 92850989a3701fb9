"""Stretches that hold speech and gave no word. Decoders that attend or skip drop whole sentences."""

from collections.abc import Callable
from itertools import pairwise

from speechseq.offline.pieces import Piece, halves_of, part_of
from speechseq.runtime.phonemes import count_clear_sounds
from speechseq.search.words import FrameWord

# All in frames.
_SHORTEST_GAP = 8
_AFTER_WORD = 2  # a word's sound may outlast its last token

_FEWEST_CLEAR_SOUNDS = 3
_DEEPEST = 3


def with_gaps_read(
    piece: Piece, words: list[FrameWord], read: Callable[[Piece], list[FrameWord]], depth: int = 0
) -> list[FrameWord]:
    """`read` gives the words of a part on its own, or none if it is not speech."""
    if depth == _DEEPEST:
        return words
    mended: list[FrameWord] = []
    for before, after in pairwise([None, *words, None]):
        start = max(before.end + _AFTER_WORD, piece.frames.start) if before else piece.frames.start
        end = min(after.start - 1, piece.frames.stop) if after else piece.frames.stop
        if end - start >= _SHORTEST_GAP:
            gap = part_of(piece, start, end)
            # Read whole, a piece that gave nothing would give nothing again.
            for part in [gap] if words else halves_of(gap):
                # Not judged by loudness, since it is the quieter of two speakers who is dropped.
                if count_clear_sounds(part.samples) >= _FEWEST_CLEAR_SOUNDS:
                    mended += with_gaps_read(part, read(part), read, depth + 1)
        if after:
            mended.append(after)
    return mended
