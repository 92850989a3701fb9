"""What the writers need to know of a transcript's words."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

import sentencex

from speechseq.decoding.abbreviations import CONNECTIVES, TITLES, WRITTEN, is_abbreviation
from speechseq.results import Segment, Word

_OPENERS = "\"'“‘«(["  # noqa: RUF001
_CLOSERS = "\"'”’»)]」』） "  # noqa: RUF001
_SENTENCE_MARKS = tuple(".?!…。？！؟।۔։።")  # noqa: RUF001
_CLAUSE_MARKS = tuple(",;:—–，、；：،؛")  # noqa: RUF001
_QUOTES = re.compile(r"[\"'“”‘’«»()\[\]]")  # noqa: RUF001
# Not "I", which has its capital anywhere.
_FIRST_WORDS = frozenset(
    """A After Also An And Are As At Because Before But Can Could Did Do Does For He Her Here His How However
    If In Is It Its Let My No Now Oh Okay On Our Please She So Thank Thanks That The Their Then There These
    They This Those Uh Um Was We Well What When Where Which While Who Why Would Yeah Yes You Your""".split()  # noqa: SIM905
)
_SHORT_WORDS = frozenset({"i.", "me.", "no.", "ok.", "mm."})
_LONGEST_WORD, _WORDS_AT_ONCE = 40, 100
_BLANKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


def ends_sentence(word: str, following: str = "") -> bool:
    """The dot of "J." or "Inc." ends one only before a word that often begins one, or before none."""
    word = word.lstrip(_OPENERS)
    if not is_abbreviation(word):
        is_quoted = word.endswith(tuple(_CLOSERS)) and following[:1].islower()  # "Really?" she asked
        return word.rstrip(_CLOSERS).endswith(_SENTENCE_MARKS) and not is_quoted
    written, opens = WRITTEN.get(word.lower()), _get_opening(following)
    if written in TITLES or written in CONNECTIVES:
        return written == "St." and opens in _FIRST_WORDS  # a street
    return not following or opens in _FIRST_WORDS


def find_sentence_ends(words: Sequence[str]) -> set[int]:
    """The indices of the last words of the sentences in a text that someone typed."""
    # The library would keep a quotation's sentences together, and can take quadratic time.
    bare = ["".join(_QUOTES.sub("", word).split())[-_LONGEST_WORD:] or "_" for word in words]
    ends = {at for at, pair in enumerate(pairwise([*words, ""])) if _is_ours_to_judge(*pair)}
    for first in range(0, len(words), _WORDS_AT_ONCE):
        part = bare[first : first + _WORDS_AT_ONCE + 1]
        sentences = sentencex.segment("en", " ".join(part))
        stops = set(accumulate(len("".join(sentence.split())) for sentence in sentences))
        lengths = accumulate(map(len, part[:_WORDS_AT_ONCE]))
        ends |= {at for at, length in enumerate(lengths, first) if length in stops}
    return {at for at in ends if ends_sentence(words[at], "".join(words[at + 1 : at + 2]))}


def _is_ours_to_judge(word: str, following: str) -> bool:
    """The library ends no sentence at what may be an abbreviation, as "me." is of Maine."""
    is_word = word.lstrip(_OPENERS).lower() in _SHORT_WORDS and not following[:1].isdigit()
    return is_word or is_abbreviation(word) or not following or _get_opening(following) in _FIRST_WORDS


def _get_opening(word: str) -> str:
    return word.lstrip(_OPENERS).rstrip(",?!").split("'")[0]


def ends_clause(word: str) -> bool:
    return word.rstrip(_CLOSERS).endswith(_CLAUSE_MARKS)


def begin_sentence(word: str) -> str:
    """With a capital, unless it is an address or has one inside, as "iPhone" does."""
    return (
        word
        if re.search(r"[.@/].", word.rstrip(".,?!")) or word != word.lower()
        else word[:1].upper() + word[1:]
    )


def with_mark(word: str, mark: str) -> str:
    """The dot of an abbreviation also serves as a full stop."""
    return word if mark == "." and word.endswith(".") else word + mark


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
