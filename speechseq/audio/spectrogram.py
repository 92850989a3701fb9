"""The mel spectrogram that Parakeet was trained on, computed block by block."""

from functools import cache
from itertools import zip_longest

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from speechseq.arrays import Floats
from speechseq.audio.units import HOP, SAMPLE_RATE

WINDOW = 400
FFT_SIZE = 512
PRE_EMPHASIS = 0.97
LOG_GUARD = 2.0**-24

_LANES = 8
_TILE_HOPS = 126  # that are transformed at once, and stay in a core's cache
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
    """Sums band by band rather than by BLAS, whose rounding depends on the number of rows.

    The int8 network turns a change in the last bit into other words now and then. So the terms are added in
    the order of `np.add.reduceat`, though for many frames at once, which is three times as fast.
    """

    def __init__(self, bands: int, fft_size: int = FFT_SIZE) -> None:
        self._bands, self._fft_size = bands, fft_size
        # A band's bins after its first go in groups of 8 through a tree. The rest are added in turn.
        bins = [np.flatnonzero(row).tolist() for row in mel_filters(bands, fft_size)]
        ends = [1 + (len(own) - 1) // _LANES * _LANES for own in bins]
        self._first_wide = next((band for band, end in enumerate(ends) if end > 1), bands)
        self._in_turn = self._tabulate([own[end:] + own[:1] for own, end in zip(bins, ends, strict=True)], 0)
        grouped = [own[1:end] for own, end in zip(bins, ends, strict=True)]
        self._grouped = self._tabulate(grouped[self._first_wide :], self._first_wide)

    def power_of(self, frames: Floats, window: Floats | float = 1.0) -> Floats:
        mel = np.empty((len(frames), self._bands), np.float32)
        # NumPy transforms in float64 anyway, and several rows at once only if it need not pad them.
        padded = np.zeros((min(len(frames), _TILE_HOPS), self._fft_size))
        for start in range(0, len(frames), _TILE_HOPS):
            tile = frames[start : start + _TILE_HOPS]
            padded[: len(tile), : frames.shape[1]] = tile * window
            parts = np.fft.rfft(padded[: len(tile)]).view(np.float64).astype(np.float32)
            parts *= parts
            power = np.add(parts[:, ::2].T, parts[:, 1::2].T, order="C")
            mel[start : start + _TILE_HOPS] = self._sum_bands(power).T
        return mel

    def _sum_bands(self, power: Floats) -> Floats:
        """[bins, frames] to [bands, frames]."""
        in_turn, grouped = (power.take(bins, axis=0) for bins, _ in (self._in_turn, self._grouped))
        in_turn *= self._in_turn[1]
        grouped *= self._grouped[1]
        lanes = grouped[:_LANES]
        for start in range(_LANES, len(grouped), _LANES):
            lanes += grouped[start : start + _LANES]
        while len(lanes) > 1:
            lanes = lanes[::2] + lanes[1::2]
        in_turn[0, self._first_wide :] += lanes[0]
        return np.asarray(in_turn.sum(axis=0))

    def _tabulate(self, bins: list[list[int]], first_band: int) -> tuple[NDArray[np.intp], Floats]:
        """Bins and weights, [terms, bands]. A band with fewer terms is filled up with weights of 0."""
        table = np.array([*zip_longest(*bins, fillvalue=0)], np.intp).reshape(-1, len(bins))
        weights = mel_filters(self._bands, self._fft_size)[np.arange(first_band, self._bands), table]
        return table, weights[..., None]


_open_filters = cache(MelFilters)  # or a short clip would spend most of its time on them


class MelStream:
    """Samples in, mel power [mel frames, bands] out. How the input is cut never changes a bit of it."""

    def __init__(self, bands: int) -> None:
        self._bands, self._filters = bands, _open_filters(bands)
        self._pending = np.zeros(WINDOW // 2, np.float32)  # centres the first window on sample 0
        self._last_sample = np.zeros(1, np.float32)

    def feed(self, samples: Floats) -> Floats:
        signal = np.concatenate([self._pending, self._last_sample, samples[:-1]])[
            : len(self._pending) + len(samples)
        ]
        emphasised = signal[len(self._pending) :]
        emphasised *= np.float32(-PRE_EMPHASIS)
        emphasised += samples
        self._last_sample = samples[-1:].copy() if len(samples) else self._last_sample
        return self._frames(signal)

    def finish(self) -> Floats:
        """The frames that were waiting for their window's right half: one per whole hop, in all."""
        return self._frames(np.pad(self._pending, (0, WINDOW // 2 - HOP)))

    def _frames(self, signal: Floats) -> Floats:
        count = max(0, (len(signal) - WINDOW) // HOP + 1)
        self._pending = signal[count * HOP :].copy()
        if not count:
            return np.zeros((0, self._bands), np.float32)
        return self._filters.power_of(sliding_window_view(signal, WINDOW)[::HOP], _HANN)


def mel_power(samples: Floats, bands: int) -> Floats:
    stream = MelStream(bands)
    return np.concatenate([stream.feed(samples), stream.finish()])


def log_mel(power: NDArray[np.floating]) -> Floats:
    return np.log(power + LOG_GUARD, dtype=np.float32)
