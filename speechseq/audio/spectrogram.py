"""The mel spectrogram that Parakeet was trained on, computed block by block."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from speechseq.arrays import Floats
from speechseq.audio.units import HOP, SAMPLE_RATE

WINDOW = 400
FFT_SIZE = 512
PRE_EMPHASIS = 0.97
LOG_GUARD = 2.0**-24

_HANN = np.hanning(WINDOW).astype(np.float32)


def mel_filters(bands: int, fft_size: int = FFT_SIZE) -> Floats:
    """Slaney's triangles of equal area, [bands, FFT bins]: evenly spaced to 1 kHz, by ratio above."""
    mels_at_1k, log_step = 15.0, np.log(6.4) / 27
    mels = np.linspace(0, mels_at_1k + np.log(SAMPLE_RATE / 2000) / log_step, bands + 2)
    edges = 1000 * np.where(mels < mels_at_1k, mels / mels_at_1k, np.exp((mels - mels_at_1k) * log_step))
    hertz = np.fft.rfftfreq(fft_size, 1 / SAMPLE_RATE)
    triangles = [
        np.interp(hertz, (low, peak, high), (0, 2 / (high - low), 0))
        for low, peak, high in sliding_window_view(edges, 3)
    ]
    return np.array(triangles, np.float32)


class MelFilters:
    def __init__(self, bands: int, fft_size: int = FFT_SIZE) -> None:
        filters, self._fft_size = mel_filters(bands, fft_size), fft_size
        # Summed band by band rather than by BLAS, whose rounding depends on the number of rows
        # and whose threads would compete with the network's.
        band, self._bins = np.nonzero(filters)
        self._weights = filters[band, self._bins]
        self._band_starts = np.searchsorted(band, np.arange(bands))

    def power_of(self, windows: Floats) -> Floats:
        spectrum = np.fft.rfft(windows, self._fft_size)
        power = spectrum.real**2 + spectrum.imag**2
        mel: Floats = np.add.reduceat(power[:, self._bins] * self._weights, self._band_starts, axis=1)
        return mel


class MelStream:
    """Samples in, mel power [mel frames, bands] out. How the input is cut never changes a bit of it."""

    def __init__(self, bands: int) -> None:
        self._bands, self._filters = bands, MelFilters(bands)
        self._pending = np.zeros(WINDOW // 2, np.float32)  # centres the first window on sample 0
        self._last_sample = np.zeros(1, np.float32)

    def feed(self, samples: Floats) -> Floats:
        joined = np.concatenate([self._last_sample, samples])
        self._last_sample = joined[-1:].copy()
        return self._frames(joined[1:] - np.float32(PRE_EMPHASIS) * joined[:-1])

    def finish(self) -> Floats:
        """The frames that were waiting for their window's right half: one per whole hop, in all."""
        return self._frames(np.zeros(WINDOW // 2 - HOP, np.float32))

    def _frames(self, emphasised: Floats) -> Floats:
        signal = np.concatenate([self._pending, emphasised])
        count = max(0, (len(signal) - WINDOW) // HOP + 1)
        self._pending = signal[count * HOP :].copy()
        if not count:
            return np.zeros((0, self._bands), np.float32)
        return self._filters.power_of(sliding_window_view(signal, WINDOW)[::HOP] * _HANN)


def mel_power(samples: Floats, bands: int) -> Floats:
    stream = MelStream(bands)
    return np.concatenate([stream.feed(samples), stream.finish()])


def log_mel(power: NDArray[np.floating]) -> Floats:
    return np.log(power + LOG_GUARD, dtype=np.float32)
