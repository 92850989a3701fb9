"""Greedy search for a transducer that predicts each token's duration."""

import copy
from typing import Self

from speechseq.arrays import Floats
from speechseq.decoding.ctc import Spike, TokenHypothesis
from speechseq.models.parakeet.transducer_runner import TransducerRunner

_MOST_TOKENS_IN_A_FRAME = 10


class TransducerSearch:
    """It is fed the encoder's outputs, and skips those that a token's duration covers."""

    def __init__(self, decoder: TransducerRunner, blank: int, first_frame: int = 0) -> None:
        self._decoder, self._blank = decoder, blank
        self._frame = self._fed_to = first_frame
        self._prediction = decoder.first
        self._best = TokenHypothesis((), 0.0)

    def feed(self, frames: Floats) -> None:
        first, self._fed_to = self._fed_to, self._fed_to + len(frames)
        spikes, total, in_frame = list(self._best.spikes), self._best.log_prob, 0
        while self._frame < self._fed_to:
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
