"""Clauses that Whisper skips. No gap shows, since their time falls to the words on each side."""

from collections.abc import Callable, Sequence
from difflib import SequenceMatcher

from speechseq.arrays import Flags
from speechseq.audio.chunking import Chunk, halves_of
from speechseq.decoding.marks import bare, plain
from speechseq.decoding.words import FrameWord

# Slow speech takes a frame for each letter. A digit or sign stands for a word or two.
_SIGN_FRAMES, _DRAWL_FRAMES = 10, 15
_SHORTEST_CLAUSE = 3  # words


def with_skips_decoded(
    chunk: Chunk, words: list[FrameWord], decode: Callable[[Chunk], list[FrameWord]]
) -> list[FrameWord]:
    """The halves have less context than the whole, so they may add a clause but change no word."""
    if not (stretches := find_stretches(words, chunk.voiced(), chunk.frames.start)):
        return words
    again = [word for half in halves_of(chunk) for word in with_skips_decoded(half, decode(half), decode)]
    texts = ([plain(word.text) for word in side] for side in (words, again))
    blocks = SequenceMatcher(None, next(texts), next(texts), autojunk=False).get_opcodes()
    clauses = {
        at
        for kind, _, _, c, d in blocks
        if kind == "insert" and d - c >= _SHORTEST_CLAUSE
        if any(again[c].start < frames.stop and frames.start < again[d - 1].end for frames in stretches)
        for at in range(c - 1, d + 1)  # with the word on each side, whose mark and capital depend on it
    }
    if not clauses:
        return words
    # All take the times of the halves, which the skip has not shifted.
    mended: list[FrameWord] = []
    for kind, a, b, c, d in blocks:
        if kind == "equal":
            for at, word in enumerate(words[a:b], c):
                twin = again[at]
                mended.append(twin if at in clauses else word._replace(start=twin.start, end=twin.end))
        elif kind == "insert":
            mended += again[c:d] if c in clauses else []
        else:
            start = again[c - 1].end if c else chunk.frames.start
            end = again[d].start if d < len(again) else chunk.frames.stop
            mended += _fit_between(words[a:b], start, end)
    return mended


def find_stretches(words: Sequence[FrameWord], voiced: Flags, first_frame: int) -> list[range]:
    """The frames of each pair of words that holds more speech than anybody needs to say them."""
    stretches = []
    for pair in (words[at : at + 2] for at in range(len(words))):
        longest = sum(1 if c.isalpha() else _SIGN_FRAMES for word in pair for c in bare(word.text))
        start, end = pair[0].start, pair[-1].end
        if voiced[start - first_frame : end - first_frame].sum() > longest + _DRAWL_FRAMES:
            stretches.append(range(start, end))
    return stretches


def _fit_between(words: Sequence[FrameWord], start: int, end: int) -> list[FrameWord]:
    return [
        word._replace(start=min(max(word.start, start), end), end=min(max(word.end, start), end))
        for word in words
    ]
