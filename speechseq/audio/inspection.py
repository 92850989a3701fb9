"""What is amiss with a recording, found as it is read."""

import logging

import numpy as np

from speechseq.arrays import Floats
from speechseq.errors import AudioError

NOT_NUMBERS = "the samples are all NaN or infinite, as after dividing silence by its peak"
# Fewer could not have held a word.
FEWEST_NANS_REFUSED = 800

_VOICES = (
    "has different sounds on its channels at once, and mixing them can lose words; "
    "if a person is on each, use transcribe --channels split"
)
# Those of 5.1 and 7.1 differ by design.
_SURROUND_CHANNELS = (6, 8)
# In the downmixer's blocks of 80 ms.
_WINDOW_BLOCKS, _LEAST_OVERLAP_BLOCKS = 250, 6
_ABOVE_PAUSES_DB, _BELOW_PEAKS_DB, _FAINTEST_CHANNEL_DB = 10, 20, 35
# The levels of one sound rise and fall together, wherever its microphones stand.
_MOST_CORRELATION = 0.4
_log = logging.getLogger(__name__)


class Inspection:
    """Collects one recording's warnings, each once, and logs them under its name."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._found: list[str] = []
        self._values = self._invalid_values = 0
        self._powers: list[Floats] = []

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(f"The recording {finding}." for finding in self._found)

    def warn(self, finding: str) -> None:
        """`finding` is the rest of a sentence whose subject is the recording."""
        if finding not in self._found:
            self._found.append(finding)
            _log.warning("%s %s", self.name, finding)

    def count_values(self, values: int, invalid: int) -> None:
        self._values += values
        self._invalid_values += invalid

    def compare_channels(self, powers: Floats) -> None:
        """Takes the power of each channel, [blocks, channels]."""
        for block in powers:
            if len(self._powers) == _WINDOW_BLOCKS or (self._powers and len(block) != len(self._powers[0])):
                self._judge_channels()
            self._powers.append(block)

    def finish(self) -> None:
        if self._invalid_values == self._values >= FEWEST_NANS_REFUSED:
            raise AudioError(NOT_NUMBERS)
        if self._invalid_values:
            self.warn("has samples that are NaN or infinite; they were read as silence")
        self._judge_channels()

    def _judge_channels(self) -> None:
        powers, self._powers = np.array(self._powers), []
        if len(powers) and powers.shape[1] not in _SURROUND_CHANNELS and _has_two_voices(powers):
            self.warn(_VOICES)


def _has_two_voices(powers: Floats) -> bool:
    """Whether the two loudest channels come and go independently, and at times sound together."""
    levels = 10 * np.log10(powers[:, np.argsort(powers.sum(axis=0))[-2:]] + 1e-12)
    pauses, peaks = np.percentile(levels, [5, 97], axis=0)
    active = levels > np.maximum(pauses + _ABOVE_PAUSES_DB, peaks - _BELOW_PEAKS_DB)
    if np.ptp(peaks) > _FAINTEST_CHANNEL_DB or np.count_nonzero(active.all(axis=1)) < _LEAST_OVERLAP_BLOCKS:
        return False
    deviations = (heard := levels[active.any(axis=1)]) - heard.mean(axis=0)
    return bool(deviations.prod(axis=1).sum() < _MOST_CORRELATION * np.linalg.norm(deviations, axis=0).prod())
