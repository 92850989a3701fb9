"""What turns a chunk of audio into words, whichever kind of model does it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

from speechseq.audio.chunking import USUAL_CUTS, Chunk
from speechseq.decoding.words import FrameWord
from speechseq.defaults import DEFAULT_MODEL, WHISPER_MODEL
from speechseq.errors import SpeechseqError
from speechseq.languages import NAMES, UNDETERMINED
from speechseq.results import Alternative
from speechseq.settings import Settings

Encoded = TypeVar("Encoded")
Tag = TypeVar("Tag")

# For each setting that not every model honours: its name in a message, and a model that does.
_SPECIAL_SETTINGS = {
    "hotwords": ("take hotwords", DEFAULT_MODEL),
    "lm": ("use a language model", DEFAULT_MODEL),
    "task": ("translate", WHISPER_MODEL),
    "temperature": ("sample with a temperature", WHISPER_MODEL),
    "alpha": ("normalise by length", WHISPER_MODEL),
    "ctc_weight": ("rescore", "with a folder from 'speechseq train --task attention'"),
}


class Hypothesis(NamedTuple):
    words: list[FrameWord]
    language: str
    alternatives: tuple[Alternative, ...] = ()
    # False for what noise is read as. Live captions keep such words where they have committed some.
    is_speech: bool = True


class Model(ABC, Generic[Encoded]):
    """A network with its search. It holds no state of any recording, so threads and streams share one."""

    default_beam: ClassVar[int]
    honours: ClassVar[frozenset[str]]  # of `_SPECIAL_SETTINGS`
    punctuates: ClassVar[bool]
    cuts: ClassVar = USUAL_CUTS

    def __init__(self, name: str, bands: int, languages: tuple[str, ...], settings: Settings) -> None:
        self.name, self.bands, self.languages, self.settings = name, bands, languages, settings
        self.beam = settings.beam or self.default_beam
        # What a transcript is taken to be in, where the model does not say.
        self.assumed_language = settings.language or (languages[0] if len(languages) == 1 else UNDETERMINED)
        self.check(name, languages, settings)

    @classmethod
    def check(cls, name: str, languages: tuple[str, ...], settings: Settings) -> None:
        if settings.language and settings.language not in languages:
            raise SpeechseqError(
                f"{name} does not know {NAMES[settings.language].title()}; use --model {WHISPER_MODEL}"
            )
        for setting, (doing, model) in _SPECIAL_SETTINGS.items():
            if setting not in cls.honours and getattr(settings, setting) != getattr(Settings(), setting):
                raise SpeechseqError(f"{name} cannot {doing}; use --model {model}")

    @abstractmethod
    def using(self, settings: Settings) -> Self:
        """Another model on the same networks. It can decode what this one has encoded."""

    @abstractmethod
    def encode(self, chunk: Chunk) -> Encoded:
        """The work that no setting changes."""

    def encode_all(self, jobs: Iterable[tuple[Tag, Chunk | None]]) -> Iterator[tuple[Tag, Encoded | None]]:
        """In order. A job without a chunk just keeps its place."""
        return ((tag, None if chunk is None else self.encode(chunk)) for tag, chunk in jobs)

    @abstractmethod
    def decode(
        self, chunk: Chunk, encoded: Encoded, nbest: int = 1, language: str | None = None
    ) -> Hypothesis:
        """`language` is that of the chunk before, for when this one leaves it in doubt."""

    @abstractmethod
    def objective(self, encoded: Encoded, text: str) -> float:
        """What the search maximises, for a text as the model would write it."""


AnyModel = Model[Any]
