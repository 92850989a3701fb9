"""Per-utterance mean and variance normalisation (CMVN) of log mel power.

Done plainly, it fails on quiet audio, digital silence and short clips. So level, floor and statistics are
each anchored here.
"""

from functools import cache

import numpy as np

from speechseq.arrays import Flags, Floats
from speechseq.audio.activity import SILENT_POWER
from speechseq.audio.spectrogram import log_mel, mel_power
from speechseq.audio.units import HOPS_PER_FRAME, SAMPLE_RATE

# Noise 60 dB below the speech stands in for digital silence and for bands that a low rate left empty.
_FLOOR = 1e-6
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
        pauses = np.count_nonzero(loudness < _PAUSE_POWER * np.percentile(loudness, 95))
        if pauses >= max(_LEAST_PAUSE_HOPS, len(power) / 2):
            return 0
    return min(max((100 - len(power) // HOPS_PER_FRAME) // 5, 0), 10)


def padded_cmvn(power: Floats, frames: int) -> Floats:
    hops = frames * HOPS_PER_FRAME
    return cmvn(np.pad(power, ((hops, hops), (0, 0))))


def cmvn(power: Floats, prior_hops: int = PRIOR_HOPS) -> Floats:
    levelled = levelled_log_mel(power)
    share = np.float64(prior_hops) / max(prior_hops + int(np.count_nonzero(_audible(power))), 1)
    position = np.linspace(0, 1, power.shape[1])
    mean = (1 - share) * levelled.mean(axis=0) + share * np.interp(position, PRIOR_BANDS, _PRIOR_MEANS)
    spread = (1 - share) * levelled.std(axis=0) + share * np.interp(position, PRIOR_BANDS, _PRIOR_SPREADS)
    features: Floats = (levelled - mean.astype(np.float32)) / spread.astype(np.float32)
    return features


def levelled_log_mel(power: Floats) -> Floats:
    """The same whatever the gain of the recording: its loud parts have a power of 1."""
    loudness = power.sum(axis=1)[_audible(power)]
    level = np.percentile(loudness, 95) if len(loudness) else 1.0
    return log_mel(power / np.float32(level) + np.resize(_floor(power.shape[1]), power.shape))


def _audible(power: Floats) -> Flags:
    audible: Flags = power.max(axis=1) > SILENT_POWER
    return audible


@cache
def _floor(bands: int) -> Floats:
    noise = mel_power(np.random.default_rng(0).standard_normal(4 * SAMPLE_RATE, np.float32), bands)
    floor: Floats = noise * np.float32(_FLOOR / noise.sum(axis=1).mean())
    return floor
