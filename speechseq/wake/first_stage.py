"""The small network that is always on, and rests while the VAD finds nothing."""

from typing import NamedTuple

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.timeline import Timeline
from speechseq.models.phonemes.features import TICKS_PER_FRAME, Leveller, pooled
from speechseq.models.phonemes.model import phoneme_network

BANDS = 80  # of the timeline, where no recogniser has a say
LOOKAHEAD_TICKS = 5

_QUIET_FRAMES_BEFORE_REST = 10
_WARM_UP_FRAMES = 6


class Heard(NamedTuple):
    first_tick: int
    log_probs: Floats  # [ticks, phonemes]
    embeddings: Floats


def heard_in(features: Floats) -> Heard:
    """A whole clip, which should end in `LOOKAHEAD_TICKS` ticks of background."""
    results, _ = phoneme_network().run(features, phoneme_network().initial_state())
    return Heard(0, *(result[LOOKAHEAD_TICKS:] for result in results))


class FirstStage:
    """Follows a timeline from frame `start`, and rests while nothing rises above the background."""

    def __init__(self, start: int = 0) -> None:
        self._begin_at(start)

    def _begin_at(self, frame: int) -> None:
        self._position = self._rested_to = frame
        self._awake = False
        self._leveller, self._state = Leveller(), phoneme_network().initial_state()

    def hear(self, timeline: Timeline, ended: bool) -> Heard | None:
        since = (
            max(self._position - _QUIET_FRAMES_BEFORE_REST, timeline.start)
            if self._awake
            else self._rested_to
        )
        active = np.flatnonzero(timeline.active(since, timeline.end))
        self._rested_to = timeline.end
        if not len(active):
            self._awake = False
            return None
        if not self._awake and (start := since + int(active[0]) - _WARM_UP_FRAMES) > self._position:
            self._begin_at(start)
        self._awake = True
        power = pooled(timeline.power(self._position, timeline.end))
        if ended:
            power = np.pad(power, ((0, 40), (0, 0)))  # lets the last sounds through the lookahead
        first_tick = self._position * TICKS_PER_FRAME - LOOKAHEAD_TICKS
        results, self._state = phoneme_network().run(self._leveller.feed(power), self._state)
        self._position = timeline.end
        return Heard(first_tick, *results)
