"""How audio is decoded into text: what can change without loading a model again."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from typing import Any, Self, TypedDict, get_args

from speechseq.defaults import (
    DEFAULT_ALPHA,
    DEFAULT_LM_WEIGHT,
    DEFAULT_NON_WORD_COST,
    DEFAULT_WORD_BONUS,
    MOST_SPEAKERS,
    WIDEST_BEAM,
    Fillers,
    Speakers,
    Task,
)
from speechseq.errors import SpeechseqError

# Words or phrases, or each with a weight: 1 is the usual push.
Hotwords = str | Iterable[str] | Mapping[str, float]
MOST_HOTWORDS = 10_000
HEAVIEST_HOTWORD = 10
# A recording of one person: its path, or the content of its file.
SpeakerClip = str | os.PathLike[str] | bytes
LONGEST_SPEAKER_NAME = 100

_RANGES = {
    "beam": (1, WIDEST_BEAM),
    "lm_weight": (0, 10),
    "word_bonus": (-10, 10),
    "non_word_cost": (0, 10),
    "alpha": (0, 3),
    "temperature": (0, 5),
    "seed": (0, math.inf),
    "ctc_weight": (0, 1),
}
_CHOICES = {"task": get_args(Task), "fillers": get_args(Fillers)}


class Changes(TypedDict, total=False):
    """The settings as callers give them."""

    beam: int | None
    plain: bool
    hotwords: Hotwords
    lm: str | os.PathLike[str] | None
    lm_weight: float
    word_bonus: float
    language: str | None
    task: Task
    alpha: float
    temperature: float
    seed: int
    ctc_weight: float
    fillers: Fillers
    non_word_cost: float
    speakers: Speakers | None
    speaker_model: str | os.PathLike[str] | None
    speaker_clips: Mapping[str, SpeakerClip]


@dataclass(frozen=True)
class Settings:
    beam: int | None = None  # each kind of model has its own default
    plain: bool = False
    hotwords: Mapping[str, float] = field(default_factory=dict)
    lm: str | os.PathLike[str] | None = None
    lm_weight: float = DEFAULT_LM_WEIGHT
    word_bonus: float = DEFAULT_WORD_BONUS
    language: str | None = None  # a code; detected if there is none
    task: Task = "transcribe"
    alpha: float = DEFAULT_ALPHA
    temperature: float = 0.0
    seed: int = 0
    ctc_weight: float = 0.0
    fillers: Fillers = "keep"
    non_word_cost: float = DEFAULT_NON_WORD_COST
    speakers: Speakers | None = None
    speaker_model: str | os.PathLike[str] | None = None
    speaker_clips: Mapping[str, SpeakerClip] = field(default_factory=dict)  # by name

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                raise SpeechseqError(f"{name} must be from {least} to {most}, not {value}")
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise SpeechseqError(f"{name} must be {' or '.join(choices)}, not {value!r:.40}")
        if len(self.hotwords) > MOST_HOTWORDS:
            raise SpeechseqError(f"there can be at most {MOST_HOTWORDS} hotwords, not {len(self.hotwords)}")
        for text, weight in self.hotwords.items():
            check_hotword(text, weight)
        _check_speakers(self.speakers, self.speaker_clips)

    def changed(self, changes: Changes) -> Self:
        from speechseq.languages import code_of

        values: dict[str, Any] = dict(changes)
        if unknown := values.keys() - {setting.name for setting in fields(self)}:
            raise TypeError(f"there is no setting {min(unknown)!r}")
        if "hotwords" in changes:
            values["hotwords"] = _weights_of(changes["hotwords"])
        if "language" in changes:
            values["language"] = code_of(changes["language"])
        if changes.get("speaker_clips"):
            values.setdefault("speakers", self.speakers or "auto")
        return replace(self, **values)


def check_hotword(text: object, weight: object) -> None:
    if not isinstance(text, str):
        raise SpeechseqError(f"a hotword must be a string, not {type(text).__name__}")
    if not (isinstance(weight, Real) and 0 <= float(weight) <= HEAVIEST_HOTWORD):
        raise SpeechseqError(
            f"the weight of {text[:40]!r} must be a number from 0 to {HEAVIEST_HOTWORD}, not {weight!r}"
        )


def parse_speakers(text: str) -> Speakers:
    """As typed in a flag or a form."""
    text = text.strip().lower()
    speakers: Any = int(text) if text.isdecimal() and len(text) < 10 else text
    _check_speakers(speakers, {})
    return "auto" if speakers == "auto" else int(speakers)


def _check_speakers(speakers: object, clips: object) -> None:
    if speakers not in (None, "auto") and not (type(speakers) is int and 1 <= speakers <= MOST_SPEAKERS):
        raise SpeechseqError(f"speakers must be auto or from 1 to {MOST_SPEAKERS}, not {speakers!r:.40}")
    if not isinstance(clips, Mapping) or len(clips) > MOST_SPEAKERS:
        raise SpeechseqError(f"speaker_clips must map at most {MOST_SPEAKERS} names to their clips")
    for name, clip in clips.items():
        on_one_line = isinstance(name, str) and name.splitlines() == [name] and name.strip()
        if not on_one_line or len(name) > LONGEST_SPEAKER_NAME:
            raise SpeechseqError(
                f"a name must be a line of 1 to {LONGEST_SPEAKER_NAME} characters, not {name!r:.40}"
            )
        if not (isinstance(clip, str | os.PathLike | bytes) and clip):
            raise SpeechseqError(f"the clip for {name} must be an audio file")


def _weights_of(given: Hotwords | None) -> dict[str, float]:
    listed = () if given is None else [given] if isinstance(given, str) else given
    pairs = listed.items() if isinstance(listed, Mapping) else ((text, 1.0) for text in listed)
    # Blank ones are what splitting a text into lines leaves behind.
    return {text: weight for text, weight in pairs if not isinstance(text, str) or text.strip()}
