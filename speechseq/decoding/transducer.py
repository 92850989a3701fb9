"""Greedy search for a transducer that predicts each token's duration."""

import copy
from typing import Any, Protocol, Self

from speechseq.arrays import Floats
from speechseq.decoding.ctc import Spike, TokenHypothesis

_MOST_TOKENS_IN_A_FRAME = 10


class TransducerDecoder(Protocol):
    first: Any  # the prediction before any token

    def predict(self, before: Any, token: int) -> Any: ...

    def join(self, frame: Floats, prediction: Any) -> tuple[Floats, int]:
        """The log-probability of each token, and the number of frames to move on by."""


class TransducerSearch:
    """It is fed the encoder's outputs, and skips those that a token's duration covers."""

    def __init__(self, decoder: TransducerDecoder, blank: int, first_frame: int = 0) -> None:
        self._decoder, self._blank = decoder, blank
        self._frame = self.frame = first_frame
        self._prediction = decoder.first
        self._best = TokenHypothesis((), 0.0)

    def feed(self, frames: Floats) -> None:
        first, self.frame = self.frame, self.frame + len(frames)
        spikes, total, in_frame = list(self._best.spikes), self._best.log_prob, 0
        while self._frame < self.frame:
            log_probs, duration = self._decoder.join(frames[self._frame - first], self._prediction)
            token = int(log_probs.argmax())
            total += (log_prob := float(log_probs[token]))
            if token != self._blank:
                spikes.append(Spike(token, self._frame, self._frame + max(duration, 1), log_prob))
                self._prediction = self._decoder.predict(self._prediction, token)
            in_frame += 1
            if duration or token == self._blank or in_frame == _MOST_TOKENS_IN_A_FRAME:
                self._frame, in_frame = self._frame + max(duration, 1), 0
        self._best = TokenHypothesis(tuple(spikes), total)

    def hypotheses(self) -> list[TokenHypothesis]:
        return [self._best]

    def fork(self) -> Self:
        return copy.copy(self)
