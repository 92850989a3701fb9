"""A Viterbi beam search of CTC log-probabilities through a grammar, over all tokenisations.

The graph is made deterministic and joined to the vocabulary only where a search goes.
"""

from collections.abc import Iterable
from functools import lru_cache
from heapq import nlargest, nsmallest
from typing import NamedTuple

import numpy as np

from speechseq.arrays import Floats
from speechseq.decoding.grammar.graph import ANY_REST, ANY_START, Node, Position, find_closure, letters_in
from speechseq.decoding.vocabulary import Vocabulary

_BEAM_NATS, _MOST_PATHS = 24.0, 48
# In noise the network leaves out more than it makes up. Amid speech, that must not draw in others' words.
_BLANK_PENALTY_NATS, _BLANK_PENALTY_AMID_SPEECH_NATS = 4.0, 2.0
_WILDCARD_NATS = 1.0  # for each token, so that a listed word is preferred
_OUTSIDE_NATS = 3.0  # the most that a frame costs before or after a sentence, where other speech is allowed
_RIVAL_NATS, _MOST_RIVALS = 16.0, 12
_MOST_STATES = 50_000  # that are remembered
_NO_TOKEN = -1


class Emission(NamedTuple):
    frame: int
    token: int
    symbols: str


class SentencePath(NamedTuple):
    emissions: list[Emission]
    rivals: list[list[Emission]]  # other sentences that fit nearly as well, and differ in one place
    can_go_on: bool  # a longer sentence begins with this one
    is_leading: bool  # no unfinished sentence fits better


class _State:
    """All the positions in the graph to which the same letters lead."""

    __slots__ = ("by_symbol", "by_token", "is_complete", "moves")

    def __init__(self, positions: Iterable[Position]) -> None:
        self.moves: dict[str, list[Position]] = {}
        self.is_complete = False
        for node, caller in positions:
            self.is_complete |= node.returns
            for symbol, following in node.letters.items():
                self.moves.setdefault(symbol, []).append((following, caller))
        self.by_symbol: dict[str, _State] = {}
        self.by_token: list[tuple[int, _State, str]] | None = None


_History = tuple[Emission, "_History"] | None
# By its symbols: how far a rival fell short, its history, and that of the path that it met.
_Rivals = dict[str, tuple[float, _History, _History]]
_Path = tuple[float, _History, str, _Rivals]  # with its score and its symbols
# By state, the token that is being held, and whether the last token was a wildcard's.
_Paths = dict[tuple[_State, int, bool], _Path]


class GrammarSearch:
    """Holds no state of any recording, so threads and streams share one."""

    def __init__(self, start: Node, vocabulary: Vocabulary) -> None:
        self._graph, self._vocabulary = start, vocabulary
        self._tokens, self._prefixes, self._silent = _index_tokens(vocabulary)
        self._states: dict[frozenset[Position], _State] = {}

    def measure_fits(self, log_probs: Floats) -> Floats:
        """Each token's log-probability less the frame's best. The blank stands for all that is silent."""
        fits: Floats = log_probs - log_probs.max(axis=1, keepdims=True)
        fits[:, self._vocabulary.blank] = fits[:, self._silent].max(axis=1)
        return fits

    def find(self, fits: Floats, amid_speech: bool = False) -> SentencePath | None:
        """The best whole sentence. With `amid_speech`, other words before and after it cost little."""
        if len(self._states) > _MOST_STATES:
            self._states = {}
        start = self._state_of([(self._graph, None)])
        paths: _Paths = {(start, _NO_TOKEN, False): (0.0, None, "", {})}
        lead, end_state, ended = 0.0, start, (-np.inf, None, "", {})  # type: float, _State, _Path
        penalty = _BLANK_PENALTY_AMID_SPEECH_NATS if amid_speech else _BLANK_PENALTY_NATS
        for frame, (row, best) in enumerate(zip(fits, fits.argmax(axis=1).tolist(), strict=True)):
            scores = row.tolist()
            scores[self._vocabulary.blank] -= penalty
            blank = scores[self._vocabulary.blank]
            outside = max(blank, -_OUTSIDE_NATS) if amid_speech else blank
            paths = self._advance(paths, frame, scores, best)
            lead, ended = lead + outside, (ended[0] + outside, *ended[1:])
            if amid_speech:
                paths[start, _NO_TOKEN, False] = lead, None, "", {}
            for (state, _, _), path in paths.items():
                if state.is_complete and path[1]:
                    end_state, ended = state if path[0] > ended[0] else end_state, _recombine(ended, path)
        score, history, _, rivals = ended
        if not (emissions := _trace(history)):
            return None
        return SentencePath(
            emissions,
            [_trace(own) + emissions[len(_trace(met)) :] for _, own, met in rivals.values()],
            bool(end_state.moves),
            all(score >= other for other, *_ in paths.values()),
        )

    def measure_beginning(self, fits: Floats) -> float:
        """The nats by which the best unfinished sentence falls short of the best path without a grammar."""
        paths: _Paths = {(self._state_of([(self._graph, None)]), _NO_TOKEN, False): (0.0, None, "", {})}
        for frame, (row, best) in enumerate(zip(fits, fits.argmax(axis=1).tolist(), strict=True)):
            paths = self._advance(paths, frame, row.tolist(), best)
        return min(
            (-path[0] for key, path in paths.items() if path[1] and not key[0].is_complete), default=np.inf
        )

    def _advance(self, paths: _Paths, frame: int, scores: list[float], best: int) -> _Paths:
        blank, starts_word = scores[self._vocabulary.blank], self._vocabulary.starts_word
        any_symbol = None if best in self._silent else ANY_START if starts_word[best] else ANY_REST
        floor = max(path[0] for path in paths.values()) + max(blank, -_BEAM_NATS) - _BEAM_NATS
        moved: _Paths = {}

        def offer(key: tuple[_State, int, bool], *path: *_Path) -> None:
            moved[key] = _recombine(moved[key], path) if key in moved else path

        for (state, held, was_wild), (score, history, spelt, rivals) in paths.items():
            offer((state, _NO_TOKEN, was_wild), score + blank, history, spelt, rivals)
            if held != _NO_TOKEN and score + scores[held] > floor:
                offer((state, held, was_wild), score + scores[held], history, spelt, rivals)
            least = floor - score
            for token, following, letters in self._arcs_of(state):
                if scores[token] > least and token != held and (starts_word[token] or not was_wild):
                    longer = Emission(frame, token, letters), history
                    offer((following, token, False), score + scores[token], longer, spelt + letters, rivals)
            if any_symbol and any_symbol in state.moves and best != held:
                key, longer = (
                    (self._after(state, any_symbol), best, True),
                    (Emission(frame, best, any_symbol), history),
                )
                offer(key, score - _WILDCARD_NATS, longer, spelt + any_symbol, rivals)
        return dict(nlargest(_MOST_PATHS, moved.items(), key=lambda item: item[1][0]))

    def _state_of(self, positions: Iterable[Position]) -> _State:
        key = find_closure(positions)
        return self._states.get(key) or self._states.setdefault(key, _State(key))

    def _after(self, state: _State, symbol: str) -> _State:
        if symbol not in state.by_symbol:
            state.by_symbol[symbol] = self._state_of(state.moves[symbol])
        return state.by_symbol[symbol]

    def _arcs_of(self, state: _State) -> list[tuple[int, _State, str]]:
        """Every token that can come next."""
        if state.by_token is None:
            arcs, waiting = [], [("", state)]
            while waiting:
                spelt, reached = waiting.pop()
                arcs += [(token, reached, spelt) for token in self._tokens.get(spelt, ())]
                for letter in sorted(reached.moves):
                    if spelt + letter in self._prefixes:
                        waiting.append((spelt + letter, self._after(reached, letter)))
            state.by_token = arcs
        return state.by_token


@lru_cache(2)
def _index_tokens(vocabulary: Vocabulary) -> tuple[dict[str, list[int]], set[str], list[int]]:
    """The tokens by their letters, the beginnings of those, and the tokens that spell nothing."""
    tokens: dict[str, list[int]] = {}
    silent = [vocabulary.blank]  # with gaps, apostrophes and marks
    for token, piece in enumerate(vocabulary.pieces):
        if letters := letters_in(piece):
            tokens.setdefault(letters, []).append(token)
        elif piece:
            silent.append(token)
    return tokens, {letters[:end] for letters in tokens for end in range(1, len(letters) + 1)}, silent


def _recombine(first: _Path, second: _Path) -> _Path:
    """Two paths with the same future. The better goes on, and keeps the other as a rival, as in a lattice."""
    winner, (score, history, spelt, _) = (second, first) if second[0] > first[0] else (first, second)
    deficit, rivals = winner[0] - score, winner[3]
    if spelt == winner[2] or deficit >= (rivals[spelt][0] if spelt in rivals else _RIVAL_NATS):
        return winner
    nearest = nsmallest(
        _MOST_RIVALS, (rivals | {spelt: (deficit, history, winner[1])}).items(), lambda item: item[1][0]
    )
    return *winner[:3], dict(nearest)


def _trace(history: _History) -> list[Emission]:
    emissions = []
    while history:
        emissions.append(history[0])
        history = history[1]
    return emissions[::-1]
