"""ChunkingOptions audio of any length into chunks for the network, at pauses and without long silences."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from speechseq.arrays import Flags, Floats
from speechseq.audio.cmvn import whole_utterance
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import FRAME, FRAME_SECONDS, HOPS_PER_FRAME, seconds

# All in frames of 80 ms.
MARGIN = 5  # kept around activity, for soft first and last sounds
_SHORTEST_REST = 40
_SHORTEST_TO_HALVE = 50
_NEAR = 8


class ChunkingOptions(NamedTuple):
    """Speech is cut at its quietest between `shortest` and `longest`, and at any longer `silence`."""

    shortest: int
    longest: int
    silence: int


# Attention costs more per second as chunks grow, and accuracy stops rising at about this length.
USUAL_CUTS = ChunkingOptions(shortest=100, longest=200, silence=20)


class Chunk(NamedTuple):
    features: Floats
    first_frame: int  # of the features, so before `start` by any padding
    start: float
    end: float
    samples: Floats  # from `start` to `end`
    following: Floats  # a little more, where the timeline had it

    @property
    def frames(self) -> range:
        first = round(self.start / FRAME_SECONDS)
        return range(first, first + -(-len(self.samples) // FRAME))

    def loudness(self) -> Floats:
        """Of each of `frames`, in the features' units."""
        levels: Floats = self.features.reshape(len(self.features) // HOPS_PER_FRAME, -1).mean(axis=1)
        return levels[self.frames.start - self.first_frame :][: len(self.frames)]

    def voiced(self) -> Flags:
        """Which of `frames` stand out from the chunk's pauses, judged by the speaker who is near."""
        quiet, loud = np.percentile(levels := self.loudness(), [5, 95])
        nearby = sliding_window_view(np.pad(levels, _NEAR, "edge"), 2 * _NEAR + 1).max(axis=1) - quiet
        flags: Flags = levels - quiet > 0.4 * np.clip(nearby, 0.4 * (loud - quiet), loud - quiet)
        return flags


def chunk_of(timeline: Timeline, start: int, end: int) -> Chunk:
    start, end = timeline.without_silent_edges(start, end)
    features, padding = whole_utterance(timeline.power(start, end))
    sounds = timeline.samples(start, end), timeline.samples(end, end + _SHORTEST_REST)
    return Chunk(features, start - padding, seconds(start), min(seconds(end), timeline.seconds), *sounds)


def part_of(chunk: Chunk, start: int, end: int) -> Chunk:
    """Those of its frames, as a chunk of their own."""
    first = chunk.frames.start
    timeline = Timeline(chunk.features.shape[1])
    timeline.feed(chunk.samples[(start - first) * FRAME : (end - first) * FRAME])
    timeline.finish()
    part = chunk_of(timeline, 0, timeline.end)
    times = (round(time + seconds(start), 3) for time in (part.start, part.end))
    return Chunk(
        part.features, start + part.first_frame, next(times), next(times), part.samples, part.following
    )


def halves_of(chunk: Chunk) -> list[Chunk]:
    """Cut at the quietest point of its middle. One too short to hold two phrases has no halves."""
    if len(chunk.frames) < _SHORTEST_TO_HALVE:
        return []
    frames, quarter = chunk.frames, len(chunk.frames) // 4
    cut = frames[quarter + int(np.convolve(chunk.loudness(), np.ones(3), "same")[quarter:-quarter].argmin())]
    return [part_of(chunk, frames.start, cut), part_of(chunk, cut, frames.stop)]


def cut_into_chunks(
    blocks: Iterable[Floats], bands: int, cuts: ChunkingOptions = USUAL_CUTS
) -> Iterator[Chunk]:
    timeline = Timeline(bands)
    for block in blocks:
        timeline.feed(block)
        yield from _take_chunks(timeline, cuts, ended=False)
    timeline.finish()
    yield from _take_chunks(timeline, cuts, ended=True)


def _take_chunks(timeline: Timeline, cuts: ChunkingOptions, ended: bool) -> Iterator[Chunk]:
    while len(active := np.flatnonzero(timeline.active(timeline.start, timeline.end)) + timeline.start):
        timeline.forget_before(int(active[0]) - MARGIN)
        start = timeline.start
        silences = np.diff(active, append=timeline.end)
        before_long_silence = active[silences > cuts.silence]
        last = int(before_long_silence[0] if len(before_long_silence) else active[-1])
        if last - start >= cuts.longest + _SHORTEST_REST:
            end = timeline.quietest(start + cuts.shortest, start + cuts.longest)
        elif len(before_long_silence) or ended:
            end = min(last + 1 + MARGIN, timeline.end)
        else:
            return
        yield chunk_of(timeline, start, end)
        timeline.forget_before(end)
    timeline.forget_before(timeline.end - MARGIN)
