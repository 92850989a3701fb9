"""The CTC probability of a given text: that of its best tokenisation, summed over all alignments.

Every array of scores here has a column for each number of frames read, from none to all.
"""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speechseq.arrays import Floats
from speechseq.decoding.spoken_forms import folded
from speechseq.decoding.vocabulary import Vocabulary

Scores = NDArray[np.float64]

# Tokenisations kept at each letter. They are ranked by the whole text, so the best is rarely below first.
_KEPT = 8
_LEAST_LOG_PROB = -1e4  # running sums must stay finite


class _Beginnings(NamedTuple):
    """Tokenisations of the text up to one letter, a row each."""

    last: NDArray[np.int64]
    in_token: Scores
    in_blank: Scores


def text_log_prob(log_probs: Floats, text: str, vocabulary: Vocabulary) -> float:
    """In any case. It is -inf if the vocabulary cannot spell the text or the frames are too few."""
    letters = "".join(f" {word}" for word in folded(text).split())
    sums = np.zeros((log_probs.shape[1], len(log_probs) + 1))
    np.cumsum(np.maximum(log_probs.T, _LEAST_LOG_PROB), axis=1, dtype=np.float64, out=sums[:, 1:])
    blanks, steps = sums[vocabulary.blank], _steps(letters, vocabulary)
    rests = _rests(steps, sums, blanks)
    empty = _Beginnings(np.array([-1]), np.full((1, len(blanks)), -np.inf), blanks[None])
    arrived = defaultdict[int, list[_Beginnings]](
        list, {0: [empty], 1: [empty]}
    )  # the first mark is optional

    def extended(old: _Beginnings, token: int) -> _Beginnings:
        # A real repeat needs a blank between.
        ready = np.where((old.last == token)[:, None], old.in_blank, np.logaddexp(old.in_token, old.in_blank))
        in_token = _held(ready, sums[token])
        return _Beginnings(np.full_like(old.last, token), in_token, _held(in_token, blanks))

    for at, choices in enumerate(steps):
        if not arrived[at]:
            continue
        here = _likeliest(arrived.pop(at), rests[at])
        if gaps := [extended(here, token) for token, end in choices if end == at]:
            here = _likeliest([here, *gaps], rests[at])
        if at == len(letters):
            return float(np.logaddexp(here.in_token[:, -1], here.in_blank[:, -1]).max())
        for token, end in choices:
            if end > at:
                arrived[end].append(extended(here, token))
    return -math.inf


def _steps(letters: str, vocabulary: Vocabulary) -> list[list[tuple[int, int]]]:
    """From each letter, the tokens that go on and where they end. One spare word mark may stay put."""
    tokens = vocabulary.tokens_by_piece
    longest, steps = max(map(len, tokens)), []
    for at in range(len(letters) + 1):
        ends = range(at + 1, min(at + longest, len(letters)) + 1)
        spare = tokens.get(" ", []) if letters[at : at + 1] in ("", " ") else []
        steps.append(
            [(t, at) for t in spare] + [(t, end) for end in ends for t in tokens.get(letters[at:end], ())]
        )
    return steps


def _held(entering: Scores, sums: Scores) -> Scores:
    """Paths that go on with one frame or more of the output whose running sums these are."""
    held = np.full_like(entering, -np.inf)
    held[..., 1:] = np.logaddexp.accumulate(entering - sums, axis=-1)[..., :-1] + sums[1:]
    return held


def _rests(steps: list[list[tuple[int, int]]], sums: Scores, blanks: Scores) -> Scores:
    """From each letter, the probability that the frames left spell the rest, in any tokenisation."""

    def before(rest: Scores, sums: Scores) -> Scores:
        return _held(rest[::-1], -sums[::-1])[::-1]

    rests = np.full((len(steps), len(blanks)), -np.inf)
    rests[-1, -1] = 0
    for at in reversed(range(len(steps))):
        for token, end in reversed(steps[at]):
            if end > at:
                rests[at] = np.logaddexp(rests[at], before(rests[end], sums[token]))
        rests[at] = np.logaddexp(rests[at], before(rests[at], blanks))
        for token, end in steps[at]:
            if end == at:
                spare = before(rests[at], sums[token])
                rests[at] = np.logaddexp.reduce([rests[at], spare, before(spare, blanks)])
    return rests


def _likeliest(groups: list[_Beginnings], rest: Scores) -> _Beginnings:
    last, in_token, in_blank = (np.concatenate(column) for column in zip(*groups, strict=True))
    kept = np.argsort(-(np.maximum(in_token, in_blank) + rest).max(axis=1))[:_KEPT]
    return _Beginnings(last[kept], in_token[kept], in_blank[kept])
