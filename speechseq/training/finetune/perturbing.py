"""Speed, noise and SpecAugment for the recogniser's own features."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.random import Generator

from speechseq.arrays import Floats
from speechseq.audio.spectrogram import mel_filters, mel_power
from speechseq.audio.units import HOPS_PER_FRAME, SAMPLE_RATE
from speechseq.models.parakeet.config import MAX_FRAMES
from speechseq.models.parakeet.features import ctc_features

_SPEEDS = (0.9, 1.0, 1.1)
_NOISY_SHARE = 0.3
_DECIBELS = (10, 30)  # of speech over noise
_BAND_MASKS, _WIDEST_BANDS = 2, 12
_HOPS_PER_MASK, _LONGEST_HOPS = 150, 12


def batch_features(powers: Sequence[Floats], random: Generator | None) -> list[Floats]:
    """Unperturbed without `random`. A batch has one speed, so that its lengths stay alike."""
    if random:
        speed = random.choice(_SPEEDS)
        powers = [at_speed(power, speed) for power in powers]
        powers = [
            with_noise(power, random.uniform(*_DECIBELS), random) if random.random() < _NOISY_SHARE else power
            for power in powers
        ]
    room = min(max(map(len, powers)) // HOPS_PER_FRAME + 2, MAX_FRAMES)
    chunks = [_within(room, power) for power in powers]
    return [masked(chunk, random) for chunk in chunks] if random else chunks


def _within(frames: int, power: Floats) -> Floats:
    """The quiet around a short chunk would be a third of the work, so it stays only where it is free."""
    features = ctc_features(power)
    extra = max(len(features) // HOPS_PER_FRAME - frames, 0)
    return features[extra // 2 * HOPS_PER_FRAME :][: frames * HOPS_PER_FRAME]


def at_speed(power: Floats, speed: float) -> Floats:
    """Like a tape that runs faster: shorter and higher."""
    frames = min(max(round(len(power) / speed / HOPS_PER_FRAME), 1), MAX_FRAMES)
    hops = np.linspace(0, len(power) - 1, frames * HOPS_PER_FRAME).round().astype(np.int64)
    return np.asarray(power[hops] @ _warp(power.shape[1], speed))


def with_noise(power: Floats, decibels: float, random: Generator) -> Floats:
    """Noise of a random colour."""
    bands, white = power.shape[1], _white(power.shape[1])
    noise = white.take(random.integers(len(white)) + np.arange(len(power)), axis=0, mode="wrap")
    knots = random.normal(0, 1, 6) - random.uniform(0, 7) * np.linspace(0, 1, 6)
    noise *= np.exp(np.interp(np.linspace(0, 5, bands), range(6), knots))
    return power + noise * np.float32(power.mean() / noise.mean() / 10 ** (decibels / 10))


def masked(features: Floats, random: Generator) -> Floats:
    """SpecAugment, in place. Features have a mean of about 0."""
    for low in random.integers(features.shape[1], size=_BAND_MASKS):
        features[:, low : low + random.integers(_WIDEST_BANDS + 1)] = 0
    for start in random.integers(len(features), size=len(features) // _HOPS_PER_MASK):
        features[start : start + random.integers(_LONGEST_HOPS + 1)] = 0
    return features


@cache
def _warp(bands: int, speed: float) -> Floats:
    """[bands, bands]: each takes what lay at its frequency divided by the speed."""
    filters = mel_filters(bands)
    centres = filters @ np.arange(filters.shape[1]) / filters.sum(axis=1)
    return np.array([np.interp(centres / speed, centres, band) for band in np.eye(bands)], np.float32)


@cache
def _white(bands: int) -> Floats:
    return mel_power(np.random.default_rng(0).standard_normal(20 * SAMPLE_RATE, np.float32), bands)
