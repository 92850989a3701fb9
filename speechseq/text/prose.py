"""What the writers need to know of a transcript's words."""

import re
from dataclasses import replace

from speechseq.results import Segment, Word

_CLOSERS = "\"'”’»)]」』） "  # noqa: RUF001
_SENTENCE_MARKS = tuple(".?!…。？！؟।۔։።")  # noqa: RUF001
_CLAUSE_MARKS = tuple(",;:—–，、；：،؛")  # noqa: RUF001
_TITLES = frozenset({"mr.", "mrs.", "ms.", "dr.", "st.", "prof."})
_BLANKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


def ends_sentence(word: str) -> bool:
    return word.rstrip(_CLOSERS).endswith(_SENTENCE_MARKS) and word.lower() not in _TITLES


def ends_clause(word: str) -> bool:
    return word.rstrip(_CLOSERS).endswith(_CLAUSE_MARKS)


def without_closing_marks(word: str) -> str:
    return word.rstrip("".join((_CLOSERS, *_SENTENCE_MARKS, *_CLAUSE_MARKS)))


def on_one_line(text: str) -> str:
    return _BLANKS.sub(" ", text).strip()


def words_of(segment: Segment) -> list[Word]:
    """Each on one line. A segment without word times shares its own among its words."""
    words = segment.words or spread(segment.text.split(), segment.start, segment.end, 1.0)
    return [replace(word, word=text) for word in words if (text := on_one_line(word.word))]


def spread(texts: list[str], start: float, end: float, probability: float) -> list[Word]:
    """Words that share a span equally."""
    times = [round(start + (end - start) * index / max(len(texts), 1), 3) for index in range(len(texts) + 1)]
    return [Word(text, times[index], times[index + 1], probability) for index, text in enumerate(texts)]
