"""Reads speech as it arrives, with a network that was trained on whole utterances."""

from typing import NamedTuple

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.features import normalised
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import HOPS_PER_FRAME
from speechseq.live.commits import Committer
from speechseq.offline.frame_reader import FrameReader
from speechseq.offline.pieces import piece_of
from speechseq.offline.reader import AnyReader
from speechseq.runtime.runner import State
from speechseq.search.words import FrameWord

# All in frames.
_STATISTICS_FRAMES = 188  # 15 s
# A frame is frozen only after it has been read with this much audio to its right.
_LOOKAHEAD = 12
_MOST_UNFROZEN = 48
_BEFORE_ANCHOR = 2
_DRIFT = 1  # by which the anchor may have moved since it was expected


class _Freeze(NamedTuple):
    log_probs: Floats  # of the frames to freeze
    state: State  # after them
    edge: int  # of the reading that gave both


class RollingReading:
    """Each step encodes only the newest frames. Older ones are frozen in the network and the search."""

    def __init__(self, reader: FrameReader, start: int) -> None:
        self._reader = reader
        self._start = self._frozen = start
        self._state: State | None = None
        self._search = reader.new_search(start)
        self._searched: list[Floats] = []
        self._proposed: _Freeze | None = None

    def read(self, timeline: Timeline, committer: Committer) -> list[FrameWord]:
        """The words up to the timeline's end. The last committed word stays open to the next reading.

        The network must be told what to freeze before this reading settles any word. So it is told what is
        expected, which spares a sixth of the frames, and its state is used only if that came true.
        """
        freeze = self._proposed
        if freeze and len(freeze.log_probs) <= self._advance(committer.last, freeze.edge) + _DRIFT:
            self._frozen, self._state = self._frozen + len(freeze.log_probs), freeze.state
            self._search.feed(freeze.log_probs)
            self._searched.append(freeze.log_probs)
        end = timeline.end
        advance = self._advance(committer.expected_last(end), end)
        power = timeline.power(max(self._start - 1, end - _STATISTICS_FRAMES), end)
        hops = (end - self._frozen + 1) * HOPS_PER_FRAME
        # The step's frame of context is missing at the very start of a stream.
        features = normalised(np.pad(power, ((max(hops - len(power), 0), 0), (0, 0))))[-hops:]
        log_probs, state = self._reader.runner.step(features, self._state, advance)
        self._proposed = _Freeze(log_probs[:advance], state, end)
        guess = self._search.fork()
        guess.feed(log_probs)
        return self._reader.best_words(guess)

    def _advance(self, anchor: FrameWord | None, edge: int) -> int:
        wanted = min(anchor.start - _BEFORE_ANCHOR if anchor else self._frozen, edge - _LOOKAHEAD)
        return max(wanted, edge - _MOST_UNFROZEN, self._frozen) - self._frozen

    def forget_before(self, frame: int) -> None:
        """All that is frozen goes, which lies before the last committed word."""
        self._search, self._searched = self._reader.new_search(self._frozen), []

    def use(self, reader: AnyReader) -> None:
        """Search the utterance so far again, with other settings."""
        assert isinstance(reader, FrameReader)
        self._reader, self._search = reader, reader.new_search(self._frozen - sum(map(len, self._searched)))
        for frames in self._searched:
            self._search.feed(frames)


class Rereading:
    """For a network that has no state to carry: each reading is of the whole utterance so far."""

    every = 12  # frames between readings, since each costs as much as the longest

    def __init__(self, reader: AnyReader, start: int, language: str | None) -> None:
        self._reader, self._start, self._language = reader, start, language

    def read(self, timeline: Timeline, committer: Committer) -> list[FrameWord]:
        piece = piece_of(timeline, self._start, timeline.end)
        reading = self._reader.decode(piece, self._reader.encode(piece), language=self._language)
        return reading.words if reading.is_speech else []

    def forget_before(self, frame: int) -> None:
        self._start = frame

    def use(self, reader: AnyReader) -> None:
        self._reader = reader
