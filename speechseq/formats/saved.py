"""A result that was saved as JSON, read back."""

import json
from typing import Annotated

import msgspec

from speechseq.audio.samples import MAX_CHANNELS
from speechseq.errors import SpeechseqError
from speechseq.results import Alternative, Segment, TimedText, Turn, Word

_Seconds = Annotated[float, msgspec.Meta(ge=0, le=1e7)]
# Each cue repeats its name and its channel.
_Name = Annotated[str, msgspec.Meta(max_length=200)]
_Channel = Annotated[int, msgspec.Meta(ge=0, le=MAX_CHANNELS)]


class _SavedWord(msgspec.Struct):
    word: str
    start: _Seconds
    end: _Seconds
    probability: Annotated[float, msgspec.Meta(ge=0, le=1)] = 1.0
    speaker: _Name | None = None
    overlap: bool = False


class _SavedSegment(msgspec.Struct):
    start: _Seconds
    end: _Seconds
    text: str
    words: tuple[_SavedWord, ...] = ()
    alternatives: tuple[Alternative, ...] = ()
    channel: _Channel | None = None
    speaker: _Name | None = None


class _SavedTurn(msgspec.Struct):
    start: _Seconds
    end: _Seconds
    speaker: _Name


class _SavedResult(msgspec.Struct):
    segments: tuple[_SavedSegment, ...]
    language: str = "en"
    turns: tuple[_SavedTurn, ...] = ()
    warnings: tuple[str, ...] = ()


def read_result(content: bytes, name: str) -> TimedText:
    """Whisper's own results have this shape too, but with a space before each text."""
    try:
        saved = msgspec.convert(json.loads(content), _SavedResult)
    except msgspec.ValidationError as error:
        raise SpeechseqError(f"{name} is not a transcript: {error}") from error
    except json.JSONDecodeError as error:
        raise SpeechseqError(f"{name} is not valid JSON, from line {error.lineno} on") from error
    except (ValueError, RecursionError) as error:
        raise SpeechseqError(f"{name} is not valid JSON in UTF-8") from error
    turns = tuple(Turn(turn.start, turn.end, turn.speaker) for turn in saved.turns)
    return TimedText(tuple(map(_build_segment, saved.segments)), saved.language, turns, saved.warnings)


def _build_segment(saved: _SavedSegment) -> Segment:
    words = tuple(
        Word(w.word.strip(), w.start, w.end, w.probability, w.speaker, w.overlap) for w in saved.words
    )
    text = saved.text.strip()
    return Segment(saved.start, saved.end, text, words, saved.alternatives, saved.channel, saved.speaker)
