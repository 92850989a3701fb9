"""Simulated reverberation."""

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.units import SAMPLE_RATE


def decaying_noise(seconds: float, decibels: float, chance: np.random.Generator) -> Floats:
    """A response that falls 60 dB in `seconds`, with `decibels` more energy than its direct sound."""
    length = round(seconds * SAMPLE_RATE)
    response = (chance.standard_normal(length) * np.geomspace(1, 1e-3, length)).astype(np.float32)
    response *= 10 ** (decibels / 20) / np.linalg.norm(response)
    response[0] = 1
    return response


def reverberated(samples: Floats, response: Floats) -> Floats:
    """As long as `samples`."""
    size = 1 << (len(samples) + len(response)).bit_length()
    spectrum = np.fft.rfft(samples, size) * np.fft.rfft(response, size)
    return np.asarray(np.fft.irfft(spectrum)[: len(samples)], np.float32)
