"""Stretches that hold speech and gave no word. Decoders that attend or skip drop whole sentences."""

from collections.abc import Callable
from itertools import pairwise

from speechseq.audio.chunking import Chunk, halves_of, part_of
from speechseq.decoding.words import FrameWord
from speechseq.models.phonemes.model import count_clear_sounds

# All in frames.
_SHORTEST_GAP = 8
_AFTER_WORD = 2  # a word's sound may outlast its last token

_FEWEST_CLEAR_SOUNDS = 3
_DEEPEST = 3


def with_gaps_read(
    chunk: Chunk, words: list[FrameWord], read: Callable[[Chunk], list[FrameWord]], depth: int = 0
) -> list[FrameWord]:
    """`read` gives the words of a part on its own, or none if it is not speech."""
    if depth == _DEEPEST:
        return words
    mended: list[FrameWord] = []
    for before, after in pairwise([None, *words, None]):
        start = max(before.end + _AFTER_WORD, chunk.frames.start) if before else chunk.frames.start
        end = min(after.start - 1, chunk.frames.stop) if after else chunk.frames.stop
        if end - start >= _SHORTEST_GAP:
            gap = part_of(chunk, start, end)
            # Read whole, a chunk that gave nothing would give nothing again.
            for part in [gap] if words else halves_of(gap):
                # Not judged by loudness, since it is the quieter of two speakers who is dropped.
                if count_clear_sounds(part.samples) >= _FEWEST_CLEAR_SOUNDS:
                    mended += with_gaps_read(part, read(part), read, depth + 1)
        if after:
            mended.append(after)
    return mended
