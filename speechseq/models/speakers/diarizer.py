"""Who spoke when, in one recording."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import NamedTuple, Protocol

import numpy as np

from speechseq.arrays import Floats
from speechseq.models.speakers.assignment import join_turns, match_voices, reassign
from speechseq.models.speakers.clustering import Embeddings, Labels, cluster
from speechseq.models.speakers.embedder import Embedder
from speechseq.models.speakers.segmentation import (
    FRAME_SAMPLES,
    FRAME_SECONDS,
    OFFSET_SAMPLES,
    WINDOW_SAMPLES,
    SegmentedWindow,
    SpeechStretch,
    find_links,
    find_stretches,
    place_windows,
)
from speechseq.results import Turn
from speechseq.runtime.small_runner import SmallRunner

# Of the diarizer's time, on continuous speech.
_SEGMENTATION_SHARE = 0.35
_CALLS_PER_THREAD = 4  # in one step
_SHORTEST_VOICE_SECONDS = 1.0


class Sliceable(Protocol):
    """Samples at 16 kHz, in an array or on disk."""

    def __len__(self) -> int: ...

    def __getitem__(self, span: slice, /) -> Floats: ...


class _Analysis(NamedTuple):
    stretches: list[SpeechStretch]
    embeddings: Embeddings
    labels: Labels


class Diarizer:
    """It holds no state of any recording, so threads share one."""

    def __init__(self, segmentation: SmallRunner, embedder: Embedder, threads: int = 1) -> None:
        self._segmentation, self._embedder, self._threads = segmentation, embedder, threads

    def diarize(
        self, audio: Sliceable, speakers: int | None = None, voices: Mapping[str, Floats] | None = None
    ) -> Generator[float, None, tuple[Turn, ...]]:
        """Yields the share that is done after each short step. `voices` are from `learn_voice`, by name."""
        analysis = yield from self._analyse(audio, speakers)
        if analysis is None:
            return ()
        stretches, embeddings, labels = analysis
        return join_turns(stretches, labels, match_voices(embeddings, labels, voices or {}))

    def learn_voice(self, audio: Sliceable) -> Generator[float, None, Floats | None]:
        """The vector of whoever speaks most in a clip, or None if nobody speaks for long enough."""
        analysis = yield from self._analyse(audio, None)
        if analysis is None:
            return None
        sums, seconds = analysis.embeddings.sum_by(analysis.labels)
        return sums[seconds.argmax()] / seconds.max() if seconds.max() >= _SHORTEST_VOICE_SECONDS else None

    def _analyse(self, audio: Sliceable, speakers: int | None) -> Generator[float, None, _Analysis | None]:
        energy = np.zeros(max(len(audio) - OFFSET_SAMPLES, 0) // FRAME_SAMPLES, np.float32)
        firsts, windows = place_windows(len(audio)), list[SegmentedWindow]()
        for outputs in self._map(self._segment, (_read_window(audio, first, energy) for first in firsts)):
            windows += map(SegmentedWindow, firsts[len(windows) :], outputs)
            yield _SEGMENTATION_SHARE * len(windows) / len(firsts)
        if not (stretches := find_stretches(windows, energy)):
            return None
        links, vectors = find_links(windows, stretches), list[Floats]()
        del windows
        for outputs in self._map(self._embedder.embed, (_read_stretch(audio, one) for one in stretches)):
            vectors += outputs
            yield _SEGMENTATION_SHARE + (1 - _SEGMENTATION_SHARE) * len(vectors) / len(stretches)
        solo_frames = [np.count_nonzero(stretch.solo) * stretch.is_heard_alone for stretch in stretches]
        embeddings = Embeddings(np.array(vectors), np.array(solo_frames, np.float32) * FRAME_SECONDS)
        labels = yield from cluster(embeddings, links, speakers)
        return _Analysis(stretches, embeddings, reassign(embeddings, links, stretches, labels))

    def _segment(self, samples: Floats) -> Floats:
        probabilities: Floats = np.exp(self._segmentation.outputs(samples[None, None])[0][0])
        return probabilities

    def _map(self, function: Callable[[Floats], Floats], inputs: Iterable[Floats]) -> Iterator[list[Floats]]:
        """A few at a time. These networks are small, so each call gets one core."""
        inputs = iter(inputs)
        with ThreadPoolExecutor(self._threads, "speechseq") as threads:
            while step := list(islice(inputs, _CALLS_PER_THREAD * self._threads)):
                yield list(threads.map(function, step))


def _read_window(audio: Sliceable, first_frame: int, energy: Floats) -> Floats:
    """Also fills in the window's part of `energy`."""
    samples = audio[first_frame * FRAME_SAMPLES : first_frame * FRAME_SAMPLES + WINDOW_SAMPLES]
    count = max(len(samples) - OFFSET_SAMPLES, 0) // FRAME_SAMPLES
    frames = samples[OFFSET_SAMPLES : OFFSET_SAMPLES + count * FRAME_SAMPLES].reshape(count, FRAME_SAMPLES)
    energy[first_frame : first_frame + count] = (frames**2).mean(axis=1)
    return np.pad(samples, (0, WINDOW_SAMPLES - len(samples)))


def _read_stretch(audio: Sliceable, stretch: SpeechStretch) -> Floats:
    start, end = (frame * FRAME_SAMPLES + OFFSET_SAMPLES for frame in (stretch.start, stretch.end))
    frames = audio[start:end].reshape(-1, FRAME_SAMPLES)
    return (frames[stretch.solo] if stretch.is_heard_alone else frames).ravel()
