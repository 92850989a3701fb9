"""Kaldi's log mel filter banks, without dither, as WeSpeaker and 3D-Speaker were trained on them."""

from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from speechseq.arrays import Floats
from speechseq.audio.units import HOP, SAMPLE_RATE

WINDOW_SAMPLES = 400
_FFT_SIZE = 512
_PRE_EMPHASIS = np.float32(0.97)
_LOWEST_HZ = 20

WindowType = Literal["povey", "hamming"]


class FilterBanks:
    def __init__(self, bands: int, window_type: WindowType, hop: int = HOP) -> None:
        self._hop = hop
        window = np.hanning(WINDOW_SAMPLES) ** 0.85 if window_type == "povey" else np.hamming(WINDOW_SAMPLES)
        self._window = np.pad(window * _FFT_SIZE**0.5, (0, _FFT_SIZE - WINDOW_SAMPLES)).astype(np.float32)
        # Kaldi's triangles are straight on the mel scale, and all of height 1.
        mels = np.log1p(np.fft.rfftfreq(_FFT_SIZE, 1 / SAMPLE_RATE) / 700)
        edges = np.linspace(np.log1p(_LOWEST_HZ / 700), mels[-1], bands + 2)
        triangles = [np.interp(mels, corners, (0, 1, 0)) for corners in sliding_window_view(edges, 3)]
        filters = np.array(triangles, np.float32)
        # Summed band by band, since BLAS's threads would compete with the network's.
        band, self._bins = np.nonzero(filters)
        self._weights = filters[band, self._bins]
        self._band_starts = np.searchsorted(band, np.arange(bands))

    def compute(self, samples: Floats) -> Floats:
        """[mel frames, bands], of whole windows only."""
        frames = sliding_window_view(samples, WINDOW_SAMPLES)[:: self._hop]
        emphasised = np.append(samples[:1], samples[1:] - _PRE_EMPHASIS * samples[:-1])
        padded = np.zeros((len(frames), _FFT_SIZE), np.float32)
        padded[:, :WINDOW_SAMPLES] = sliding_window_view(emphasised, WINDOW_SAMPLES)[:: self._hop]
        # Kaldi emphasises each frame by itself, after taking off its mean.
        padded[:, 0] = (1 - _PRE_EMPHASIS) * frames[:, 0]
        padded -= (1 - _PRE_EMPHASIS) * frames.mean(axis=1, keepdims=True)
        padded *= self._window
        spectrum = np.fft.rfft(padded, norm="ortho")  # unscaled, it takes twice as long
        power = (spectrum.real**2 + spectrum.imag**2)[:, self._bins]
        mel = np.add.reduceat(power * self._weights, self._band_starts, axis=1)
        return np.log(np.maximum(mel, np.finfo(np.float32).eps), dtype=np.float32)
