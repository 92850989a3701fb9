"""Words on their way through the post-processing stages, and what a stage is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields

from speechseq.audio.chunking import Chunk
from speechseq.results import Word


@dataclass(frozen=True, slots=True)
class Draft(Word):
    """A stage changes one with `dataclasses.replace`, so that the fields it does not know survive."""

    verbatim: bool = False  # part of a hotword, which keeps the user's capitals and is never made a number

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
