"""Scores a phrase on CTC log-probabilities, summed over every way to tokenise and align it."""

from typing import NamedTuple

import numpy as np

from speechseq.arrays import Floats
from speechseq.decoding.vocabulary import Vocabulary

# The phrase must end where a word does: before a new word, or before this many blank frames.
_CLOSING_BLANKS = 3


class Match(NamedTuple):
    """`log_ratio` compares the phrase with the best path: about 0 if it is what was heard, less if not."""

    log_ratio: float
    start: int
    end: int


class _Piece(NamedTuple):
    """A token that spells `letters[start:end]`."""

    start: int
    end: int
    token: int


class PhraseScorer:
    """Gaps inside the phrase are optional, so "chatterbox" also matches "chatter box"."""

    def __init__(self, letters: str, vocabulary: Vocabulary) -> None:
        """Raises ValueError if the vocabulary cannot spell `letters`."""
        gaps = [
            t for t, starts in enumerate(vocabulary.starts_word) if starts and not vocabulary.spellings[t]
        ]
        pieces = [_Piece(at, at, token) for at in range(len(letters)) for token in gaps] + [
            _Piece(at, at + len(spelling), token)
            for token, spelling in enumerate(vocabulary.spellings)
            for at in range(len(letters))
            if spelling and letters.startswith(spelling.casefold(), at)
        ]
        _check_spellable(letters, pieces)
        # States: each piece, a blank before each letter, and the blanks after the last letter.
        states = pieces + [_Piece(at, at, vocabulary.blank) for at in range(len(letters) + _CLOSING_BLANKS)]
        starts, ends, self._tokens = np.array(states).T
        is_blank = self._tokens == vocabulary.blank
        closing = starts >= len(letters)
        # [to, from]. One token twice in a row is one emission, so that needs a blank between.
        follows = (starts[:, None] == ends) & (self._tokens[:, None] != self._tokens)
        stays = np.diag(~closing)
        counts_blanks = closing[:, None] & closing & (starts[:, None] == ends + 1)
        self._moves = (follows | stays | counts_blanks).astype(np.float64)
        self._word_starts = np.flatnonzero(vocabulary.starts_word)
        self._opens = (starts == 0) & np.isin(self._tokens, self._word_starts)
        self._is_first_spike = (starts == 0) & (ends > 0)
        self._is_last_spike = (ends == len(letters)) & ~is_blank
        self._complete = (ends >= len(letters)).astype(np.float64)

    def matches(self, log_probs: Floats, ended: bool = False) -> list[Match]:
        """For each frame, the phrase closing there. With `ended`, the end of the frames closes it too."""
        best = log_probs.max(axis=1, keepdims=True)
        ratios = np.exp(log_probs[:, self._tokens] - best, dtype=np.float64)
        new_word = np.exp(log_probs[:, self._word_starts].max(axis=1) - best[:, 0])
        # For each state: the weight of its paths, and that weight times their start and their end.
        paths = np.zeros((len(self._tokens), 3))
        closed = []
        for frame, ratio in enumerate(ratios):
            before_word = self._complete[:-1] @ paths[:-1] * new_word[frame]
            held = paths.copy()
            paths = self._moves @ paths
            # Not added: a first token that is held for several frames is still one beginning.
            paths[self._opens, 0] = np.maximum(paths[self._opens, 0], 1)
            first = self._is_first_spike
            paths[first, 1] = held[first, 1] + (paths[first, 0] - held[first, 0]) * frame
            paths[self._is_last_spike, 2] = paths[self._is_last_spike, 0] * (frame + 1)
            paths *= ratio[:, None]
            closed.append(before_word + paths[-1])
        if ended:
            closed.append(self._complete @ paths)
        return [
            Match(float(np.log(weight)), round(start / weight), round(end / weight))
            for weight, start, end in closed
            if weight > 0
        ]


def _check_spellable(letters: str, pieces: list[_Piece]) -> None:
    reached = {0}
    for piece in sorted(pieces):
        if piece.start in reached:
            reached.add(piece.end)
    if len(letters) not in reached:
        raise ValueError(letters[max(reached)])
