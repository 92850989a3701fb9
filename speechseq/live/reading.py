"""Reads speech as it arrives, with a network that was trained on whole utterances."""

import numpy as np

from speechseq.audio.features import normalised
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import HOPS_PER_FRAME
from speechseq.offline.reader import Reader
from speechseq.runtime.runner import State
from speechseq.search.words import FrameWord

# All in frames.
_STATISTICS_FRAMES = 188  # 15 s
# A frame is frozen only after it has been read with this much audio to its right.
_LOOKAHEAD = 12
_MOST_UNFROZEN = 48
_BEFORE_ANCHOR = 2


class RollingReading:
    """Each step encodes only the newest frames. Older ones are frozen in the network and the search."""

    def __init__(self, reader: Reader, start: int) -> None:
        self._reader = reader
        self._start = self._frozen = start
        self._state: State | None = None
        self._search = reader.new_search(start)

    def read(self, timeline: Timeline, anchor: FrameWord | None) -> list[FrameWord]:
        """The words up to the timeline's end. `anchor` and what follows stay open to the next reading."""
        end = timeline.end
        wanted = min(anchor.start - _BEFORE_ANCHOR if anchor else self._frozen, end - _LOOKAHEAD)
        advance = max(wanted, end - _MOST_UNFROZEN, self._frozen) - self._frozen
        power = timeline.power(max(self._start - 1, end - _STATISTICS_FRAMES), end)
        hops = (end - self._frozen + 1) * HOPS_PER_FRAME
        # The step's frame of context is missing at the very start of a stream.
        features = normalised(np.pad(power, ((max(hops - len(power), 0), 0), (0, 0))))[-hops:]
        log_probs, self._state = self._reader.runner.step(features, self._state, advance)
        self._frozen += advance
        self._search.feed(log_probs[:advance])
        guess = self._search.fork()
        guess.feed(log_probs[advance:])
        return self._reader.best_words(guess)

    def forget_frozen_words(self) -> None:
        self._search = self._reader.new_search(self._frozen)
