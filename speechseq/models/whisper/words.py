"""Whisper's tokens as timed words."""

import math
from collections.abc import Sequence

import numpy as np

from speechseq.arrays import Flags
from speechseq.audio.chunking import Chunk
from speechseq.audio.units import FRAME
from speechseq.decoding.attention import AttentionHypothesis
from speechseq.decoding.marks import bare, with_marks_attached
from speechseq.decoding.words import FrameWord
from speechseq.models.whisper.features import STEP
from speechseq.models.whisper.tokens import SPACE, WhisperTokens

_LONGEST_STOP = 3  # frames of quiet inside a word
_BROKEN = "\ufffd"  # half a character


def timed_words(
    chunk: Chunk,
    candidate: AttentionHypothesis,
    first_steps: Sequence[int],
    tokens: WhisperTokens,
    spaced: bool,
) -> list[FrameWord]:
    """`first_steps` has one for each token and one for the end. Without spaces, each character is a word."""
    groups: list[list[int]] = []
    for index, token in enumerate(candidate.tokens):
        so_far = (
            tokens.decode([candidate.tokens[i] for i in groups[-1]]) if groups and not spaced else _BROKEN
        )
        is_whole = not so_far.endswith(_BROKEN) and not so_far[-1:].isascii()
        if (
            not groups
            or tokens.spellings[token].startswith(SPACE)
            or (is_whole and bare(tokens.decode([token])))
        ):
            groups.append([])
        groups[-1].append(index)
    voiced, words = chunk.voiced(), list[FrameWord]()
    for group in groups:
        spoken = [index for index in group if bare(tokens.decode([candidate.tokens[index]]))] or group
        start, end = (round(first_steps[index] * STEP / FRAME) for index in (spoken[0], spoken[-1] + 1))
        start, end = (chunk.frames.start + frame for frame in _without_pauses(voiced, start, end, not words))
        text = tokens.decode([candidate.tokens[index] for index in group]).replace(_BROKEN, "")
        probability = math.exp(sum(candidate.log_probs[index] for index in spoken))
        words.append(FrameWord(" ".join(text.split()), start, end, probability))
    return with_marks_attached(word for word in words if word.text)


def _without_pauses(voiced: Flags, start: int, end: int, is_first: bool) -> tuple[int, int]:
    """Attention shares all the audio out among the tokens, so a word keeps only one burst of its share."""
    frames = np.flatnonzero(voiced[start:end]) + start
    if not len(frames):
        return (
            (max(start, end - _LONGEST_STOP), end) if is_first else (start, min(end, start + _LONGEST_STOP))
        )
    bursts = np.split(frames, np.flatnonzero(np.diff(frames) > _LONGEST_STOP + 1) + 1)
    burst = bursts[-1] if is_first else max(bursts, key=len)
    first, last = int(burst[0]), int(burst[-1]) + 1
    # Soft first and last sounds do not count as voiced.
    return (start if first - start < _LONGEST_STOP else first - 1), (
        end if end - last < _LONGEST_STOP else last + 1
    )
