"""Stretches that hold speech and gave no word. Decoders that attend or skip drop whole sentences."""

from collections.abc import Callable
from itertools import pairwise

from speechseq.audio.chunking import Chunk, halves_of, part_of
from speechseq.decoding.words import FrameWord
from speechseq.models.phonemes.vad import count_speech_frames

_SHORTEST_GAP_FRAMES = 8
_AFTER_WORD_FRAMES = 2  # a word's sound may outlast its last token
_LEAST_SPEECH_FRAMES = 6
_DEEPEST = 3


def with_gaps_decoded(
    chunk: Chunk, words: list[FrameWord], decode: Callable[[Chunk], list[FrameWord]], depth: int = 0
) -> list[FrameWord]:
    """`decode` gives the words of a part on its own, or none if it is not speech."""
    if depth == _DEEPEST:
        return words
    mended: list[FrameWord] = []
    for before, after in pairwise([None, *words, None]):
        start = max(before.end + _AFTER_WORD_FRAMES, chunk.frames.start) if before else chunk.frames.start
        end = min(after.start - 1, chunk.frames.stop) if after else chunk.frames.stop
        if end - start >= _SHORTEST_GAP_FRAMES:
            gap = part_of(chunk, start, end)
            # Read whole, a chunk that gave nothing would give nothing again.
            for part in [gap] if words else halves_of(gap):
                # Not judged by loudness, since it is the quieter of two speakers who is dropped.
                if count_speech_frames(part.samples) >= _LEAST_SPEECH_FRAMES:
                    mended += with_gaps_decoded(part, decode(part), decode, depth + 1)
        if after:
            mended.append(after)
    return mended
