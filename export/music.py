"""Synthetic music as training noise, since the recorded music is five minutes long."""

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.units import SAMPLE_RATE

_SCALE = np.array([0, 2, 4, 5, 7, 9, 11])
_TABLE = 512


def synthetic_music(seconds: float, chance: np.random.Generator) -> Floats:
    """A few instruments in one key and tempo, and often drums."""
    piece = np.zeros(round(seconds * SAMPLE_RATE), np.float32)
    beat, key = round(chance.uniform(0.12, 0.4) * SAMPLE_RATE), chance.uniform(45, 90)
    for _ in range(chance.integers(2, 7)):
        piece += chance.uniform(0.3, 1) * _melody(len(piece), beat, key * 2 ** chance.integers(4), chance)
    for _ in range(chance.integers(4)):
        hit = np.convolve(chance.standard_normal(beat), np.hanning(2 + 2 ** chance.integers(7)), "same")
        hit *= np.exp(-np.arange(beat) / chance.uniform(200, 1500)) / hit.std() * chance.uniform(0.5, 3)
        piece += np.resize(np.outer(chance.random(8) < 0.4, hit), len(piece))
    return piece


def _melody(length: int, beat: int, lowest_hertz: float, chance: np.random.Generator) -> Floats:
    harmonics = np.arange(1, min(int(2500 / lowest_hertz), 40) + 1)
    strengths = np.exp(chance.standard_normal(len(harmonics))) * harmonics ** -chance.uniform(0.3, 1.8)
    wave = np.fft.irfft([0, *strengths * np.exp(2j * np.pi * chance.random(len(harmonics)))], _TABLE)
    lengths = beat * chance.choice([1, 2, 4, 8], length // beat + 1, p=chance.dirichlet([1] * 4))
    degrees = chance.integers(11, size=len(lengths))
    note = np.searchsorted(np.cumsum(lengths), np.arange(length), "right")
    age = (np.arange(length) - (np.cumsum(lengths) - lengths)[note]) / SAMPLE_RATE
    vibrato = chance.choice([0, 0.4]) * np.sin(35 * age)
    hertz = lowest_hertz * 2 ** ((degrees // 7)[note] + (_SCALE[degrees % 7][note] + vibrato) / 12)
    envelope = np.minimum(age / chance.uniform(0.003, 0.08), 1) * np.exp(-age * chance.uniform(0, 3) ** 2)
    phase = (np.cumsum(hertz) * _TABLE / SAMPLE_RATE).astype(np.int64) % _TABLE
    return np.asarray(
        wave[phase] / wave.std() * envelope * (chance.random(len(lengths)) < 0.8)[note], np.float32
    )
