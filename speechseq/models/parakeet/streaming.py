"""Decodes speech as it arrives, with a network that was trained on whole utterances."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import HOPS_PER_FRAME
from speechseq.decoding.words import FrameWord
from speechseq.models.parakeet.encoder import FastConformerEncoder, StreamState
from speechseq.models.protocol import FrameModel

_STATISTICS_FRAMES = 188  # 15 s
# A frame is frozen only after it has been encoded with this much audio to its right.
_LOOKAHEAD_FRAMES = 12
_MOST_UNFROZEN_FRAMES = 48
_BEFORE_ANCHOR_FRAMES = 2
_DRIFT_FRAMES = 1  # by which the anchor may have moved since it was expected


class _Freeze(NamedTuple):
    log_probs: Floats  # of the frames to freeze
    state: StreamState  # after them
    edge: int  # of the step that gave both


class CacheAwareDecoder:
    """Each step encodes only the newest frames. Older ones are frozen in the network and the search."""

    def __init__(
        self,
        model: FrameModel,
        encoder: FastConformerEncoder,
        normalise: Callable[[Floats], Floats],
        start: int,
    ) -> None:
        self._model, self._encoder, self._normalise = model, encoder, normalise
        self._start = self._frozen = start
        self._state: StreamState | None = None
        self._search = model.new_search(start)
        self._searched: list[Floats] = []
        self._proposed: _Freeze | None = None
        self._unfrozen: list[Floats] = []

    def decode(
        self, timeline: Timeline, last: FrameWord | None, next_last: FrameWord | None
    ) -> list[FrameWord]:
        """The words up to the timeline's end. The last committed word stays open to the next step.

        The network must be told what to freeze before this step settles any word. So it is told what is
        expected, which spares a sixth of the frames, and its state is used only if that came true.
        """
        freeze = self._proposed
        if freeze and len(freeze.log_probs) <= self._advance(last, freeze.edge) + _DRIFT_FRAMES:
            self._frozen, self._state = self._frozen + len(freeze.log_probs), freeze.state
            self._search.feed(freeze.log_probs)
            self._searched.append(freeze.log_probs)
        end = timeline.end
        advance = self._advance(next_last, end)
        power = timeline.power(max(self._start - 1, end - _STATISTICS_FRAMES), end)
        hops = (end - self._frozen + 1) * HOPS_PER_FRAME
        # The step's frame of context is missing at the very start of a stream.
        features = self._normalise(np.pad(power, ((max(hops - len(power), 0), 0), (0, 0))))[-hops:]
        log_probs, state = self._encoder.step(features, self._state, advance)
        self._proposed = _Freeze(log_probs[:advance], state, end)
        self._unfrozen = [log_probs]
        guess = self._search.fork()
        guess.feed(log_probs)
        return self._model.best_words(guess)

    def outputs(self) -> tuple[int, Floats]:
        return self._frozen - sum(map(len, self._searched)), np.concatenate(self._searched + self._unfrozen)

    def _advance(self, anchor: FrameWord | None, edge: int) -> int:
        wanted = min(
            anchor.start - _BEFORE_ANCHOR_FRAMES if anchor else self._frozen, edge - _LOOKAHEAD_FRAMES
        )
        return max(wanted, edge - _MOST_UNFROZEN_FRAMES, self._frozen) - self._frozen

    def forget_before(self, frame: int) -> None:
        """All that is frozen goes, which lies before the last committed word."""
        self._search, self._searched = self._model.new_search(self._frozen), []

    def use(self, model: FrameModel) -> None:
        """Search the utterance so far again, with other settings."""
        self._model, self._search = model, model.new_search(self._frozen - sum(map(len, self._searched)))
        for frames in self._searched:
            self._search.feed(frames)
