"""Who spoke when, in one recording."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby, islice
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.units import SAMPLE_RATE
from speechseq.models.speakers.assignment import Diarization, assign, match_voices
from speechseq.models.speakers.clustering import Embeddings, Labels, cluster
from speechseq.models.speakers.embedder import Embedder
from speechseq.models.speakers.network import Network
from speechseq.models.speakers.segmentation import (
    FRAME_SAMPLES,
    FRAME_SECONDS,
    OFFSET_SAMPLES,
    WINDOW_SAMPLES,
    SegmentedWindow,
    SpeechStretch,
    count_frames,
    find_links,
    find_stretches,
    place_windows,
)
from speechseq.models.speakers.sittings import join_sittings, through_telephone
from speechseq.models.speakers.spectra import Spectra

Item = TypeVar("Item")

# Of the diarizer's time, on continuous speech.
_SEGMENTATION_SHARE = 0.35
_MOST_THREADS = 8  # each holds a batch and the network's working memory
_CALLS_PER_THREAD = 4  # in one step
_CARD_BATCH = 16  # on the CPU, a batch takes more memory than it saves time
# The embedder has no mask, so a batch is of one length. Stretches are trimmed to a multiple of this.
_LENGTH_STEP_FRAMES = 5
_SHORTEST_VOICE_SECONDS = 1.0
_SAMPLE_SECONDS = 6  # of a speaker, by which they are compared with another


class Sliceable(Protocol):
    """Samples at 16 kHz, in an array or on disk."""

    def __len__(self) -> int: ...

    def __getitem__(self, span: slice, /) -> Floats: ...


class _Analysis(NamedTuple):
    stretches: list[SpeechStretch]
    embeddings: Embeddings
    labels: Labels
    spectra: Spectra


class Diarizer:
    """It holds no state of any recording, so threads share one."""

    def __init__(self, segmentation: Network, embedder: Embedder, threads: int = 1) -> None:
        self._segmentation, self._embedder = segmentation, embedder
        self._threads = min(threads, _MOST_THREADS)

    def diarize(
        self, audio: Sliceable, speakers: int | None = None, voices: Mapping[str, Floats] | None = None
    ) -> Generator[float, None, Diarization]:
        """Yields the share that is done after each short step. `voices` are from `learn_voice`, by name."""
        analysis = yield from self._analyse(audio, speakers)
        if analysis is None:
            return Diarization([], np.zeros((0, 1), np.float32), {})
        stretches, embeddings, labels, spectra = analysis
        names = match_voices(embeddings, labels, voices or {})
        return Diarization(*assign(stretches, embeddings, labels, spectra), names)

    def learn_voice(self, audio: Sliceable) -> Generator[float, None, Floats | None]:
        """The vector of whoever speaks most in a clip, or None if nobody speaks for long enough."""
        analysis = yield from self._analyse(audio, None)
        if analysis is None:
            return None
        sums, seconds = analysis.embeddings.sum_by(analysis.embeddings.complete(analysis.labels))
        return sums[seconds.argmax()] / seconds.max() if seconds.max() >= _SHORTEST_VOICE_SECONDS else None

    def _analyse(self, audio: Sliceable, speakers: int | None) -> Generator[float, None, _Analysis | None]:
        spectra = Spectra(count_frames(len(audio)))
        windows = yield from self._segment(audio, spectra)
        if not (stretches := find_stretches(windows, spectra.frames, spectra.find_cut)):
            return None
        links = find_links(windows, stretches)
        del windows
        embeddings = yield from self._embed(audio, stretches)
        labels = yield from cluster(embeddings, links, speakers)
        if speakers is None:
            labels = yield from join_sittings(labels, lambda some: self._sample(audio, stretches, some))
        return _Analysis(stretches, embeddings, labels, spectra)

    def _segment(self, audio: Sliceable, spectra: Spectra) -> Generator[float, None, list[SegmentedWindow]]:
        """Also fills in `spectra`."""
        firsts, windows = place_windows(len(audio)), list[SegmentedWindow]()
        size = _CARD_BATCH if self._segmentation.cuda else 1
        batches = map(np.stack, _batched((_read_window(audio, first)[None] for first in firsts), size))
        for inputs, outputs in self._map(self._segmentation.run, batches):
            for samples, output in zip(inputs, outputs, strict=True):
                windows.append(SegmentedWindow(firsts[len(windows)], np.exp(output).astype(np.float16)))
                spectra.measure(windows[-1], samples[0])
            yield _SEGMENTATION_SHARE * len(windows) / len(firsts)
        return windows

    def _embed(
        self, audio: Sliceable, stretches: Sequence[SpeechStretch]
    ) -> Generator[float, None, Embeddings]:
        frames = np.array([len(stretch.list_clear_frames()) for stretch in stretches])
        # The longest first, so that the working memory which they need serves all the rest.
        order = np.argsort(-frames, kind="stable").tolist()
        shares = frames[order].cumsum() / frames.sum()
        batches = (
            np.stack([_read_stretch(audio, stretches[index]) for index in some])
            for _, alike in groupby(order, lambda index: frames[index] // _LENGTH_STEP_FRAMES)
            for some in _batched(alike, _CARD_BATCH if self._embedder.takes_batches else 1)
        )
        vectors, done = np.zeros((len(stretches), self._embedder.dimensions), np.float32), 0
        for _, outputs in self._map(self._embedder.embed, batches):
            vectors[order[done : done + len(outputs)]] = outputs
            done += len(outputs)
            yield _SEGMENTATION_SHARE + (1 - _SEGMENTATION_SHARE) * float(shares[done - 1])
        seconds = FRAME_SECONDS * frames * [stretch.is_heard_alone for stretch in stretches]
        return Embeddings(vectors, seconds.astype(np.float32))

    def _sample(self, audio: Sliceable, stretches: Sequence[SpeechStretch], members: Labels) -> Floats:
        """The embeddings of one speaker's longest stretches together: as they are, and over a telephone."""
        samples = np.zeros(0, np.float32)
        for index in sorted(members.tolist(), key=lambda index: -np.count_nonzero(stretches[index].solo)):
            samples = np.concatenate([samples, _read_stretch(audio, stretches[index])])
            if len(samples) >= _SAMPLE_SECONDS * SAMPLE_RATE:
                break
        samples = samples[: _SAMPLE_SECONDS * SAMPLE_RATE]
        return np.vstack(
            [self._embedder.embed(heard[None]) for heard in (samples, through_telephone(samples))]
        )

    def _map(
        self, function: Callable[[Floats], Floats], inputs: Iterable[Floats]
    ) -> Iterator[tuple[Floats, Floats]]:
        """Each input with its result. A few are read at a time, and no thread works between the steps."""
        with ThreadPoolExecutor(self._threads, "speechseq") as threads:
            for step in _batched(inputs, _CALLS_PER_THREAD * self._threads):
                yield from zip(step, list(threads.map(function, step)), strict=True)


def _batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def _read_window(audio: Sliceable, first_frame: int) -> Floats:
    samples = audio[first_frame * FRAME_SAMPLES : first_frame * FRAME_SAMPLES + WINDOW_SAMPLES]
    return np.pad(samples, (0, WINDOW_SAMPLES - len(samples)))


def _read_stretch(audio: Sliceable, stretch: SpeechStretch) -> Floats:
    start, end = (frame * FRAME_SAMPLES + OFFSET_SAMPLES for frame in (stretch.start, stretch.end))
    frames = stretch.list_clear_frames() - stretch.start
    spare = len(frames) % _LENGTH_STEP_FRAMES
    return audio[start:end].reshape(-1, FRAME_SAMPLES)[frames[spare // 2 :][: len(frames) - spare]].ravel()
