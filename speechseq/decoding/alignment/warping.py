"""When each token was spoken, from an attention decoder's weights."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from speechseq.arrays import Floats

_SMOOTHED_STEPS = 7


def affinity(attention: Floats) -> Floats:
    """[heads, tokens, steps] to how much more than the others each token attends to each step."""
    weights = attention / (attention.sum(axis=2, keepdims=True) + 1e-12)
    standard = (weights - weights.mean(axis=1, keepdims=True)) / (weights.std(axis=1, keepdims=True) + 1e-12)
    padded = np.pad(standard.mean(axis=0), ((0, 0), (_SMOOTHED_STEPS // 2,) * 2), "edge")
    return np.asarray(np.median(sliding_window_view(padded, _SMOOTHED_STEPS, axis=1), axis=2), np.float32)


def first_steps(affinities: Floats) -> list[int]:
    """Where each row begins, on the path from corner to corner that gathers most (dynamic time warping)."""
    steps = np.arange(affinities.shape[1])
    before = np.where(steps == 0, 0.0, -np.inf)  # the best total with which a row can be entered at each step
    entries, diagonals = [], []
    for row in affinities.astype(np.float64):
        gathered = np.cumsum(row)
        offers = before - (gathered - row)
        best = np.maximum.accumulate(offers)
        entries.append(np.maximum.accumulate(np.where(offers == best, steps, 0)))
        totals = best + gathered
        shifted = np.concatenate([[-np.inf], totals[:-1]])
        diagonals.append(shifted >= totals)
        before = np.maximum(shifted, totals)
    starts, step = [], len(steps) - 1
    for row in reversed(range(len(entries))):
        starts.append(step := int(entries[row][step]))
        step -= int(diagonals[row - 1][step]) if row else 0
    return starts[::-1]
