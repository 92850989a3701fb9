"""Words in frames, as words and segments in seconds."""

from collections.abc import Sequence

from speechseq.audio.units import seconds
from speechseq.decoding.words import FrameWord
from speechseq.languages import spaced
from speechseq.results import Segment, Word

_SHORTEST_WORD_SECONDS = 0.04


def timed(words: Sequence[FrameWord], earliest: float, latest: float) -> tuple[Word, ...]:
    """In seconds, in order, and within the audio, since a token may fall on padding."""
    result: list[Word] = []
    for index, word in enumerate(words):
        # Even at the very end, each word keeps some time of its own.
        last_end = max(round(latest - _SHORTEST_WORD_SECONDS * (len(words) - 1 - index), 3), earliest)
        start = max(min(seconds(word.start), round(last_end - _SHORTEST_WORD_SECONDS, 3)), earliest)
        earliest = end = min(max(seconds(word.end), round(start + _SHORTEST_WORD_SECONDS, 3)), last_end)
        result.append(Word(word.text, start, end, round(word.probability, 4)))
    return tuple(result)


def segment_of(words: tuple[Word, ...]) -> Segment:
    text = spaced(word.word for word in words)
    return Segment(words[0].start, words[-1].end, text, words, speaker=words[0].speaker)
