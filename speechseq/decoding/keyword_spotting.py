"""Keyword spotting: follows many short token sequences through endless CTC log-probabilities."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from speechseq.arrays import Floats

# Blanks cost nothing in a pause, so without this a phrase could be pieced together from distant sounds.
_COST_PER_STEP, _COST_PER_SILENT_STEP = 0.03, 0.2
# People mostly pause before they call a machine, and chance matches mostly lie inside a sentence.
_COST_OF_NO_PAUSE = 4.0
# In steps: how far back speech counts, and the last ones that may already belong to the sequence.
_RECENT, _ONSET = 10, 2


class KeywordSearch:
    """A Viterbi search in which any step may begin any sequence. All of them share one array of states."""

    def __init__(self, sequences: Sequence[Sequence[int]], blank: int) -> None:
        # A sound that ends one word and begins the next is said once.
        chains = [[state for token, _ in groupby(tokens) for state in (blank, token)] for tokens in sequences]
        self._tokens = np.concatenate(chains)
        self._lasts = np.cumsum([len(chain) for chain in chains]) - 1
        # Each chain's leading blank stands for whatever came before, at no cost.
        self._entries = np.concatenate([[0], self._lasts[:-1] + 1])
        self._no_skip = np.where(self._tokens == blank, -np.inf, 0).astype(np.float32)
        self._no_skip[self._entries + 1] = -np.inf
        self._scores = np.full(len(self._tokens), -np.inf, np.float32)
        self._starts = np.zeros(len(self._tokens), np.int64)
        self._blank, self._spoken = blank, np.zeros(_RECENT, np.float32)

    def feed(self, log_probs: Floats, first_step: int) -> tuple[Floats, NDArray[np.int64]]:
        """[steps, sequences]: how far each, ending there, falls short of the best path, and its start."""
        to_begin, to_go_on = self._costs_of_context(log_probs)
        costs = log_probs - log_probs.max(axis=1, keepdims=True) - to_go_on[:, None]
        scores, starts = self._scores, self._starts
        ended = np.empty((len(costs), len(self._lasts)), np.float32)
        began = np.empty(ended.shape, np.int64)
        for step, cost in enumerate(costs):
            scores[self._entries], starts[self._entries] = -to_begin[step], first_step + step
            moves = (
                (1, scores[:-1].copy(), starts[:-1].copy()),
                (2, scores[:-2] + self._no_skip[2:], starts[:-2].copy()),
            )
            for distance, moved, moved_starts in moves:
                np.putmask(starts[distance:], moved > scores[distance:], moved_starts)
                np.maximum(scores[distance:], moved, out=scores[distance:])
            scores += cost[self._tokens]
            ended[step], began[step] = scores[self._lasts], starts[self._lasts]
        return ended, began

    def _costs_of_context(self, log_probs: Floats) -> tuple[Floats, Floats]:
        spoken = np.concatenate([self._spoken, 1 - np.exp(log_probs[:, self._blank])])
        self._spoken, total = spoken[-_RECENT:], np.cumsum(np.append(np.float32(0), spoken))
        earlier = total[: len(log_probs)]
        tokens_before = total[_RECENT - _ONSET : -1 - _ONSET] - earlier
        silence = 1 - np.minimum(total[_RECENT + 1 :] - earlier, 1)
        return (
            _COST_OF_NO_PAUSE * np.minimum(tokens_before / 2, 1),
            _COST_PER_STEP + _COST_PER_SILENT_STEP * silence,
        )

    def drop_paths_before(self, step: int) -> None:
        self._scores[self._starts < step] = -np.inf
