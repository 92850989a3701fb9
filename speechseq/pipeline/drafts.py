"""Words on their way through the post-processing stages, and what a stage is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, fields
from itertools import groupby
from operator import attrgetter

from speechseq.audio.chunking import Chunk
from speechseq.results import Word


@dataclass(frozen=True, slots=True)
class Draft(Word):
    """A stage changes one with `dataclasses.replace`, so that the fields it does not know survive."""

    verbatim: bool = False  # part of a hotword, which keeps the user's capitals and is never made a number
    is_english: bool = True

    def published(self) -> Word:
        return Word(*(getattr(self, field.name) for field in fields(Word)))


class Stage(ABC):
    """Takes and gives timed words. It belongs to one recording or stream, and gets its words in order."""

    def hear(self, chunk: Chunk) -> None:  # noqa: B027
        """The audio of the words that come next."""

    @abstractmethod
    def process(self, words: list[Draft]) -> list[Draft]: ...


class Rewrite(Stage):
    """A stage that needs nothing but the words."""

    def __init__(self, rewrite: Callable[[Sequence[Draft]], Iterable[Draft]]) -> None:
        self._rewrite = rewrite

    def process(self, words: list[Draft]) -> list[Draft]:
        return list(self._rewrite(words))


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
