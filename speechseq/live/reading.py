"""Reads speech as it arrives, with a network that was trained on whole utterances."""

from typing import NamedTuple

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.chunking import chunk_of
from speechseq.audio.cmvn import normalised
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import HOPS_PER_FRAME
from speechseq.decoding.words import FrameWord
from speechseq.live.commits import Committer
from speechseq.models.frame_synchronous import FrameModel
from speechseq.models.parakeet.runner import StreamState
from speechseq.models.protocol import AnyModel

# All in frames.
_STATISTICS_FRAMES = 188  # 15 s
# A frame is frozen only after it has been read with this much audio to its right.
_LOOKAHEAD = 12
_MOST_UNFROZEN = 48
_BEFORE_ANCHOR = 2
_DRIFT = 1  # by which the anchor may have moved since it was expected


class _Freeze(NamedTuple):
    log_probs: Floats  # of the frames to freeze
    state: StreamState  # after them
    edge: int  # of the reading that gave both


class RollingReading:
    """Each step encodes only the newest frames. Older ones are frozen in the network and the search."""

    def __init__(self, model: FrameModel, start: int) -> None:
        self._reader = model
        self._start = self._frozen = start
        self._state: StreamState | None = None
        self._search = model.new_search(start)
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

    def use(self, model: AnyModel) -> None:
        """Search the utterance so far again, with other settings."""
        assert isinstance(model, FrameModel)
        self._reader, self._search = model, model.new_search(self._frozen - sum(map(len, self._searched)))
        for frames in self._searched:
            self._search.feed(frames)


class Rereading:
    """For a network that has no state to carry: each reading is of the whole utterance so far."""

    every = 12  # frames between readings, since each costs as much as the longest

    def __init__(self, model: AnyModel, start: int, language: str | None) -> None:
        self._reader, self._start, self._language = model, start, language

    def read(self, timeline: Timeline, committer: Committer) -> list[FrameWord]:
        chunk = chunk_of(timeline, self._start, timeline.end)
        reading = self._reader.decode(chunk, self._reader.encode(chunk), language=self._language)
        return reading.words if reading.is_speech else []

    def forget_before(self, frame: int) -> None:
        self._start = frame

    def use(self, model: AnyModel) -> None:
        self._reader = model
