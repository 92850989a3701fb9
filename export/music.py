"""Synthetic music as training noise, and effects that vary any music."""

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


def add_effects(power: Floats, chance: np.random.Generator) -> Floats:
    """Some of a pitch bend, a swept resonance (wah-wah) and a gate, on mel power."""
    hops, bands = power.shape

    def draw_curve() -> Floats:
        """From 0 to 1, in notes of one length. Each note glides, and the pattern repeats."""
        notes, phase = np.divmod(np.arange(hops) / chance.uniform(10, 60), 1)
        starts, ends = chance.random((2, chance.choice([1, 2, 4, 8, 100]))).take(
            notes.astype(np.int64), axis=1, mode="wrap"
        )
        return np.asarray(starts + (ends - starts) * phase, np.float32)[:, None]

    if chance.random() < 0.6:
        # Pitch scales frequency, to which a band's number is about proportional up to 1 kHz.
        shift = chance.uniform(2, 10) * (draw_curve() - 0.5) * np.minimum(np.arange(bands) / (bands / 3), 1)
        lower, share = np.divmod(np.clip(np.arange(bands) + shift, 0, bands - 1.001), 1)
        below, above = (np.take_along_axis(power, lower.astype(np.int64) + up, 1) for up in (0, 1))
        power = below + (above - below) * share
    if chance.random() < 0.7:
        distance = (np.arange(bands) / bands - 0.08 - chance.uniform(0.2, 0.6) * draw_curve()) / 0.06
        decibels = chance.uniform(8, 25) * np.exp(-(distance**2)) - chance.uniform(0, 4) * distance.clip(0)
        power = power * 10 ** (decibels / 10)
    if chance.random() < 0.5:
        power = power * 10 ** (-chance.uniform(1, 4) * draw_curve())
    return power.astype(np.float32)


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
