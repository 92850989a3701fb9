"""A Viterbi beam search of CTC log-probabilities through a grammar, over all tokenisations.

The graph is made deterministic and joined to the vocabulary only where a search goes.
"""

from collections.abc import Iterable
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from speechseq.arrays import Floats
from speechseq.decoding.grammar.graph import ANY_REST, ANY_START, Node, Position, follow_skips, letters_in
from speechseq.decoding.vocabulary import Vocabulary

_BEAM_NATS, _MOST_PATHS = 24.0, 48
# In noise the network leaves out more than it makes up. Amid speech, that must not draw in others' words.
_BLANK_PENALTY_NATS, _BLANK_PENALTY_AMID_SPEECH_NATS = 4.0, 2.0
_WILDCARD_NATS = 1.0  # for each token, so that a listed word is preferred
_OUTSIDE_NATS = 3.0  # the most that a frame costs before or after a sentence, where other speech is allowed
_MOST_STATES = 50_000  # that are remembered
_NO_TOKEN = -1


class Emission(NamedTuple):
    frame: int
    token: int
    symbols: str


class SentencePath(NamedTuple):
    emissions: list[Emission]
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
# By state, the token that is being held, and whether the last token was a wildcard's.
_Paths = dict[tuple[_State, int, bool], tuple[float, _History]]


class GrammarSearch:
    """Holds no state of any recording, so threads and streams share one."""

    def __init__(self, start: Node, vocabulary: Vocabulary) -> None:
        self._graph, self._vocabulary = start, vocabulary
        self._tokens: dict[str, list[int]] = {}
        self._silent = [vocabulary.blank]  # gaps, apostrophes and marks spell nothing
        for token, piece in enumerate(vocabulary.pieces):
            if letters := letters_in(piece):
                self._tokens.setdefault(letters, []).append(token)
            elif piece:
                self._silent.append(token)
        self._prefixes = {letters[:end] for letters in self._tokens for end in range(1, len(letters) + 1)}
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
        paths: _Paths = {(start, _NO_TOKEN, False): (0.0, None)}
        lead, ended = 0.0, (-np.inf, start, None)  # type: float, tuple[float, _State, _History]
        penalty = _BLANK_PENALTY_AMID_SPEECH_NATS if amid_speech else _BLANK_PENALTY_NATS
        for frame, (row, best) in enumerate(zip(fits, fits.argmax(axis=1).tolist(), strict=True)):
            scores = row.tolist()
            scores[self._vocabulary.blank] -= penalty
            blank = scores[self._vocabulary.blank]
            outside = max(blank, -_OUTSIDE_NATS) if amid_speech else blank
            paths = self._advance(paths, frame, scores, best)
            lead, ended = lead + outside, (ended[0] + outside, ended[1], ended[2])
            if amid_speech:
                paths[start, _NO_TOKEN, False] = lead, None
            for (state, _, _), (score, history) in paths.items():
                if state.is_complete and history and score > ended[0]:
                    ended = score, state, history
        score, state, history = ended
        emissions = []
        while history:
            emissions.append(history[0])
            history = history[1]
        is_leading = all(score >= other for other, _ in paths.values())
        return SentencePath(emissions[::-1], bool(state.moves), is_leading) if emissions else None

    def _advance(self, paths: _Paths, frame: int, scores: list[float], best: int) -> _Paths:
        blank, starts_word = scores[self._vocabulary.blank], self._vocabulary.starts_word
        any_symbol = None if best in self._silent else ANY_START if starts_word[best] else ANY_REST
        floor = max(score for score, _ in paths.values()) + max(blank, -_BEAM_NATS) - _BEAM_NATS
        moved: _Paths = {}

        def offer(key: tuple[_State, int, bool], score: float, history: _History) -> None:
            if key not in moved or score > moved[key][0]:
                moved[key] = score, history

        for (state, held, was_wild), (score, history) in paths.items():
            offer((state, _NO_TOKEN, was_wild), score + blank, history)
            if held != _NO_TOKEN and score + scores[held] > floor:
                offer((state, held, was_wild), score + scores[held], history)
            least = floor - score
            for token, following, letters in self._arcs_of(state):
                if scores[token] > least and token != held and (starts_word[token] or not was_wild):
                    emission = Emission(frame, token, letters)
                    offer((following, token, False), score + scores[token], (emission, history))
            if any_symbol and any_symbol in state.moves and best != held:
                emission = Emission(frame, best, any_symbol)
                offer(
                    (self._after(state, any_symbol), best, True), score - _WILDCARD_NATS, (emission, history)
                )
        return dict(nlargest(_MOST_PATHS, moved.items(), key=lambda item: item[1][0]))

    def _state_of(self, positions: Iterable[Position]) -> _State:
        key = frozenset(follow_skips((position, None) for position in positions))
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
