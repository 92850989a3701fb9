"""The recogniser's opinion of a candidate."""

from collections.abc import Sequence
from typing import NamedTuple

from speechseq.arrays import Floats
from speechseq.audio.timeline import Timeline
from speechseq.audio.wake_features import TICKS_PER_FRAME
from speechseq.errors import SpeechseqError
from speechseq.offline.pieces import Piece, piece_of
from speechseq.offline.reader import Reader
from speechseq.search.phrase import Match, PhraseScorer
from speechseq.wake.candidates import Candidate
from speechseq.wake.phrases import Phrase

# All in frames.
_CONTEXT = 8
_SHORTEST_WINDOW = 25
_DRIFT = 5  # between the two stages' idea of where the phrase ends
_NO_MATCH = -100.0


class Window(NamedTuple):
    piece: Piece
    log_probs: Floats


class SecondStage:
    """Holds no state of any stream."""

    def __init__(self, reader: Reader, phrases: Sequence[Phrase]) -> None:
        self.reader = reader
        try:
            self._scorers = {
                phrase: [PhraseScorer(letters, reader.vocabulary) for letters in phrase.spellings]
                for phrase in phrases
            }
        except ValueError as error:
            raise SpeechseqError(f"the model cannot spell {error.args[0]!r}, which a phrase has") from error

    def read(self, timeline: Timeline, start: int, end: int) -> Window:
        piece = piece_of(timeline, max(start, timeline.start), end)
        return Window(piece, self.reader.runner.read([piece.features])[0])

    def read_around(self, timeline: Timeline, candidates: Sequence[Candidate], earliest: int) -> Window:
        start = min(candidate.start for candidate in candidates) // TICKS_PER_FRAME - _CONTEXT
        return self.read(timeline, max(min(start, timeline.end - _SHORTEST_WINDOW), earliest), timeline.end)

    def match(self, window: Window, candidate: Candidate) -> Match:
        """The best fit of the phrase that ends about where the candidate does, in the stream's frames."""
        first, end = window.piece.first_frame, candidate.end // TICKS_PER_FRAME
        matches = [
            Match(match.log_ratio, first + match.start, first + match.end)
            for scorer in self._scorers[candidate.phrase]
            for match in scorer.matches(window.log_probs, ended=True)
            if abs(first + match.end - end) <= _DRIFT
        ]
        return max(matches, default=Match(_NO_MATCH, candidate.start // TICKS_PER_FRAME, end))

    def text(self, window: Window) -> str:
        return " ".join(word.text for word in self.reader.best_words(self.reader.search(*window)))
