"""How audio is decoded into text: what can change without loading a model again."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self, TypedDict, get_args

from speechseq.defaults import DEFAULT_ALPHA, DEFAULT_LM_WEIGHT, DEFAULT_WORD_BONUS, WIDEST_BEAM, Task
from speechseq.errors import SpeechseqError

# Words or phrases, or each with a weight: 1 is the usual push.
Hotwords = str | Iterable[str] | Mapping[str, float]

_RANGES = {
    "beam": (1, WIDEST_BEAM),
    "lm_weight": (0, 10),
    "word_bonus": (-10, 10),
    "alpha": (0, 3),
    "temperature": (0, 5),
    "seed": (0, math.inf),
}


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

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                raise SpeechseqError(f"{name} must be from {least} to {most}, not {value}")
        if self.task not in get_args(Task):
            raise SpeechseqError(f"task must be {' or '.join(get_args(Task))}, not {self.task!r}")

    def changed(self, changes: Changes) -> Self:
        from speechseq.text.languages import code_of

        values: dict[str, Any] = dict(changes)
        if unknown := values.keys() - {setting.name for setting in fields(self)}:
            raise TypeError(f"there is no setting {min(unknown)!r}")
        if "hotwords" in changes:
            given = changes["hotwords"] or ()
            listed = [given] if isinstance(given, str) else given
            values["hotwords"] = dict(given) if isinstance(given, Mapping) else dict.fromkeys(listed, 1.0)
        if "language" in changes:
            values["language"] = code_of(changes["language"])
        return replace(self, **values)
