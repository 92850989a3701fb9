"""Decodes speech as it arrives, with a network that was trained on whole utterances."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import HOPS_PER_FRAME
from speechseq.decoding.ctc import GreedySearch, make_blank_frames
from speechseq.decoding.words import FrameWord
from speechseq.models.parakeet.encoder import FastConformerEncoder, StreamState
from speechseq.models.protocol import FrameModel

_STATISTICS_FRAMES = 188  # 15 s
_MOST_UNFROZEN_FRAMES = 48
_BEFORE_ANCHOR_FRAMES = 2
_ECHO_FRAMES = 4  # by which a token may move between two steps


class _Freeze(NamedTuple):
    log_probs: Floats  # of the frames to freeze
    state: StreamState  # after them
    edge: int  # of the step that gave both


class CacheAwareDecoder:
    """Each step encodes only the newest frames. Older ones are frozen in the network and the search."""

    # A frame is frozen only after it has been encoded with this much audio to its right.
    lookahead_frames = 12
    drift_frames = 1  # by which the anchor may have moved since it was expected
    # At the end of its input the network crowds in tokens early, to finish the sentence. Zeros after the
    # audio are a time mask, as in its training, and tell it that more may follow.
    masked_frames = 0
    # Near the edge the transducer is unsure of more words than CTC, and each holds up those behind it.
    longest_wait_frames: float = 8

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
        self._words: list[FrameWord] = []  # of the last step

    def decode(
        self, timeline: Timeline, last: FrameWord | None, next_last: FrameWord | None
    ) -> list[FrameWord]:
        """The words up to the timeline's end. Those after the last committed one stay open to the next step.

        The network must be told what to freeze before this step settles any word. So it is told what is
        expected, which spares a sixth of the frames, and its state is used only if that came true.
        """
        freeze = self._proposed
        if freeze and len(freeze.log_probs) <= self._advance(last, freeze.edge) + self.drift_frames:
            self._frozen, self._state = self._frozen + len(freeze.log_probs), freeze.state
            self._search.feed(freeze.log_probs)
            self._searched.append(freeze.log_probs)
            self._unfrozen = [self._unfrozen[0][len(freeze.log_probs) :]]
        end = timeline.end
        advance = self._advance(next_last, end)
        power = timeline.power(max(self._start - 1, end - _STATISTICS_FRAMES), end)
        hops = (end - self._frozen + 1) * HOPS_PER_FRAME
        # The step's frame of context is missing at the very start of a stream.
        features = self._normalise(np.pad(power, ((max(hops - len(power), 0), 0), (0, 0))))[-hops:]
        features = np.pad(features, ((0, self.masked_frames * HOPS_PER_FRAME), (0, 0)))
        log_probs, state = self._encoder.step(features, self._state, advance)
        log_probs = self._join(log_probs)
        self._proposed = _Freeze(log_probs[:advance], state, end)
        self._unfrozen = [log_probs[: end - self._frozen]]
        guess = self._search.fork()
        guess.feed(log_probs)
        self._words = self._model.best_words(guess)
        return self._words

    def outputs(self) -> tuple[int, Floats]:
        return self._frozen - sum(map(len, self._searched)), np.concatenate(self._searched + self._unfrozen)

    def _advance(self, anchor: FrameWord | None, edge: int) -> int:
        wanted = min(self._find_first_open(anchor, edge), edge - self.lookahead_frames)
        return max(wanted, edge - _MOST_UNFROZEN_FRAMES, self._frozen) - self._frozen

    def _find_first_open(self, anchor: FrameWord | None, edge: int) -> int:
        """The last committed word is encoded again, so that whatever the join breaks has been settled."""
        return anchor.start - _BEFORE_ANCHOR_FRAMES if anchor else self._frozen

    def _join(self, outputs: Floats) -> Floats:
        """A step's outputs, made fit to follow the frozen ones."""
        return outputs

    def forget_before(self, frame: int) -> None:
        """Of what is frozen. The rest may hold the last committed word, which marks the place."""
        while self._searched and self._frozen - sum(map(len, self._searched[1:])) <= frame:
            del self._searched[0]
        self.use(self._model)

    def use(self, model: FrameModel) -> None:
        """Search the utterance so far again, with other settings."""
        self._model, self._search = model, model.new_search(self._frozen - sum(map(len, self._searched)))
        for frames in self._searched:
            self._search.feed(frames)


class CtcCacheAwareDecoder(CacheAwareDecoder):
    """CTC's outputs can be mended at the join, so it freezes all the words that are committed."""

    lookahead_frames, drift_frames, masked_frames = 7, 0, 2
    longest_wait_frames = math.inf

    def _find_first_open(self, anchor: FrameWord | None, edge: int) -> int:
        if anchor is None:
            return self._frozen
        return next((word.start for word in self._words if word.start >= anchor.end), edge)

    def _join(self, outputs: Floats) -> Floats:
        if not self._searched:
            return outputs
        frozen = np.concatenate(self._searched[-2 * _ECHO_FRAMES :])[-2 * _ECHO_FRAMES :]
        return without_echo(frozen, self._unfrozen[0], outputs, self._model.vocabulary.blank)


def without_echo(frozen: Floats, earlier: Floats, later: Floats, blank: int) -> Floats:
    """`earlier` and `later` are two steps' log-probabilities for what follows `frozen`.

    Tokens move later as more is heard, so `later` may begin with some that are frozen already. They become
    blanks, unless `earlier` had them a second time too, as in "five five".
    """
    before, after = GreedySearch(blank), GreedySearch(blank, len(frozen))
    before.feed(np.concatenate([frozen, earlier]))
    after.feed(later)
    old, new = before.hypotheses()[0].spikes, after.hypotheses()[0].spikes
    count = sum(spike.start < len(frozen) for spike in old)
    for size in range(min(count, len(new)), 0, -1):
        tokens = [spike.token for spike in new[:size]]
        is_echo = all(
            first.token == second.token and second.start - first.end < _ECHO_FRAMES
            for first, second in zip(old[count - size : count], new, strict=False)
        )
        if is_echo and [spike.token for spike in old[count : count + size]] != tokens:
            frames = new[size - 1].end - len(frozen)
            return np.concatenate([make_blank_frames(frames, later.shape[1], blank), later[frames:]])
    return later
