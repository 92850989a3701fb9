"""Cuts audio of any length into pieces for the network, at pauses and without long silences."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.features import whole_utterance
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import seconds

# All in frames of 80 ms.
MARGIN = 5  # kept around activity, for soft first and last sounds
_LONG_SILENCE = 20
# Attention costs more per second as pieces grow, and accuracy stops rising at about this length.
SHORTEST_CUT, LONGEST_CUT = 100, 200
_SHORTEST_REST = 40


class Piece(NamedTuple):
    features: Floats
    first_frame: int  # of the features, so before `start` by any padding
    start: float
    end: float


def piece_of(timeline: Timeline, start: int, end: int) -> Piece:
    start, end = timeline.without_silent_edges(start, end)
    features, padding = whole_utterance(timeline.power(start, end))
    return Piece(features, start - padding, seconds(start), min(seconds(end), timeline.seconds))


def cut_into_pieces(blocks: Iterable[Floats], bands: int) -> Iterator[Piece]:
    timeline = Timeline(bands)
    for block in blocks:
        timeline.feed(block)
        yield from _take_pieces(timeline, ended=False)
    timeline.finish()
    yield from _take_pieces(timeline, ended=True)


def _take_pieces(timeline: Timeline, ended: bool) -> Iterator[Piece]:
    while len(active := np.flatnonzero(timeline.active(timeline.start, timeline.end)) + timeline.start):
        timeline.forget_before(int(active[0]) - MARGIN)
        start = timeline.start
        silences = np.diff(active, append=timeline.end)
        before_long_silence = active[silences > _LONG_SILENCE]
        last = int(before_long_silence[0] if len(before_long_silence) else active[-1])
        if last - start >= LONGEST_CUT + _SHORTEST_REST:
            end = timeline.quietest(start + SHORTEST_CUT, start + LONGEST_CUT)
        elif len(before_long_silence) or ended:
            end = min(last + 1 + MARGIN, timeline.end)
        else:
            return
        yield piece_of(timeline, start, end)
        timeline.forget_before(end)
    timeline.forget_before(timeline.end - MARGIN)
