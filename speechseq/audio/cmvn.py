"""Per-utterance mean and variance normalisation (CMVN) of log mel power.

Done plainly, it fails on quiet audio, digital silence and short clips. So level, floor and statistics are
each anchored here.
"""

from functools import cache

import numpy as np

from speechseq.arrays import Flags, Floats, percentile
from speechseq.audio.activity import SILENT_POWER
from speechseq.audio.spectrogram import LOG_GUARD, log_mel, mel_power
from speechseq.audio.units import HOPS_PER_FRAME, SAMPLE_RATE

# Noise 60 dB below the speech stands in for digital silence and for bands that a low rate left empty.
_FLOOR = 1e-6
_USUAL_LEVELS = 30  # 15 dB to either side of ours
# A word or two cannot tell the voice from the vowel, so statistics start from those of typical speech
# at our level, which count for this many mel frames. `export/speech_statistics.py` prints the table.
PRIOR_HOPS = 150
PRIOR_BANDS = (0.0, 0.05, 0.15, 0.35, 0.75, 0.95, 1.0)
_PRIOR_MEANS = (-13.7, -10.4, -10.0, -11.2, -10.6, -11.9, -13.8)
_PRIOR_SPREADS = (1.5, 3.5, 3.9, 3.3, 3.2, 2.7, 2.1)
# A word amid pauses this long, and 15 dB under it, is heard worse with more of them.
WORD_FRAMES, _LEAST_PAUSE_HOPS, _PAUSE_POWER = 24, 35, 1 / 30


def padding_frames(power: Floats) -> int:
    """Of quiet for each side of a short utterance, as it would have in training data."""
    if 0 < len(power) <= WORD_FRAMES * HOPS_PER_FRAME:
        loudness = power.sum(axis=1)
        pauses = np.count_nonzero(loudness < _PAUSE_POWER * percentile(loudness, 95))
        if pauses >= max(_LEAST_PAUSE_HOPS, len(power) / 2):
            return 0
    return min(max((100 - len(power) // HOPS_PER_FRAME) // 5, 0), 10)


def needs_anchoring(power: Floats) -> bool:
    """Whether it is far from the usual level, or has digital silence or an empty band."""
    is_usual = 1 / _USUAL_LEVELS <= percentile(power.sum(axis=1), 95) <= _USUAL_LEVELS
    return not (is_usual and _audible(power).all() and power.mean(axis=0).min() > LOG_GUARD)


def padded_cmvn(power: Floats, frames: int) -> Floats:
    hops = frames * HOPS_PER_FRAME
    return cmvn(np.pad(power, ((hops, hops), (0, 0))) if hops else power)


def cmvn(power: Floats, prior_hops: int = PRIOR_HOPS) -> Floats:
    features = _levelled(power, audible := _audible(power))
    share = np.float64(prior_hops) / max(prior_hops + int(np.count_nonzero(audible)), 1)
    position, own_mean = np.linspace(0, 1, power.shape[1]), features.mean(axis=0, keepdims=True)
    own_spread = features.std(axis=0, mean=own_mean)
    mean = (1 - share) * own_mean + share * np.interp(position, PRIOR_BANDS, _PRIOR_MEANS)
    spread = (1 - share) * own_spread + share * np.interp(position, PRIOR_BANDS, _PRIOR_SPREADS)
    features -= mean.astype(np.float32)
    features /= spread.astype(np.float32)
    return features


def levelled_log_mel(power: Floats) -> Floats:
    """The same whatever the gain of the recording: its loud parts have a power of 1."""
    return _levelled(power, _audible(power))


def _levelled(power: Floats, audible: Flags) -> Floats:
    loudness = power.sum(axis=1)[audible]
    levelled = power / np.float32(percentile(loudness, 95) if len(loudness) else 1.0)
    floor = _floor(power.shape[1])
    for start in range(0, len(power), len(floor)):
        levelled[start : start + len(floor)] += floor[: len(power) - start]
    return log_mel(levelled)


def _audible(power: Floats) -> Flags:
    return np.asarray((power > SILENT_POWER).any(axis=1))


@cache
def _floor(bands: int) -> Floats:
    noise = mel_power(np.random.default_rng(0).standard_normal(4 * SAMPLE_RATE, np.float32), bands)
    floor: Floats = noise * np.float32(_FLOOR / noise.sum(axis=1).mean())
    return floor
