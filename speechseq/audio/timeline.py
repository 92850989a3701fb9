"""The recent past of a signal, addressed by frame number."""

from collections import deque

import numpy as np

from speechseq.arrays import Flags, Floats, percentile
from speechseq.audio.activity import SILENT_POWER, ActivityGate
from speechseq.audio.spectrogram import WINDOW, MelStream
from speechseq.audio.units import FRAME, HOP, HOPS_PER_FRAME, SAMPLE_RATE

_PAUSE_FRAMES = 4
_PAUSE_DB = -25  # below the speech


class Timeline:
    """Samples, mel power and activity of the frames [start, end), counted from the first sample."""

    def __init__(self, bands: int) -> None:
        self.start = 0
        self._samples = 0
        self._mel = MelStream(bands)
        # Delays the spectrogram by 2.5 ms, so that a frame is complete with its last sample.
        self._unframed = self._mel.feed(np.zeros(WINDOW // 2 - HOP, np.float32))
        self._gate = ActivityGate()
        self._power = np.zeros((0, bands), np.float32)
        self._active = np.zeros(0, bool)
        # Joined only when asked for, which a wake word never does.
        self._blocks = deque[Floats]()
        self._first_sample = self._end_sample = 0

    @property
    def end(self) -> int:
        return self.start + len(self._active)

    @property
    def seconds(self) -> float:
        """All the audio that was fed."""
        return round(self._samples / SAMPLE_RATE, 3)

    def feed(self, samples: Floats) -> None:
        self._samples += len(samples)
        self._append(samples)

    def finish(self) -> None:
        """Fill up the last frame."""
        self._append(np.zeros(-self._samples % FRAME, np.float32))

    def forget_before(self, frame: int) -> None:
        count = max(frame - self.start, 0)
        self._power, self._active = self._power[count * HOPS_PER_FRAME :], self._active[count:]
        self.start += count
        while self._blocks and self._first_sample + len(self._blocks[0]) <= self.start * FRAME:
            self._first_sample += len(self._blocks.popleft())

    def samples(self, start: int, end: int) -> Floats:
        first, last = (max(frame, self.start) * FRAME for frame in (start, end))
        parts, position = [np.zeros(0, np.float32)], self._end_sample
        for block in reversed(self._blocks):  # the newest are asked for most
            if position <= first:
                break
            position -= len(block)
            parts.append(block[max(first - position, 0) : max(last - position, 0)])
        return np.concatenate(parts[::-1])

    def power(self, start: int, end: int) -> Floats:
        return self._power[self._offset(start) * HOPS_PER_FRAME : self._offset(end) * HOPS_PER_FRAME]

    def active(self, start: int, end: int) -> Flags:
        return self._active[self._offset(start) : self._offset(end)]

    def measure_levels(self, start: int, end: int) -> Floats:
        """Of each frame, in dBFS. One that is not held counts as silent."""
        before = min(max(self.start - start, 0), end - start) * FRAME
        samples = self.samples(start, end)
        frames = np.pad(samples, (before, (end - start) * FRAME - before - len(samples))).reshape(-1, FRAME)
        return np.asarray(10 * np.log10(frames.var(axis=1) + SILENT_POWER))

    def measure_snr(self, start: int, end: int) -> float:
        """Roughly, in decibels: from the quiet frames to the loudest."""
        levels = self.measure_levels(max(start, self.start), min(end, self.end))
        return float(levels.max() - np.percentile(levels, 15))

    def without_silent_edges(self, start: int, end: int) -> tuple[int, int]:
        """The span less any digital silence at its ends."""
        peaks = self.power(start, end).reshape(end - start, -1).max(axis=1)
        audible = np.flatnonzero(peaks > SILENT_POWER)
        return (start + int(audible[0]), start + int(audible[-1]) + 1) if len(audible) else (start, end)

    def quietest(self, start: int, end: int) -> int:
        """The middle of the quietest 0.3 s in the span: long enough not to be a stop inside a word."""
        energy = _energies(self.power(start, end))
        return start + int(np.convolve(energy, np.ones(_PAUSE_FRAMES), "valid").argmin()) + _PAUSE_FRAMES // 2

    def _offset(self, frame: int) -> int:
        return max(frame - self.start, 0)

    def _append(self, samples: Floats) -> None:
        self._blocks.append(samples.copy())
        self._end_sample += len(samples)
        power = np.concatenate([self._unframed, self._mel.feed(samples)])
        whole = len(power) // HOPS_PER_FRAME * HOPS_PER_FRAME
        self._unframed = power[whole:]
        self._power = np.concatenate([self._power, power[:whole]])
        self._active = np.concatenate([self._active, self._gate.feed(power[:whole])])


def is_pause(power: Floats, speech: Floats) -> bool:
    """Whether all its frames lie far below the speech. Both are mel power."""
    return bool(_energies(power).max() < percentile(_energies(speech), 90) * 10 ** (_PAUSE_DB / 10))


def _energies(power: Floats) -> np.ndarray:
    return np.asarray(power.reshape(len(power) // HOPS_PER_FRAME, -1).sum(axis=1, dtype=np.float64))
