"""Cuts audio of any length into chunks for the network, at pauses and without long silences."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from speechseq.arrays import Flags, Floats
from speechseq.audio.cmvn import padded_cmvn, padding_frames
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import FRAME, FRAME_SECONDS, HOPS_PER_FRAME, frames_in, seconds

MARGIN_FRAMES = 5  # kept around activity, for soft first and last sounds
_SHORTEST_REST_FRAMES = 40
_SHORTEST_TO_HALVE_FRAMES = 50
_NEAR_FRAMES = 8


class ChunkingOptions(NamedTuple):
    """Unbroken speech is cut at its quietest between the two durations, and any speech at a long silence."""

    # Attention costs more per second as chunks grow, and accuracy stops rising at about this length.
    min_speech_duration_s: float = 8.0
    max_speech_duration_s: float = 16.0
    min_silence_duration_s: float = 1.6
    mel_bands: int = 80  # of the spectrogram that the VAD reads


DEFAULT_CHUNKING = ChunkingOptions()


class Chunk(NamedTuple):
    start: float
    end: float
    samples: Floats
    power: Floats  # the VAD's mel power of `frames`, so that a model which takes the same need not redo it
    cut: int | None = None  # the frame at which the next chunk takes over, if speech goes on without a break

    @property
    def frames(self) -> range:
        first = round(self.start / FRAME_SECONDS)
        return range(first, first + -(-len(self.samples) // FRAME))

    def loudness(self) -> Floats:
        """Of each of `frames`, in standard deviations."""
        padding = padding_frames(self.power)
        features = padded_cmvn(self.power, padding)
        levels: Floats = features.reshape(len(features) // HOPS_PER_FRAME, -1).mean(axis=1)
        return levels[padding:][: len(self.frames)]

    def voiced(self) -> Flags:
        """Which of `frames` stand out from the chunk's pauses, judged by the speaker who is near."""
        quiet, loud = np.percentile(levels := self.loudness(), [5, 95])
        nearby = (
            sliding_window_view(np.pad(levels, _NEAR_FRAMES, "edge"), 2 * _NEAR_FRAMES + 1).max(axis=1)
            - quiet
        )
        flags: Flags = levels - quiet > 0.4 * np.clip(nearby, 0.4 * (loud - quiet), loud - quiet)
        return flags


def chunk_of(timeline: Timeline, start: int, end: int) -> Chunk:
    start, end = timeline.without_silent_edges(start, end)
    samples = timeline.samples(start, end)
    return Chunk(seconds(start), min(seconds(end), timeline.seconds), samples, timeline.power(start, end))


def part_of(chunk: Chunk, start: int, end: int, mel_bands: int | None = None) -> Chunk:
    """Those of its frames, as a chunk of their own."""
    first = chunk.frames.start
    timeline = Timeline(mel_bands or chunk.power.shape[1])
    timeline.feed(chunk.samples[(start - first) * FRAME : (end - first) * FRAME])
    timeline.finish()
    part = chunk_of(timeline, 0, timeline.end)
    return part._replace(start=round(part.start + seconds(start), 3), end=round(part.end + seconds(start), 3))


def halves_of(chunk: Chunk) -> list[Chunk]:
    """Cut at the quietest point of its middle. One too short to hold two phrases has no halves."""
    if len(chunk.frames) < _SHORTEST_TO_HALVE_FRAMES:
        return []
    frames, quarter = chunk.frames, len(chunk.frames) // 4
    cut = frames[quarter + int(np.convolve(chunk.loudness(), np.ones(3), "same")[quarter:-quarter].argmin())]
    return [part_of(chunk, frames.start, cut), part_of(chunk, cut, frames.stop)]


def cut_into_chunks(blocks: Iterable[Floats], options: ChunkingOptions = DEFAULT_CHUNKING) -> Iterator[Chunk]:
    timeline = Timeline(options.mel_bands)
    for block in blocks:
        timeline.feed(block)
        yield from _take_chunks(timeline, options, ended=False)
    timeline.finish()
    yield from _take_chunks(timeline, options, ended=True)


def _take_chunks(timeline: Timeline, options: ChunkingOptions, ended: bool) -> Iterator[Chunk]:
    shortest, longest = frames_in(options.min_speech_duration_s), frames_in(options.max_speech_duration_s)
    while len(active := np.flatnonzero(timeline.active(timeline.start, timeline.end)) + timeline.start):
        timeline.forget_before(int(active[0]) - MARGIN_FRAMES)
        start = timeline.start
        silences = np.diff(active, append=timeline.end)
        before_long_silence = active[silences > frames_in(options.min_silence_duration_s)]
        last = int(before_long_silence[0] if len(before_long_silence) else active[-1])
        if last - start >= longest + _SHORTEST_REST_FRAMES:
            end = cut = timeline.quietest(start + shortest, start + longest)
        elif len(before_long_silence) or ended:
            cut, end = None, min(last + 1 + MARGIN_FRAMES, timeline.end)
        else:
            return
        yield chunk_of(timeline, start, end)._replace(cut=cut)
        timeline.forget_before(end)
    timeline.forget_before(timeline.end - MARGIN_FRAMES)
