"""The small network on a live signal. It rests while nothing is active."""

from typing import NamedTuple

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.timeline import Timeline
from speechseq.models.phonemes.features import TICKS_PER_FRAME, Leveller, pooled
from speechseq.models.phonemes.model import phoneme_network
from speechseq.runtime.small_runner import SmallRunner

LOOKAHEAD_TICKS = 5

_QUIET_FRAMES_BEFORE_REST = 10
_WARM_UP_FRAMES = 6


class Heard(NamedTuple):
    first_tick: int
    log_probs: Floats  # [ticks, phonemes]
    embeddings: Floats


class PhonemeStream:
    """Follows a timeline from frame `start`."""

    def __init__(self, start: int = 0, network: SmallRunner | None = None) -> None:
        self._network = network or phoneme_network()
        self._begin_at(start)

    def _begin_at(self, frame: int) -> None:
        self._position = self._rested_to = frame
        self._awake = False
        self._leveller, self._state = Leveller(), self._network.initial_state()

    def hear(self, timeline: Timeline, end: int, ended: bool = False) -> Heard | None:
        """Up to frame `end`. None while it rests."""
        since = (
            max(self._position - _QUIET_FRAMES_BEFORE_REST, timeline.start)
            if self._awake
            else self._rested_to
        )
        active = np.flatnonzero(timeline.active(since, end))
        self._rested_to = end
        if not len(active):
            self._awake = False
            return None
        if not self._awake and (start := since + int(active[0]) - _WARM_UP_FRAMES) > self._position:
            self._begin_at(start)
        self._awake = True
        power = pooled(timeline.power(self._position, end))
        if ended:
            power = np.pad(power, ((0, 40), (0, 0)))  # lets the last sounds through the lookahead
        first_tick = self._position * TICKS_PER_FRAME - LOOKAHEAD_TICKS
        self.features = self._leveller.feed(power)
        results, self._state = self._network.run(self.features, self._state)
        self._position = end
        return Heard(first_tick, *results)
