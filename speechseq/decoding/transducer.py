"""Greedy search for a transducer that predicts each token's duration, with detours through hotwords."""

import copy
import itertools
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from speechseq.arrays import Floats
from speechseq.decoding.biasing.hotwords import BETWEEN_WORDS, Hotwords, Matches
from speechseq.decoding.ctc import Spike, TokenHypothesis
from speechseq.decoding.vocabulary import Vocabulary

_MOST_TOKENS_IN_A_FRAME = 10
# However large a bonus, a detour's tokens must be among this many, and this near to the step's best.
_MOST_OPTIONS = 32
_DEEPEST_LOG_PROB = 15.0
_MOST_DETOURS_IN_A_STEP = 3
_MOST_DETOURS = 6
_MOST_PATHS = 3  # besides the detours


class TransducerDecoder(Protocol):
    first: Any  # the prediction before any token

    def predict(self, before: Any, token: int) -> Any: ...

    def join(self, frame: Floats, prediction: Any) -> tuple[Floats, int]:
        """The log-probability of each token, and the number of frames to move on by."""


class _Path(NamedTuple):
    """A detour has left the likeliest tokens, at a cost of `debt`, for a hotword that is not yet whole."""

    frame: int
    prediction: Any
    spikes: tuple[Spike, ...] = ()
    score: float = 0.0
    in_frame: int = 0  # tokens
    is_predicted: bool = True  # whether `prediction` has been fed the last token
    matches: Matches = BETWEEN_WORDS
    hope: float = 0.0
    debt: float = 0.0


class TransducerSearch:
    """It is fed the encoder's outputs, and skips those that a token's duration covers.

    A detour that finishes no hotword is dropped, so the text changes only where one is found.
    `token_costs` are taken off the log-probabilities wherever tokens are compared.
    """

    def __init__(
        self,
        decoder: TransducerDecoder,
        vocabulary: Vocabulary,
        first_frame: int = 0,
        hotwords: Hotwords | None = None,
        token_costs: Floats | None = None,
    ) -> None:
        self._decoder, self._vocabulary, self._hotwords = decoder, vocabulary, hotwords
        self._token_costs = token_costs
        self.frame = first_frame
        self._paths = [_Path(first_frame, decoder.first)]

    def feed(self, frames: Floats) -> None:
        first, self.frame = self.frame, self.frame + len(frames)
        paths = self._paths
        while (now := min(path.frame for path in paths)) < self.frame:
            grown = [path for path in paths if path.frame > now]
            for path in paths:
                if path.frame == now:
                    grown += self._extend(path, frames[now - first])
            paths = _prune(grown) if len(grown) > 1 else grown
        self._paths = paths

    def hypotheses(self, most: int | None = None) -> list[TokenHypothesis]:
        ended = [
            (path, self._hotwords.step(path.matches, " ").gain if self._hotwords else 0.0)
            for path in self._paths
        ]
        scored = [
            TokenHypothesis(path.spikes, path.score + gain) for path, gain in ended if gain or not path.debt
        ]
        return [max(scored, key=lambda hypothesis: hypothesis.log_prob)]

    def fork(self) -> Self:
        return copy.copy(self)  # feeding builds new paths and never changes the old ones

    def _extend(self, path: _Path, frame: Floats) -> list[_Path]:
        if not path.is_predicted:  # put off until now, since most detours are pruned first
            prediction = self._decoder.predict(path.prediction, path.spikes[-1].token)
            path = path._replace(prediction=prediction, is_predicted=True)
        log_probs, duration = self._decoder.join(frame, path.prediction)
        scores = log_probs if self._token_costs is None else log_probs - self._token_costs
        best = int(scores.argmax())
        paths = [self._follow(path, best, float(log_probs[best]), duration, 0.0)]
        if self._hotwords:
            lacking = scores[best] - scores
            near = np.flatnonzero(lacking < min(self._hotwords.largest_bonus - path.debt, _DEEPEST_LOG_PROB))
            options = [
                token for token in near[lacking[near].argsort()][:_MOST_OPTIONS].tolist() if token != best
            ]
            detours = (
                self._follow(path, token, float(log_probs[token]), duration, max(float(lacking[token]), 1e-6))
                for token in options
            )
            paths += itertools.islice(filter(None, detours), _MOST_DETOURS_IN_A_STEP)
        return list(filter(None, paths))

    def _follow(
        self, path: _Path, token: int, log_prob: float, duration: int, lacking: float
    ) -> _Path | None:
        """None for a detour that can finish no hotword, or none that would pay its debt."""
        is_blank = token == self._vocabulary.blank
        matches, gain, hope, debt = path.matches, 0.0, path.hope, path.debt + lacking
        if self._hotwords:
            piece = self._vocabulary.unpunctuated_pieces[token]
            step = self._hotwords.step(matches, piece)
            matches, gain, hope = step.matches, step.gain, step.hope
            if gain >= debt:
                debt = 0.0
            else:
                # Only a hotword that the detour began or went on with can pay for it.
                is_new = not path.debt and bool(piece.strip())
                begun = (
                    (piece.lstrip(), "")
                    if not is_new and (piece.startswith(" ") or "" in path.matches)
                    else ("",)
                )
                matches = tuple(match for match in matches if match not in begun)
                if not matches or debt > step.reach:
                    return None
        moves_on = duration or is_blank or path.in_frame + 1 == _MOST_TOKENS_IN_A_FRAME
        end = path.frame + max(duration, 1)
        return _Path(
            end if moves_on else path.frame,
            path.prediction,
            path.spikes if is_blank else (*path.spikes, Spike(token, path.frame, end, log_prob)),
            path.score + log_prob + gain,
            0 if moves_on else path.in_frame + 1,
            is_blank,
            matches,
            hope,
            debt,
        )


def _prune(paths: list[_Path]) -> list[_Path]:
    """Of paths that have come to the same token at the same frame, only the best can still win."""
    distinct: dict[object, _Path] = {}
    for path in sorted(paths, key=lambda path: path.score, reverse=True):
        last = path.spikes[-1].token if path.spikes else None
        distinct.setdefault((path.frame, last, path.matches, bool(path.debt)), path)
    detours = sorted(
        (path for path in distinct.values() if path.debt), key=lambda path: -path.score - path.hope
    )
    return [path for path in distinct.values() if not path.debt][:_MOST_PATHS] + detours[:_MOST_DETOURS]
