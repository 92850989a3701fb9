"""What recognition returns. Times are seconds from the start of the audio."""

from dataclasses import asdict, dataclass
from typing import Any

from speechseq.languages import joined


@dataclass(frozen=True, slots=True)
class Word:
    """`speaker` is known where speakers were asked for. `overlap` says that somebody else spoke as well."""

    word: str
    start: float
    end: float
    probability: float
    speaker: str | None = None
    overlap: bool = False

    def to_dict(self) -> dict[str, Any]:
        fields = {"word": self.word, "start": self.start, "end": self.end, "probability": self.probability}
        return fields if self.speaker is None else fields | {"speaker": self.speaker, "overlap": self.overlap}


@dataclass(frozen=True, slots=True)
class Turn:
    """A stretch in which one person speaks. Turns of different people may overlap."""

    start: float
    end: float
    speaker: str


@dataclass(frozen=True, slots=True)
class Alternative:
    text: str
    log_probability: float


@dataclass(frozen=True, slots=True)
class Segment:
    """A stretch of speech between pauses. `alternatives` is its n-best list, where one was asked for.

    `channel` counts from 1, where channels were transcribed apart.
    """

    start: float
    end: float
    text: str
    words: tuple[Word, ...]
    alternatives: tuple[Alternative, ...] = ()
    channel: int | None = None
    speaker: str | None = None

    def to_dict(self) -> dict[str, Any]:
        fields = {"start": self.start, "end": self.end, "text": self.text}
        if self.channel:
            fields["channel"] = self.channel
        if self.speaker is not None:
            fields["speaker"] = self.speaker
            fields["overlap"] = any(word.overlap for word in self.words)
        if self.words:
            fields["words"] = [word.to_dict() for word in self.words]
        if self.alternatives:
            fields["alternatives"] = [asdict(alternative) for alternative in self.alternatives]
        return fields


@dataclass(frozen=True, slots=True)
class TimedText:
    """All that a `Transcript` holds, and so all that the writers need."""

    segments: tuple[Segment, ...]
    language: str = "en"
    turns: tuple[Turn, ...] = ()
    warnings: tuple[str, ...] = ()  # about the recording, as sentences

    @property
    def text(self) -> str:
        return joined((segment.text for segment in self.segments), self.language)

    @property
    def words(self) -> tuple[Word, ...]:
        return tuple(word for segment in self.segments for word in segment.words)

    def to_dict(self) -> dict[str, Any]:
        """Whisper's JSON shape."""
        segments = [segment.to_dict() for segment in self.segments]
        fields: dict[str, Any] = {"text": self.text, "language": self.language, "segments": segments}
        if self.turns:
            fields["turns"] = [asdict(turn) for turn in self.turns]
        if self.warnings:
            fields["warnings"] = list(self.warnings)
        return fields
