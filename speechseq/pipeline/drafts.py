"""Words on their way through the post-processing stages, and what a stage is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, fields
from enum import Enum, auto
from itertools import groupby
from operator import attrgetter

from speechseq.results import Word

_PUBLISHED = attrgetter(*(field.name for field in fields(Word)))


@dataclass(frozen=True, slots=True)
class Draft(Word):
    """A stage changes one with `dataclasses.replace`, so that the fields it does not know survive."""

    verbatim: bool = False  # part of a hotword, which keeps the user's capitals and is never made a number
    is_english: bool = True

    def published(self) -> Word:
        return Word(*_PUBLISHED(self))


class Ending(Enum):
    """Why a stage is asked for the words that it holds."""

    CUT = auto()  # speech goes on, but a stream is due a final: give what is settled, which must be something
    PAUSE = auto()  # give all, though the sentence is not over
    END = auto()


class Stage(ABC):
    """Takes and gives timed words. It belongs to one recording or stream, and gets its words in order."""

    @abstractmethod
    def process(self, words: list[Draft]) -> list[Draft]:
        """It may hold back words that depend on what follows."""

    def flush(self, ending: Ending) -> list[Draft]:
        return []


class Rewrite(Stage):
    """A stage that needs nothing but the words. An earlier one gives them in whole sentences."""

    def __init__(self, rewrite: Callable[[Sequence[Draft]], Iterable[Draft]]) -> None:
        self._rewrite = rewrite

    def process(self, words: list[Draft]) -> list[Draft]:
        return list(self._rewrite(words)) if words else []


class EnglishRule(Stage):
    """A rule of `speechseq.text`. It leaves hotwords and other languages alone."""

    def __init__(self, rule: Callable[[Sequence[Draft], Collection[int]], Sequence[Draft]]) -> None:
        self._rule = rule

    def process(self, words: list[Draft]) -> list[Draft]:
        result: list[Draft] = []
        for is_english, group in groupby(words, attrgetter("is_english")):
            run = list(group)
            result += (
                self._rule(run, {at for at, word in enumerate(run) if word.verbatim}) if is_english else run
            )
        return result
