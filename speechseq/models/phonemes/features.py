"""Mel power as the small wake network's input: fewer bands, and a level that needs no future."""

from functools import cache

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.activity import SILENT_POWER

WAKE_BANDS = 40
# One frame of that network: 40 ms, called a tick.
HOPS_PER_TICK = 4
TICKS_PER_FRAME = 2
TICK_SECONDS = 0.04

_FLOOR = 1e-6
_FALL_PER_HOP = 0.015  # in natural logarithms of power: 6.5 dB a second


@cache
def pooling(bands: int, warp: float = 1.0) -> Floats:
    """[bands, WAKE_BANDS]. Training uses `warp` to move a voice up or down the mel scale."""
    given = (np.arange(bands) + 1) / (bands + 1)
    wanted = np.clip((np.arange(WAKE_BANDS) + 1) / (WAKE_BANDS + 1) / warp, given[0], given[-1])
    triangles = np.maximum(1 - np.abs(given[:, None] - wanted) * (WAKE_BANDS + 1), 0)
    return np.asarray(triangles / triangles.sum(axis=0), np.float32)


def pooled(power: Floats) -> Floats:
    # Not by BLAS, whose rounding depends on the number of rows.
    return np.asarray(np.einsum("tb,bw->tw", power, pooling(power.shape[1])))


class Leveller:
    """Divides by a level that jumps to each peak and then falls slowly, so gain does not matter."""

    def __init__(self) -> None:
        self._level = -np.inf

    def feed(self, power: Floats) -> Floats:
        """Pooled power in, features of about -2 to 2 out."""
        fall = _FALL_PER_HOP * np.arange(1, len(power) + 1)
        loudness = np.log(power.sum(axis=1, dtype=np.float64) + SILENT_POWER)
        levels = np.maximum(np.maximum.accumulate(loudness + fall), self._level) - fall
        self._level = levels[-1]
        features: Floats = (np.log(power * np.exp(-levels, dtype=np.float32)[:, None] + _FLOOR) + 8) / 3
        return features
