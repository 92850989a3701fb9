"""CTC forced alignment: the best path of a known text through log-probabilities [frames, tokens].

Beyond the usual paths, speech that the text lacks can fall between two words, and words that were not said
can be passed over, each at a cost. The search is exact. It keeps only every thousandth frame's scores, on
disk, and works out the moves between them again on the way back.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speechseq.arrays import Floats
from speechseq.decoding.alignment.spool import Spool
from speechseq.decoding.vocabulary import Vocabulary

Scores = NDArray[np.float64]

# Made-up outputs, counted back from the end of a frame's row.
_GAP, _STOP, _EDGE, _ANY_START, ANY_REST = range(-5, 0)
# The tokens of a word that may sound like anything.
ANY_WORD = (_ANY_START, ANY_REST)

# Costs are in log-probability. Speech that the text lacks is cheapest where it is likeliest, which also keeps
# a sentence's first word from being matched with the same word in an introduction.
_EXTRA_SPEECH = {_EDGE: 1.0, _STOP: 1.5, _GAP: 3.0}
_ANY_SOUND, _ANY_SILENCE = 0.3, 0.1
# A misheard token costs about 10, so a word or two are forced into place and more are passed over.
_SKIP, _SKIPPED_TOKEN = 40.0, 2.0
_CHECKPOINT_FRAMES = 1000
_FIRST_BAND = 1024
_SKIPPED, _SKIP_SOURCE = 3, 4


class Spelling(NamedTuple):
    tokens: Sequence[int]
    ends_sentence: bool = False


class Alignment(NamedTuple):
    """For each frame: its state, and its log-probability there. The text's token n has state 2n + 1."""

    states: NDArray[np.int64]
    log_probs: Floats


def force_align(blocks: Sequence[Floats], words: Sequence[Spelling], vocabulary: Vocabulary) -> Alignment:
    """`blocks` follow one another in time. Each is asked for a few times, so they can lie on disk."""
    trellis = _Trellis(words, vocabulary)
    scores = np.full(len(trellis.outputs), -np.inf)
    scores[0] = 0
    with Spool() as checkpoints:
        groups = list(_groups(blocks))
        for group in groups:
            checkpoints.append(scores)
            scores = trellis.advance(scores, trellis.rows(blocks, group), 0)
        state = len(scores) - 1
        states, log_probs = [], []
        for index in reversed(range(len(groups))):
            rows, before = trellis.rows(blocks, groups[index]), checkpoints[index]
            path, state = trellis.trace(before, rows, state, scores[state])
            states.append(path)
            log_probs.append(rows[np.arange(len(rows)), trellis.outputs[path]])
            scores = before
    return Alignment(np.concatenate(states[::-1])[:-1], np.concatenate(log_probs[::-1])[:-1])


def _groups(blocks: Sequence[Floats]) -> Iterator[range]:
    """The last group holds one index more, for the frame that ends every path."""
    first = frames = 0
    for index, block in enumerate(blocks):
        if (frames := frames + len(block)) >= _CHECKPOINT_FRAMES:
            yield range(first, index + 1)
            first, frames = index + 1, 0
    yield range(first, len(blocks) + 1)


class _Trellis:
    def __init__(self, words: Sequence[Spelling], vocabulary: Vocabulary) -> None:
        self._blank, self._starts_word = vocabulary.blank, np.array(vocabulary.starts_word)
        outputs, gaps = [_EDGE], [0]
        for word in words:
            outputs += [output for token in word.tokens for output in (token, self._blank)]
            outputs[-1] = _STOP if word.ends_sentence else _GAP
            gaps.append(len(outputs) - 1)
        outputs[-1] = _EDGE
        self.outputs, self._gaps = np.array(outputs), np.array(gaps)
        # From one token straight to the next, unless they are the same.
        self._hops = np.full(len(outputs), -np.inf)
        self._hops[3::2][self.outputs[3::2] != self.outputs[1:-2:2]] = 0

    def rows(self, blocks: Sequence[Floats], group: range) -> Floats:
        """The frames of some blocks, with the made-up outputs."""
        closing = np.full((1, len(self._starts_word)), -np.inf, np.float32)
        closing[0, self._blank] = 0
        frames = np.concatenate([blocks[index] if index < len(blocks) else closing for index in group])
        blank = frames[:, self._blank]
        sound = frames.max(axis=1, where=np.arange(frames.shape[1]) != self._blank, initial=-np.inf)
        extra = np.empty((len(frames), -_GAP), np.float32)
        for output, cost in _EXTRA_SPEECH.items():
            extra[:, output] = np.maximum(blank, sound - cost)
        extra[:, _ANY_START] = frames.max(axis=1, where=self._starts_word, initial=-np.inf) - _ANY_SOUND
        extra[:, ANY_REST] = np.maximum(blank - _ANY_SILENCE, sound - _ANY_SOUND)
        return np.hstack([frames, extra])

    def advance(
        self, scores: Scores, rows: Floats, first: int, moves: NDArray[np.uint8] | None = None
    ) -> Scores:
        """`scores` are those of the states from `first` on. A move is the number of states gone forward."""
        end = first + len(scores)
        outputs, hops = self.outputs[first:end], self._hops[first + 2 : end]
        gaps = self._gaps[(self._gaps >= first) & (self._gaps < end)]
        costs, gaps = gaps * (_SKIPPED_TOKEN / 2), gaps - first
        for frame, row in enumerate(rows):
            best, hopping = scores.copy(), scores[:-2] + hops
            np.maximum(best[1:], scores[:-1], out=best[1:])
            np.maximum(best[2:], hopping, out=best[2:])
            # A skip goes from one gap between words to any later one, and takes no time.
            leaving = best[gaps] + costs
            sources = np.maximum.accumulate(leaving)
            best[gaps] = np.maximum(best[gaps], sources - costs - _SKIP)
            if moves is not None:
                move = moves[frame]
                move[gaps] = _SKIPPED
                move[2:][best[2:] == hopping] = 2
                move[1:][best[1:] == scores[:-1]] = 1
                move[best == scores] = 0
                move[gaps[leaving == sources]] += _SKIP_SOURCE
            best += row.astype(np.float64).take(outputs)
            scores = best
        return scores

    def trace(self, before: Scores, rows: Floats, state: int, score: float) -> tuple[NDArray[np.int64], int]:
        """The path that ends the rows in `state` with `score`, and the state that it came from."""
        band = _FIRST_BAND
        while True:  # the path is among the nearest states if they alone reach its score
            first = max(state - band, 0)
            moves = np.zeros((len(rows), state + 1 - first), np.uint8)
            if self.advance(before[first : state + 1], rows, first, moves)[-1] >= score or not first:
                break
            band *= 2
        path, place = np.empty(len(rows), np.int64), state - first
        for frame in reversed(range(len(rows))):
            path[frame] = first + place
            if moves[frame, place] == _SKIPPED:
                place = int(np.flatnonzero(moves[frame, :place] >= _SKIP_SOURCE)[-1])
            place -= int(moves[frame, place]) % _SKIP_SOURCE
        return path, first + place
