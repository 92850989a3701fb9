"""Tokens joined into timed words."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from speechseq.decoding.ctc import Spike
from speechseq.decoding.vocabulary import Vocabulary

# Tokens further apart than 0.8 s are two words, even if the network left out the gap.
LONGEST_GAP_FRAMES = 10


class FrameWord(NamedTuple):
    """A word over the frames [start, end). Its probability is the product of its tokens'."""

    text: str
    start: int
    end: int
    probability: float
    as_typed: bool = False  # part of a hotword, which keeps the user's capitals and is never made a number


def join_words(words: Iterable[FrameWord]) -> str:
    return " ".join(word.text for word in words)


def to_words(spikes: Iterable[Spike], vocabulary: Vocabulary) -> list[FrameWord]:
    words: list[FrameWord] = []
    after_gap = True
    for spike in spikes:
        after_gap = after_gap or vocabulary.starts_word[spike.token]
        if not (text := vocabulary.spellings[spike.token]):
            continue
        probability = math.exp(spike.log_prob)
        if after_gap or spike.start - words[-1].end > LONGEST_GAP_FRAMES:
            words.append(FrameWord(text, spike.start, spike.end, probability))
        else:
            head = words[-1]
            words[-1] = FrameWord(head.text + text, head.start, spike.end, head.probability * probability)
        after_gap = False
    return words
