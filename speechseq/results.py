"""What recognition returns. Times are seconds from the start of the audio."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from speechseq.languages import joined


@dataclass(frozen=True, slots=True)
class Word:
    word: str
    start: float
    end: float
    probability: float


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

    def to_dict(self) -> dict[str, Any]:
        fields = {"start": self.start, "end": self.end, "text": self.text}
        if self.channel:
            fields["channel"] = self.channel
        lists: dict[str, Sequence[Word | Alternative]] = {
            "words": self.words,
            "alternatives": self.alternatives,
        }
        return fields | {name: [asdict(item) for item in items] for name, items in lists.items() if items}


@dataclass(frozen=True, slots=True)
class TimedText:
    """All that a `Transcript` holds, and so all that the writers need."""

    segments: tuple[Segment, ...]
    language: str = "en"

    @property
    def text(self) -> str:
        return joined((segment.text for segment in self.segments), self.language)

    @property
    def words(self) -> tuple[Word, ...]:
        return tuple(word for segment in self.segments for word in segment.words)

    def to_dict(self) -> dict[str, Any]:
        """Whisper's JSON shape."""
        segments = [segment.to_dict() for segment in self.segments]
        return {"text": self.text, "language": self.language, "segments": segments}
