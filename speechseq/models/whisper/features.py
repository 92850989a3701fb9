"""The spectrogram that Whisper was trained on."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from speechseq.arrays import Floats
from speechseq.audio.spectrogram import WINDOW, MelFilters
from speechseq.audio.units import HOP

# One step of Whisper's encoder: 20 ms.
STEP = 2 * HOP

_HANN = np.hanning(WINDOW + 1)[:-1].astype(np.float32)
_DECADES = 8  # kept below the loudest value
# Its features are not normalised, so quieter audio is raised to this peak.
_LOWEST_PEAK = 0.1


def whisper_features(samples: Floats, bands: int, steps: int) -> Floats:
    """[2 * steps, bands]: the audio, and silence after it."""
    samples = samples[: steps * STEP]
    if len(samples):
        peak = float(np.abs(samples - samples.mean()).max())
        if not _LOWEST_PEAK <= peak <= 2 and peak > 1e-9:
            samples = (samples - samples.mean()) * np.float32(np.clip(peak, _LOWEST_PEAK, 1) / peak)
    sounding = np.pad(samples, (0, min(WINDOW, steps * STEP - len(samples))))
    frames = sliding_window_view(np.pad(sounding, WINDOW // 2, "reflect"), WINDOW)[::HOP][: 2 * steps]
    decades = np.full((2 * steps, bands), -10, np.float32)
    decades[: len(frames)] = np.log10(np.maximum(_filters(bands).power_of(frames * _HANN), 1e-10))
    features: Floats = (np.maximum(decades, decades.max() - _DECADES) + 4) / 4
    return features


@cache
def _filters(bands: int) -> MelFilters:
    return MelFilters(bands, WINDOW)
