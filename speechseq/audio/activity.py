"""An energy gate: which frames hold more than the steady background.

It only decides when the networks may rest. Whether a sound is speech is for `models/phonemes/vad.py`.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from speechseq.arrays import Flags, Floats
from speechseq.audio.units import HOPS_PER_FRAME

# Mel power below this is digital silence: far under the last bit of a 16-bit sample.
SILENT_POWER = 1e-14

_BAND_GROUPS = 8
_BACKGROUND_FRAMES = 38
# Steady noise stays within about 4 dB of its own minimum.
_RISE_DB = 5.0


class ActivityGate:
    """A frame is active if any group of bands rises above its quietest level of the last 3 s.

    It needs neither loudness nor pitch, so it keeps whispers, and speech above rumble or hum.
    """

    def __init__(self) -> None:
        # A recording may begin in mid-speech, so the background starts as silence.
        self._recent = np.full((_BACKGROUND_FRAMES - 1, _BAND_GROUPS), 10 * np.log10(SILENT_POWER))

    def feed(self, power: Floats) -> Flags:
        """One flag for each frame of mel power."""
        if not len(power):
            return np.zeros(0, bool)
        decibels = 10 * np.log10(
            power.reshape(-1, HOPS_PER_FRAME, power.shape[1]).mean(axis=1) + SILENT_POWER
        )
        levels = np.stack([group.mean(axis=1) for group in np.array_split(decibels, _BAND_GROUPS, axis=1)], 1)
        history = np.concatenate([self._recent, levels])
        self._recent = history[len(levels) :]
        background = sliding_window_view(history, levels.shape).min(axis=0)[0]
        return np.asarray((levels > background + _RISE_DB).any(axis=1))
