"""The recording's own spectra, which tell its voices and their microphones apart from moment to moment.

An embedding needs a second of one voice. These need a syllable, but mean nothing in another recording.
"""

from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from speechseq.arrays import Floats
from speechseq.models.speakers.features import WINDOW_SAMPLES, FilterBanks
from speechseq.models.speakers.segmentation import (
    FRAME_SAMPLES,
    OFFSET_SAMPLES,
    WINDOW_FRAMES,
    SegmentedWindow,
)

CELL_FRAMES = 4  # of the segmentation's, which share one spectrum
_BANDS = 80
_FIRST_SAMPLE = OFFSET_SAMPLES + (FRAME_SAMPLES - WINDOW_SAMPLES) // 2  # centres a spectrum on its frame
_RIDGE = 0.01
_BLOCK_CELLS = 1000
_NEAR_CELLS = 4  # on each side, that have a say in who owns a cell
# On each side of a cut, and so the least that it leaves.
_COMPARED_CELLS = 12
# Against the log of the distance between the two sides.
_LOUDNESS_WEIGHT = 0.1


class Spectra:
    """Mean log mel spectra of cells of 68 ms, compared by their Mahalanobis distance."""

    def __init__(self, frames: int) -> None:
        self.frames, self._measured = frames, 0
        self._filter_banks = FilterBanks(_BANDS, "povey", FRAME_SAMPLES)
        self._cells = np.zeros((-(-frames // CELL_FRAMES), _BANDS), np.float16)
        self._moments = np.zeros((_BANDS + 1, _BANDS + 1))  # of the spectra, each with a 1 at its end

    def measure(self, window: SegmentedWindow, samples: Floats) -> None:
        """Takes the windows in order, and of each the cells that no earlier one had."""
        first, last = self._measured, window.first_frame + WINDOW_FRAMES
        self._measured = last = self.frames if last >= self.frames else last - last % CELL_FRAMES
        if last <= first:
            return
        offset, count = first - window.first_frame, last - first
        frames = self._filter_banks.compute(samples[_FIRST_SAMPLE + offset * FRAME_SAMPLES :])[:count]
        speech = 1 - window.probabilities[offset:, :1][:count].astype(np.float64)
        extended = np.column_stack([frames, np.ones(count)])
        self._moments += extended.T @ (extended * speech)
        whole = np.pad(frames, ((0, -count % CELL_FRAMES), (0, 0)), "edge")
        cells = whole.reshape(-1, CELL_FRAMES, _BANDS).mean(axis=1)
        self._cells[first // CELL_FRAMES :][: len(cells)] = cells

    @cached_property
    def _whitening(self) -> NDArray[np.float64]:
        """By the covariance of the speech, once all is measured."""
        moments = self._moments / max(self._moments[-1, -1], 1)
        covariance = moments[:-1, :-1] - np.outer(moments[-1, :-1], moments[-1, :-1])
        return np.linalg.inv(np.linalg.cholesky(covariance + _RIDGE * np.eye(_BANDS))).T

    def find_cut(self, start: int, end: int) -> int:
        """The frame at which the voice most likely changes: a quiet one, with unlike sounds on each side."""
        first = start // CELL_FRAMES
        cells = self._cells[first : -(-end // CELL_FRAMES)].astype(np.float64)
        sums = np.vstack([np.zeros(_BANDS), cells.cumsum(axis=0)])
        cuts = np.arange(_COMPARED_CELLS, len(cells) - _COMPARED_CELLS + 1)
        change = sums[cuts + _COMPARED_CELLS] - 2 * sums[cuts] + sums[cuts - _COMPARED_CELLS]
        distance = np.square(change @ self._whitening).sum(axis=1)
        power = np.exp(cells).sum(axis=1)
        scores = np.log(distance + 1e-9) - _LOUDNESS_WEIGHT * np.log(power[cuts - 1] + power[cuts])
        return (first + int(cuts[scores.argmax()])) * CELL_FRAMES

    def score(self, owners: NDArray[np.intp], speakers: int) -> Floats:
        """[cells, speakers]: log-likelihoods by a linear discriminant, learnt from the cells' `owners`."""
        # A stretch can hold two voices. So it learns again, from the owners that it finds itself.
        scores = np.pad(self._discriminate(owners, speakers) * (owners >= 0)[:, None], ((_NEAR_CELLS,), (0,)))
        found = sliding_window_view(scores, 2 * _NEAR_CELLS + 1, axis=0).sum(axis=2).argmax(axis=1)
        found[owners < 0] = -1
        return self._discriminate(found if np.isin(range(speakers), found).all() else owners, speakers)

    def _discriminate(self, owners: NDArray[np.intp], speakers: int) -> Floats:
        own = (self._cells[owners == label] for label in range(speakers))
        means = np.array([cells.sum(axis=0, dtype=np.float64) / max(len(cells), 1) for cells in own])
        whitened = means @ self._whitening
        weights, offsets = self._whitening @ whitened.T, np.square(whitened).sum(axis=1) / 2
        scores = np.empty((len(owners), speakers), np.float32)
        for first in range(0, len(owners), _BLOCK_CELLS):
            values = self._cells[first : first + _BLOCK_CELLS] @ weights - offsets
            scores[first : first + _BLOCK_CELLS] = values - values.max(axis=1, keepdims=True)
        return scores
