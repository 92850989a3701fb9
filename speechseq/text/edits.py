"""What the rules that rewrite timed words share: a word's marks, and one word put in the place of several."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, TypeVar

from speechseq.results import Word
from speechseq.text.prose import ends_sentence

W = TypeVar("W", bound=Word)

_PARTS = re.compile(r"([\"“‘«(\[¿¡]*)(.*?)([\"”»)\].,?!;:…—]*)", re.DOTALL)  # noqa: RUF001


class Parts(NamedTuple):
    opening: str
    core: str
    closing: str


class Edit(NamedTuple):
    """One word that stands for the words [start, end)."""

    start: int
    end: int
    text: str


@lru_cache(4096)  # every rule asks for each word
def split_marks(text: str) -> Parts:
    match = _PARTS.fullmatch(text)
    assert match
    return Parts(*match.groups())


def list_cores(words: Iterable[Word]) -> list[str]:
    """Each word in lower case, without the marks around it."""
    return [split_marks(word.word).core.lower().replace("’", "'") for word in words]  # noqa: RUF001


def make_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def is_next(before: Word, after: Word, longest_pause_s: float) -> bool:
    """Whether one speaker says both, soon enough after each other."""
    return before.speaker == after.speaker and after.start - before.end <= longest_pause_s


def runs_on(words: Sequence[Word], index: int, longest_pause_s: float) -> bool:
    """Whether there is a word at `index`, with no mark, pause or change of speaker before it."""
    is_close = 0 < index < len(words) and is_next(words[index - 1], words[index], longest_pause_s)
    return is_close and not split_marks(words[index - 1].word).closing


def find_sentences(words: Sequence[Word]) -> Iterator[range]:
    start = 0
    for end, word in enumerate(words, 1):
        if (
            end == len(words)
            or ends_sentence(word.word, words[end].word)
            or word.speaker != words[end].speaker
        ):
            yield range(start, end)
            start = end


def apply_edits(words: Sequence[W], edits: Iterable[Edit]) -> tuple[W, ...]:
    """The edits are in order and do not overlap. Each keeps the outer marks and times of its words."""
    result: list[W] = []
    done = 0
    for start, end, text in edits:
        first, last = words[start], words[end - 1]
        merged = replace(
            first,
            word=split_marks(first.word).opening + text + split_marks(last.word).closing,
            end=last.end,
            probability=math.prod(word.probability for word in words[start:end]),
            overlap=any(word.overlap for word in words[start:end]),
        )
        result += [*words[done:start], merged]
        done = end
    return (*result, *words[done:])
