"""A conversation of two synthetic voices: that of the recordings, and the same played slower and deeper."""

from functools import cache

import numpy as np
import soxr

from tests.support import HELLO, RATE, WAKE, WEATHER, hiss, sound


def deeper(path):
    return soxr.resample(sound(path), RATE, RATE * 1.35)


@cache
def conversation():
    """The samples, and the true turns: high, deep, high."""
    parts, turns, now = [], [], 0.0
    for speaker, samples in (("high", sound(HELLO)), ("deep", deeper(WEATHER)), ("high", sound(WAKE))):
        turns.append((now, now + len(samples) / RATE, speaker))
        parts += [samples, hiss(0.3, 1e-4)]
        now = turns[-1][1] + 0.3
    return np.concatenate(parts), turns
