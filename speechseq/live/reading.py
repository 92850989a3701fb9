"""Reads speech as it arrives, with a network that was trained on whole utterances."""

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.features import normalised
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import HOPS_PER_FRAME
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


class RollingReading:
    """Each step encodes only the newest frames. Older ones are frozen in the network and the search."""

    def __init__(self, reader: FrameReader, start: int) -> None:
        self._reader = reader
        self._start = self._frozen = start
        self._state: State | None = None
        self._search = reader.new_search(start)
        self._searched: list[Floats] = []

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
        self._searched.append(log_probs[:advance])
        guess = self._search.fork()
        guess.feed(log_probs[advance:])
        return self._reader.best_words(guess)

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

    def read(self, timeline: Timeline, anchor: FrameWord | None) -> list[FrameWord]:
        piece = piece_of(timeline, self._start, timeline.end)
        reading = self._reader.decode(piece, self._reader.encode(piece), language=self._language)
        return reading.words if reading.is_speech else []

    def forget_before(self, frame: int) -> None:
        self._start = frame

    def use(self, reader: AnyReader) -> None:
        self._reader = reader
