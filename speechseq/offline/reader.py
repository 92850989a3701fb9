"""A network, its vocabulary and a search: what turns a piece of audio into words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from speechseq.arrays import Floats
from speechseq.audio.units import seconds
from speechseq.offline.pieces import Piece
from speechseq.results import Alternative, Segment, Word
from speechseq.runtime.runner import Runner
from speechseq.search.ctc import Search, new_search
from speechseq.search.vocabulary import Vocabulary
from speechseq.search.words import FrameWord, sounds_like_speech, to_words

_SHORTEST_WORD = 0.04


@dataclass(frozen=True)
class Reader:
    runner: Runner
    vocabulary: Vocabulary
    beam: int

    @property
    def bands(self) -> int:
        return self.runner.sizes.mel_bands

    def new_search(self, first_frame: int) -> Search:
        return new_search(self.vocabulary.blank, self.beam, first_frame)

    def best_words(self, search: Search) -> list[FrameWord]:
        return to_words(search.hypotheses()[0].spikes, self.vocabulary)

    def search(self, piece: Piece, log_probs: Floats) -> Search:
        search = self.new_search(piece.first_frame)
        search.feed(log_probs)
        return search

    def segment(self, piece: Piece, log_probs: Floats, nbest: int) -> Segment | None:
        """None if the piece holds no speech."""
        search = self.search(piece, log_probs)
        if not sounds_like_speech(words := self.best_words(search)):
            return None
        segment = segment_of(timed(words, piece.start, piece.end))
        if nbest == 1:
            return segment
        # Several token sequences can spell one text; the likeliest stands for it.
        scores: dict[str, float] = {}
        for hypothesis in search.hypotheses():
            text = " ".join(word.text for word in to_words(hypothesis.spikes, self.vocabulary))
            scores.setdefault(text, round(hypothesis.log_prob, 4))
        return replace(segment, alternatives=tuple(Alternative(*pair) for pair in scores.items())[:nbest])


def timed(words: Sequence[FrameWord], earliest: float, latest: float) -> tuple[Word, ...]:
    """In seconds, in order, and within the audio, since a token may fall on padding."""
    result: list[Word] = []
    for index, word in enumerate(words):
        # Even at the very end, each word keeps some time of its own.
        last_end = max(round(latest - _SHORTEST_WORD * (len(words) - 1 - index), 3), earliest)
        start = max(min(seconds(word.start), round(last_end - _SHORTEST_WORD, 3)), earliest)
        earliest = end = min(max(seconds(word.end), round(start + _SHORTEST_WORD, 3)), last_end)
        result.append(Word(word.text, start, end, round(word.probability, 4)))
    return tuple(result)


def segment_of(words: tuple[Word, ...]) -> Segment:
    return Segment(words[0].start, words[-1].end, " ".join(word.word for word in words), words)
