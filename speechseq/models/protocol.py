"""The protocol of a recognition model. Shared code asks a model what it can do, and never what it is."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, Self, TypeVar

from speechseq.arrays import Floats
from speechseq.audio.chunking import DEFAULT_CHUNKING, Chunk
from speechseq.audio.timeline import Timeline
from speechseq.decoding.biasing.hotwords import Hotwords
from speechseq.decoding.ctc import Search, TokenHypothesis
from speechseq.decoding.marks import plain_words
from speechseq.decoding.vocabulary import Vocabulary
from speechseq.decoding.words import FrameWord, join_words, to_words
from speechseq.defaults import DEFAULT_MODEL, WHISPER_MODEL
from speechseq.errors import SpeechseqError
from speechseq.languages import NAMES, UNDETERMINED, best_model_for
from speechseq.models.engines import Engine
from speechseq.models.inspection import AttentionMap, Guide, Peak
from speechseq.models.speech import is_spoken
from speechseq.results import Alternative
from speechseq.runtime.pool import SessionPool
from speechseq.runtime.scheduling import Encoder, encode_in_order
from speechseq.settings import Settings
from speechseq.store.kinds import NetworkKind

Encoded = TypeVar("Encoded")
Tag = TypeVar("Tag")

# For each setting that not every model honours: its name in a message, and a model that does.
_SPECIAL_SETTINGS = {
    "hotwords": ("take hotwords", DEFAULT_MODEL),
    "lm": ("use a language model", DEFAULT_MODEL),
    "non_word_cost": ("weigh non-words", DEFAULT_MODEL),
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
    language_probability: float = 1.0


class Excerpt(NamedTuple):
    """A few seconds out of a stream, encoded for verifying a wake phrase."""

    first_frame: int
    log_probs: Floats
    values: Floats | None = None  # [frames, ...]: of the attention in the layers that were asked for


class StreamingDecoder(Protocol):
    """Decodes one utterance as it arrives."""

    longest_wait_frames: float  # after a word's end, until it is committed however unsure

    def decode(
        self, timeline: Timeline, last: FrameWord | None, next_last: FrameWord | None
    ) -> list[FrameWord]:
        """The words up to the timeline's end. `last` is the newest committed word, and `next_last` the one
        that will be if this step agrees with the one before. From `last` on, the words must still be given.
        """

    def outputs(self) -> tuple[int, Floats]:
        """The first frame, and the encoder's outputs from there to the last step's end."""

    def forget_before(self, frame: int) -> None: ...

    def use(self, model: Any) -> None:
        """Go on with the same model under other settings."""


class Model(ABC, Generic[Encoded]):
    """Features, network and search. It holds no state of any recording, so threads and streams share one."""

    default_beam: ClassVar[int]
    honours: ClassVar[frozenset[str]]  # of `_SPECIAL_SETTINGS`
    punctuates: ClassVar[bool]
    can_ensemble: ClassVar[bool] = False
    times_words_exactly: ClassVar[bool] = True  # well enough to find a word again in a chunk that overlaps
    reads_from_mid_word: ClassVar[bool] = True  # as a chunk that overlaps begins
    languages: tuple[str, ...] = ()  # left empty by a class whose checkpoints differ
    chunking = DEFAULT_CHUNKING
    pool: SessionPool | None = None  # where the encoder has one
    streams = False  # whether it has a `streaming_decoder`
    verifies_phrases = False  # whether the wake word's thresholds hold for its `ctc()`

    def __init__(self, name: str, engines: Sequence[Engine], settings: Settings) -> None:
        self.name, self.engines = name, engines
        self._configure(settings)

    @classmethod
    def check(cls, name: str, settings: Settings, languages: Sequence[str] = ()) -> None:
        """Also for use before anything is downloaded."""
        languages = languages or cls.languages
        if settings.language and languages and settings.language not in languages:
            language, best = (
                NAMES[settings.language].title(),
                best_model_for(settings.language, settings.task),
            )
            raise SpeechseqError(f"{name} does not know {language}; use --model {best}")
        for setting, (doing, model) in _SPECIAL_SETTINGS.items():
            if setting not in cls.honours and getattr(settings, setting) != getattr(Settings(), setting):
                raise SpeechseqError(f"{name} cannot {doing}; use --model {model}")

    @classmethod
    def keep_honoured(cls, settings: Settings) -> Settings:
        """For settings that were meant for another model."""
        lacking = _SPECIAL_SETTINGS.keys() - cls.honours | ({"beam"} if cls.default_beam == 1 else set())
        return replace(settings, **{name: getattr(Settings(), name) for name in lacking})

    def using(self, settings: Settings) -> Self:
        """Another model on the same networks. It can decode what this one has encoded."""
        (other := copy.copy(self))._configure(settings)
        return other

    def _configure(self, settings: Settings) -> None:
        """Subclasses set all else that follows from the settings."""
        self.check(self.name, settings, self.languages)
        self.settings, self.beam = settings, settings.beam or self.default_beam
        # What a transcript is taken to be in, where the model does not say.
        only = self.languages[0] if len(self.languages) == 1 else UNDETERMINED
        self.assumed_language = settings.language or only

    @abstractmethod
    def encode(self, chunk: Chunk) -> Encoded:
        """The work that no setting changes."""

    def encode_all(self, jobs: Iterable[tuple[Tag, Chunk | None]]) -> Iterator[tuple[Tag, Encoded | None]]:
        """In order. A job without a chunk just keeps its place."""
        return ((tag, None if chunk is None else self.encode(chunk)) for tag, chunk in jobs)

    def encode_for_search(
        self, jobs: Iterable[tuple[Tag, Chunk | None]]
    ) -> Iterator[tuple[Tag, Encoded | None]]:
        """As `encode_all`, for results that go only to this model's own `decode`."""
        return self.encode_all(jobs)

    @abstractmethod
    def decode(
        self, chunk: Chunk, encoded: Encoded, nbest: int = 1, language: str | None = None
    ) -> Hypothesis:
        """`language` is that of the chunk before, for when this one leaves it in doubt."""

    def objective(self, encoded: Encoded, text: str) -> float:
        """What the search maximises, for a text as the model would write it."""
        raise self.refusal("score a given text")

    def unformatted(self, words: list[FrameWord]) -> list[FrameWord]:
        """Without the marks and capitals that the model writes by itself."""
        return plain_words(words) if self.punctuates else words

    def streaming_decoder(self, start: int) -> StreamingDecoder:
        """For a network that carries state from step to step. Others decode the utterance anew each time."""
        raise self.refusal("stream")

    def ctc(self, doing: str) -> "FrameModel":
        """The model whose encoder gives CTC log-probabilities. `doing` is for the message if none does."""
        raise self.refusal(doing)

    def peaks(self, chunk: Chunk) -> list[Peak]:
        return []

    def attention_map(self, chunk: Chunk, text: str | None = None) -> AttentionMap | None:
        """`text` is what the chunk was transcribed as, where that is known."""
        return None

    def predictions(self, chunk: Chunk, guide: Guide) -> Floats:
        """The network's log-probabilities, [steps, tokens], for comparing two engines."""
        raise self.refusal("be exported")

    def check_device(self, chunk: Chunk) -> None:
        """Raises `DeviceError` if a GPU fails at something that `predictions` does not use."""

    def size_in_bytes(self) -> int:
        return sum(engine.size_in_bytes() for engine in self.engines)

    def refusal(self, doing: str) -> SpeechseqError:
        return SpeechseqError(f"{self.name} cannot {doing}; use --model {DEFAULT_MODEL}")


AnyModel = Model[Any]


class FrameModel(Model[Floats]):
    """A model whose search moves through the encoder's outputs in order: CTC, or a transducer."""

    steps_per_frame: ClassVar[int] = 1  # the encoder's outputs in 80 ms

    def __init__(
        self,
        name: str,
        engines: Sequence[Engine],
        settings: Settings,
        encoder: Encoder,
        vocabulary: Vocabulary,
    ) -> None:
        self.encoder, self.pool, self.vocabulary = encoder, encoder.pool, vocabulary
        super().__init__(name, engines, settings)

    def _configure(self, settings: Settings) -> None:
        # A long list takes a second to prepare.
        is_same = self._is_configured_with("hotwords", settings)
        super()._configure(settings)
        if not is_same:
            self.hotwords = Hotwords(settings.hotwords, self.vocabulary)

    def _is_configured_with(self, name: str, settings: Settings) -> bool:
        """Whether the model that this one was copied from had the same value of a setting."""
        return hasattr(self, "settings") and getattr(self.settings, name) == getattr(settings, name)

    @abstractmethod
    def features(self, chunk: Chunk) -> Floats: ...

    @abstractmethod
    def new_search(self, first_frame: int) -> Search: ...

    def first_frame_of(self, chunk: Chunk) -> int:
        """Of the features, so before the chunk's start by any padding."""
        return chunk.frames.start

    def encode(self, chunk: Chunk) -> Floats:
        return self.encoder.encode([self.features(chunk)])[0]

    def encode_all(self, jobs: Iterable[tuple[Tag, Chunk | None]]) -> Iterator[tuple[Tag, Floats | None]]:
        return encode_in_order(self.encoder, ((tag, chunk and self.features(chunk)) for tag, chunk in jobs))

    def check_device(self, chunk: Chunk) -> None:
        self.encoder.check(self.features(chunk))

    def encode_excerpt(
        self, timeline: Timeline, start: int, end: int, lead: int, layers: Sequence[int]
    ) -> Excerpt:
        """After `lead` frames of its own background. Only a model that `verifies_phrases` can."""
        raise self.refusal("check wake phrases")

    def search(self, first_frame: int, encoded: Floats) -> Search:
        search = self.new_search(first_frame)
        search.feed(encoded)
        return search

    def words_of(self, hypothesis: TokenHypothesis) -> list[FrameWord]:
        words = self._join_tokens(hypothesis)
        return self.hotwords.respelt(words) if self.settings.hotwords else words

    def _join_tokens(self, hypothesis: TokenHypothesis) -> list[FrameWord]:
        steps = self.steps_per_frame
        spikes = (s._replace(start=s.start // steps, end=-(-s.end // steps)) for s in hypothesis.spikes)
        return to_words(hypothesis.spikes if steps == 1 else spikes, self.vocabulary)

    def best_words(self, search: Search) -> list[FrameWord]:
        """Of a search that may yet be fed more."""
        words, edge = self._join_tokens(search.hypotheses(1)[0]), search.frame // self.steps_per_frame
        return self.hotwords.respelt_so_far(words, edge) if self.settings.hotwords else words

    def decode(
        self, chunk: Chunk, encoded: Floats, nbest: int = 1, language: str | None = None
    ) -> Hypothesis:
        hypotheses = self.search(self.first_frame_of(chunk), encoded).hypotheses(1 if nbest == 1 else None)
        # Several token sequences can spell one text; the likeliest stands for it.
        scores: dict[str, float] = {}
        for hypothesis in hypotheses if nbest > 1 else ():
            text = join_words(self.words_of(hypothesis))
            scores.setdefault(text, round(hypothesis.log_prob, 4))
        alternatives = tuple(Alternative(*pair) for pair in scores.items())[:nbest]
        words = self.words_of(hypotheses[0])
        return Hypothesis(words, self.assumed_language, alternatives, is_spoken(words, chunk.samples))


@dataclass(frozen=True, kw_only=True)
class Family(NetworkKind):
    """A row of the table in `families.py`."""

    # It is called with a name, an engine for each member of an ensemble, and the settings.
    model: type[AnyModel]
