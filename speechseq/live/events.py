"""What a stream reports. Times are seconds from its start; `at` is the end of the step that spoke.

`utterance` counts from 1, and goes up after each final. The stream fills it in.
"""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from speechseq.results import Word


class _Serialisable:
    def to_dict(self: Any) -> dict[str, Any]:
        """As `--json` prints it."""
        fields = asdict(self)
        if "words" in fields:
            fields["words"] = [word.to_dict() for word in self.words]
        if fields.get("slots", {}) is None:
            del fields["intent"], fields["slots"], fields["heard"], fields["confidence"]
        return fields


@dataclass(frozen=True)
class Partial(_Serialisable):
    """The present guess at the whole open utterance. It replaces the last one."""

    type: Literal["partial"] = field(default="partial", init=False)
    at: float
    text: str
    utterance: int = 1


@dataclass(frozen=True)
class Commit(_Serialisable):
    """Words that are sent once and never taken back."""

    type: Literal["commit"] = field(default="commit", init=False)
    at: float
    words: tuple[Word, ...]
    utterance: int = 1


@dataclass(frozen=True)
class Final(_Serialisable):
    """The best transcript of a finished utterance. It may correct the commits, even to nothing.

    With commands, `intent` names the sentence that was said, if one was. `heard` is the open transcript, and
    `confidence` is that of the nearest sentence. Without commands, all four fields are None.
    """

    type: Literal["final"] = field(default="final", init=False)
    at: float
    start: float
    end: float
    text: str
    words: tuple[Word, ...]
    utterance: int = 1
    intent: str | None = None
    slots: dict[str, Any] | None = field(default=None, hash=False)
    heard: str | None = None
    confidence: float | None = None


@dataclass(frozen=True)
class Wake(_Serialisable):
    """A trigger phrase, spelt as it was typed. `score` is from 0 to 1, and 0.5 fires by default."""

    type: Literal["wake"] = field(default="wake", init=False)
    at: float
    phrase: str
    start: float
    end: float
    score: float


@dataclass(frozen=True)
class SpeechStart(_Serialisable):
    """Someone began to speak at `start`. A `SpeechEnd` and a `Final` will follow."""

    type: Literal["speech_start"] = field(default="speech_start", init=False)
    at: float
    start: float
    utterance: int = 1


@dataclass(frozen=True)
class SpeechEnd(_Serialisable):
    """The speech stopped at `end`, and the pause since has ended the turn."""

    type: Literal["speech_end"] = field(default="speech_end", init=False)
    at: float
    end: float
    utterance: int = 1


Event = Partial | Commit | Final | Wake | SpeechStart | SpeechEnd
