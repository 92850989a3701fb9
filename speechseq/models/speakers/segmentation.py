"""From the outputs of pyannote's segmentation to stretches of one voice.

The network hears 10 s at a time. For each of its frames it gives the probability of each set of up to two
of three local speakers. "Frame" in this folder means that one.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speechseq.arrays import Flags, Floats
from speechseq.audio.units import SAMPLE_RATE

WINDOW_SAMPLES = 10 * SAMPLE_RATE
WINDOW_FRAMES = 589
FRAME_SAMPLES = 270
FRAME_SECONDS = FRAME_SAMPLES / SAMPLE_RATE
# A frame stands for the middle of the 991 samples that it is computed from.
OFFSET_SAMPLES = 360
_HOP_FRAMES = WINDOW_FRAMES // 2
# Nobody, A, B, C, AB, AC and BC.
_MEMBERS = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32)
_COUNTS = np.eye(3, dtype=np.float32)[_MEMBERS.sum(axis=1).astype(int)]
_ORDERS = np.array(list(itertools.permutations(range(3))))
_TAPER = np.hamming(WINDOW_FRAMES).astype(np.float32)[:, None]

_SHORTEST_FRAMES = 6
_LONGEST_FRAMES = 180  # 3 s, so that a change that the network missed spoils little
_SHORTEST_SOLO_FRAMES = 15

FindCut = Callable[[int, int], int]


class SegmentedWindow(NamedTuple):
    first_frame: int
    probabilities: NDArray[np.float16]  # [frames, sets of local speakers]


class SpeechStretch(NamedTuple):
    """Frames of one voice without a pause. `solo` marks those in which nobody else speaks."""

    start: int
    end: int
    solo: Flags

    @property
    def is_heard_alone(self) -> bool:
        return bool(np.count_nonzero(self.solo) >= _SHORTEST_SOLO_FRAMES)

    def list_clear_frames(self) -> NDArray[np.intp]:
        """Those that are solo, or all if too few are."""
        return self.start + np.flatnonzero(self.solo | (not self.is_heard_alone))


class Links(NamedTuple):
    """For pairs of stretches in one window, how far the network took them for one voice, or for two."""

    pairs: NDArray[np.intp]  # [links, 2]
    same: Floats
    different: Floats


def seconds_at(frame: int) -> float:
    return round((frame * FRAME_SAMPLES + OFFSET_SAMPLES) / SAMPLE_RATE, 3)


def place_windows(samples: int) -> list[int]:
    """The first frame of each. They overlap by half, and the last ends with the recording."""
    last = max(0, -(-(samples - WINDOW_SAMPLES) // FRAME_SAMPLES))
    return [*range(0, last, _HOP_FRAMES), last]


def count_frames(samples: int) -> int:
    """That lie in the recording and in some window."""
    whole = max(samples - OFFSET_SAMPLES, 0) // FRAME_SAMPLES
    return min(whole, place_windows(samples)[-1] + WINDOW_FRAMES)


def find_stretches(windows: Sequence[SegmentedWindow], frames: int, find_cut: FindCut) -> list[SpeechStretch]:
    """In order of their starts. `find_cut` gives the frame at which to part a long run."""
    tracks, counts = (values[:frames] for values in _stitch(windows))
    speakers = (counts[:, 0] < 0.5).astype(np.int8) + (counts[:, 2] > 0.5)
    stretches = []
    for track in range(3):
        rank = (tracks[:, :track] >= tracks[:, [track]]).sum(axis=1, dtype=np.int8)
        rank += (tracks[:, track + 1 :] > tracks[:, [track]]).sum(axis=1, dtype=np.int8)
        edges = np.flatnonzero(np.diff(rank < speakers, prepend=False, append=False))
        for first, last in edges.reshape(-1, 2).tolist():
            for start, end in _split(first, last, find_cut):
                if end - start >= _SHORTEST_FRAMES:
                    stretches.append(SpeechStretch(start, end, speakers[start:end] == 1))
    return sorted(stretches, key=lambda stretch: stretch.start)


def find_links(windows: Sequence[SegmentedWindow], stretches: Sequence[SpeechStretch]) -> Links:
    starts = np.array([stretch.start for stretch in stretches])
    pairs, same, different = [], [], []
    for first, probabilities in windows:
        low, high = np.searchsorted(starts, [first - _LONGEST_FRAMES, first + WINDOW_FRAMES])
        shares = np.zeros((high - low, 3), np.float32)  # of each stretch, that each local speaker has alone
        for row, (start, end, solo) in zip(shares, stretches[low:high], strict=True):
            frames = start - first + np.flatnonzero(solo)
            inside = frames[(frames >= 0) & (frames < WINDOW_FRAMES)]
            row[:] = probabilities[inside, 1:4].sum(axis=0, dtype=np.float32) / (end - start)
        one, other = np.triu_indices(len(shares), 1)
        agreement, heard = (shares[one] * shares[other]).sum(axis=1), shares.sum(axis=1)
        pairs.append(low + np.stack([one, other], axis=1))
        same.append(agreement)
        different.append(heard[one] * heard[other] - agreement)
    # Most pairs that lie close are in two windows.
    return Links(np.concatenate(pairs), np.concatenate(same) / 2, np.concatenate(different) / 2)


def _stitch(windows: Sequence[SegmentedWindow]) -> tuple[Floats, Floats]:
    """The activity of three tracks, each one voice only locally, and the probability of 0, 1 or 2 voices."""
    tracks, counts = np.zeros((2, windows[-1].first_frame + WINDOW_FRAMES, 3), np.float32)
    for first, probabilities in windows:
        span, activity = slice(first, first + WINDOW_FRAMES), probabilities @ _MEMBERS * _TAPER
        agreement = tracks[span].T @ activity
        tracks[span] += activity[:, _ORDERS[agreement[range(3), _ORDERS].sum(axis=1).argmax()]]
        counts[span] += probabilities @ _COUNTS * _TAPER
    counts /= counts.sum(axis=1, keepdims=True)
    return tracks, counts


def _split(start: int, end: int, find_cut: FindCut) -> Iterator[tuple[int, int]]:
    while end - start > _LONGEST_FRAMES:
        cut = find_cut(start, min(end, start + 2 * _LONGEST_FRAMES))
        yield from _split(start, cut, find_cut)
        start = cut
    yield start, end
