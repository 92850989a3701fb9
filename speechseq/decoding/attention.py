"""Searches over any decoder that predicts one token at a time: greedy, sampled, beam, and given text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from speechseq.arrays import Floats
from speechseq.defaults import DEFAULT_ALPHA


class Decoder(Protocol):
    """Bound to one input. Log-probabilities are [rows, vocabulary], with -inf for what is forbidden."""

    def start(self) -> tuple[Floats, Any]:
        """For the first token, in one row, and the state that `step` goes on from."""

    def step(self, state: Any, parents: Sequence[int], tokens: Sequence[int]) -> tuple[Floats, Any]:
        """Row i of the result follows row `parents[i]` of the state, and then `tokens[i]`."""


@dataclass(frozen=True)
class Ensemble:
    """The mean log-probability of decoders that share a vocabulary."""

    members: Sequence[Decoder]

    def start(self) -> tuple[Floats, Any]:
        return self._mean([member.start() for member in self.members])

    def step(self, state: Any, parents: Sequence[int], tokens: Sequence[int]) -> tuple[Floats, Any]:
        pairs = zip(self.members, state, strict=True)
        return self._mean([member.step(own, parents, tokens) for member, own in pairs])

    @staticmethod
    def _mean(results: list[tuple[Floats, Any]]) -> tuple[Floats, Any]:
        log_probs, states = zip(*results, strict=True)
        return (log_probs[0] if len(states) == 1 else np.mean(log_probs, axis=0)), states


class AttentionHypothesis(NamedTuple):
    """`tokens` leaves out the end token. `log_probs` has one for that too, if the text did end."""

    tokens: tuple[int, ...] = ()
    log_probs: tuple[float, ...] = ()

    @property
    def ended(self) -> bool:
        return len(self.log_probs) > len(self.tokens)

    def score(self, alpha: float) -> float:
        """The summed log-probability over length to the power `alpha`."""
        return float(sum(self.log_probs) / max(len(self.log_probs), 1) ** alpha)

    def then(self, token: int, log_prob: float, end: int) -> "AttentionHypothesis":
        return AttentionHypothesis(
            self.tokens if token == end else (*self.tokens, token), (*self.log_probs, log_prob)
        )


@dataclass(frozen=True)
class Strategy:
    """A beam of 1 is greedy. With a temperature, `beam` texts are sampled instead."""

    beam: int = 1
    alpha: float = DEFAULT_ALPHA
    temperature: float = 0.0
    seed: int = 0


def search(decoder: Decoder, end: int, most_tokens: int, strategy: Strategy) -> list[AttentionHypothesis]:
    """Best first. A text that was cut off at `most_tokens` comes after all that ended."""
    random, width = np.random.default_rng(strategy.seed), strategy.beam
    log_probs, state = decoder.start()
    # Samples go their own ways from the first token on.
    rows = [0] * (width if strategy.temperature else 1)
    growing, ended = [AttentionHypothesis()] * len(rows), list[AttentionHypothesis]()
    for length in range(1, most_tokens + 1):
        if strategy.temperature:
            noise = random.gumbel(size=(len(rows), log_probs.shape[1]))
            choices = list(
                enumerate((log_probs[rows] / strategy.temperature + noise).argmax(axis=1).tolist())
            )
        else:
            choices = _best_extensions(log_probs, [sum(c.log_probs) for c in growing], width, end)
        grown = [
            (rows[i], growing[i].then(token, float(log_probs[rows[i], token]), end)) for i, token in choices
        ]
        ended += [candidate for _, candidate in grown if candidate.ended]
        grown = [(parent, candidate) for parent, candidate in grown if not candidate.ended]
        growing, rows = [candidate for _, candidate in grown], list(range(len(grown)))
        if length == most_tokens or _is_settled(growing, ended, strategy):
            break
        log_probs, state = decoder.step(
            state, [parent for parent, _ in grown], [c.tokens[-1] for c in growing]
        )
    ranked = sorted(ended + growing, key=lambda c: (c.ended, c.score(strategy.alpha)), reverse=True)
    return (
        list(dict.fromkeys(ranked))[:width]
        if not ended
        else [c for c in dict.fromkeys(ranked) if c.ended][:width]
    )


def forced(decoder: Decoder, tokens: Sequence[int], end: int) -> AttentionHypothesis:
    """A given text, scored as the search would score it."""
    (log_probs, state), candidate = decoder.start(), AttentionHypothesis()
    for token in tokens:
        candidate = candidate.then(token, float(log_probs[0, token]), end)
        log_probs, state = decoder.step(state, [0], [token])
    return candidate.then(end, float(log_probs[0, end]), end)


def _best_extensions(log_probs: Floats, totals: list[float], width: int, end: int) -> list[tuple[int, int]]:
    """Rows and tokens: the `width` best, and one more that goes on for each of those that ends."""
    scores = log_probs + np.array(totals, np.float32)[:, None]
    # Sorting a whole vocabulary would cost as much as a step. The best of each slice set a floor instead.
    slices = np.linspace(0, scores.size, min(64 * width, scores.size), endpoint=False).astype(np.int64)
    peaks = np.sort(np.maximum.reduceat(scores.ravel(), slices))
    found = np.flatnonzero(scores >= max(peaks[-2 * width :][0], np.finfo(np.float32).min))
    choices: list[tuple[int, int]] = []
    going_on = 0
    for rank, index in enumerate(found[np.argsort(-scores.ravel()[found], kind="stable")].tolist()):
        row, token = divmod(index, scores.shape[1])
        if token != end or rank < width:
            choices.append((row, token))
        if (going_on := going_on + (token != end)) == width:
            break
    return choices


def _is_settled(
    growing: list[AttentionHypothesis], ended: list[AttentionHypothesis], strategy: Strategy
) -> bool:
    if not growing or len(ended) < strategy.beam:
        return not growing
    # Poor texts that end early must not stop a better one that is still growing.
    return max(c.score(strategy.alpha) for c in ended) >= growing[0].score(strategy.alpha)
