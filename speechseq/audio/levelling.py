"""Evens out the level between speakers, whom the network would otherwise take for each other's background.

It is a function of the stretch of audio that is read, with no state, so a stream's events stay the same
however the audio is cut into calls.
"""

from collections.abc import Iterator

import numpy as np

from speechseq.arrays import Floats, percentile
from speechseq.audio.activity import SILENT_POWER
from speechseq.audio.units import HOPS_PER_FRAME

# A quiet voice stays under one of these levels. The lower ones part it from a soft phrase of the loud voice.
_CEILINGS_DB = (10, 17, 24)
# Sound that hugs a ceiling is only what the ceiling cut from louder speech.
_HEADROOM_DB = 3
# The network copes with less, and a sentence's own ending falls as far.
_LEAST_GAIN_DB = 18
_MOST_GAIN_DB = 45
_ABOVE_NOISE_DB = 12
_SYLLABLE_DIP_DB = 5
_VOICE_RANGE_DB = 15
# In hops of 10 ms.
_DECAY_HOPS = 25  # of a loud word, which are not yet another voice
_LEAST_SPEECH_HOPS = 35
_LONGEST_PAUSE_HOPS = 60
_MARGIN_HOPS = 15
_RAMP_HOPS = 9
_LEAST_SYLLABLES = 3


def even_out(power: Floats) -> Floats:
    """Mel power, with speech far quieter than the rest raised to its level. Pauses stay as they are."""
    if len(power) < _DECAY_HOPS + _LEAST_SPEECH_HOPS:
        return power
    levels = 10 * np.log10(_smooth(power.sum(axis=1, dtype=np.float64), HOPS_PER_FRAME - 1) + SILENT_POWER)
    loud = percentile(levels, 95)
    gains = np.zeros(len(levels))
    for below in _CEILINGS_DB:
        least_gain = max(_LEAST_GAIN_DB, below + _HEADROOM_DB)
        for start, end in _find_runs(levels < loud - below, 0):
            if end - start >= _DECAY_HOPS + _LEAST_SPEECH_HOPS and not gains[start:end].any():
                gains[start:end] = _find_gains(
                    levels[start:end] - loud, least_gain, start > 0, end < len(levels)
                )
    if not gains.any():
        return power
    factors: Floats = (10 ** (_smooth(gains, _RAMP_HOPS) / 10)).astype(np.float32)
    return power * factors[:, None]


def _find_gains(levels: Floats, least_gain: float, follows_loud: bool, precedes_loud: bool) -> Floats:
    """In decibels, for a stretch with nothing loud in it."""
    gains = np.zeros_like(levels)
    # From the first dip after the loud voice to the last before it.
    first = int(levels[:_DECAY_HOPS].argmin()) if follows_loud else 0
    last = len(levels) - (int(levels[: -_MARGIN_HOPS - 1 : -1].argmin()) if precedes_loud else 0)
    inner = levels[first:last]
    peak, noise = percentile(inner, 95), float(inner.min())
    if not least_gain <= -peak <= _MOST_GAIN_DB or peak - noise < _ABOVE_NOISE_DB:
        return gains
    is_speech = inner > max(peak - _VOICE_RANGE_DB, noise + _ABOVE_NOISE_DB / 2)
    if np.count_nonzero(is_speech) < _LEAST_SPEECH_HOPS or _count_syllables(inner, peak) < _LEAST_SYLLABLES:
        return gains
    for start, end in _find_runs(is_speech, _LONGEST_PAUSE_HOPS):
        gains[first:last][max(start - _MARGIN_HOPS, 0) : end + _MARGIN_HOPS] = -peak
    return gains


def _count_syllables(levels: Floats, peak: float) -> int:
    """Rises to near `peak`, each from a dip. A breath or a knock is one."""
    count, lowest, highest = 0, np.inf, None
    for level in levels.tolist():
        if highest is None:
            lowest = min(lowest, level)
            if level > max(lowest + _SYLLABLE_DIP_DB, peak - _VOICE_RANGE_DB):
                count, highest = count + 1, level
        elif level < (highest := max(highest, level)) - _SYLLABLE_DIP_DB:
            lowest, highest = level, None
    return count


def _find_runs(flags: np.ndarray, longest_break: int) -> Iterator[tuple[int, int]]:
    places = np.flatnonzero(flags)
    breaks = np.flatnonzero(places[1:] - places[:-1] > longest_break + 1)
    starts, lasts = (
        places[:1].tolist() + places[breaks + 1].tolist(),
        places[breaks].tolist() + places[-1:].tolist(),
    )
    return ((start, last + 1) for start, last in zip(starts, lasts, strict=True))


def _smooth(values: np.ndarray, width: int) -> np.ndarray:
    padded = np.concatenate([values[:1].repeat(width // 2), values, values[-1:].repeat(width // 2)])
    return np.convolve(padded, np.full(width, 1 / width), "valid")
