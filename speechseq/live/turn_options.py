"""What a program may choose about where its utterances begin and end."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import get_args

from speechseq.audio.units import FRAME_SECONDS
from speechseq.defaults import DEFAULT_THRESHOLD, LONGEST_PAUSE_S, SHORTEST_PAUSE_S, Eagerness, PauseChoice
from speechseq.errors import SpeechseqError

_USUAL_PAUSE_S = 0.96
_SHORTEST_AUTO_S, _LONGEST_AUTO_S = 0.4, 2.4
# Hesitations are about exponentially distributed, so the wait grows with the log-odds that the words go on.
_EVEN_ODDS_PAUSE_S, _SECONDS_PER_NAT = 1.2, 0.5
_SHORTEST_PATIENT_S = 1.6  # so that another sentence may follow a whole one
_PAUSE_FACTORS: dict[Eagerness, float] = {"low": 2.0, "medium": 1.0, "high": 0.6}


@dataclass(frozen=True)
class TurnOptions:
    pause: PauseChoice | None = None
    threshold: float = DEFAULT_THRESHOLD
    eagerness: Eagerness = "medium"

    def __post_init__(self) -> None:
        if self.pause not in (None, "auto") and not _is_within(self.pause, SHORTEST_PAUSE_S, LONGEST_PAUSE_S):
            raise SpeechseqError(
                f"pause must be 'auto', or from {SHORTEST_PAUSE_S} to {LONGEST_PAUSE_S} seconds, "
                f"not {self.pause!r:.40}"
            )
        if not _is_within(self.threshold, 0, 1):
            raise SpeechseqError(f"threshold must be from 0 to 1, not {self.threshold!r:.40}")
        if self.eagerness not in get_args(Eagerness):
            raise SpeechseqError(f"eagerness must be low, medium or high, not {self.eagerness!r:.40}")
        if self.eagerness != "medium" and self.pause != "auto":
            raise SpeechseqError("eagerness scales a pause that follows the words, so it needs pause 'auto'")

    def count_pause_frames(self, completeness: float) -> int:
        """`completeness` is the probability that the words so far are complete."""
        if self.pause == "auto":
            log_odds = math.log((1 - completeness + 1e-9) / (completeness + 1e-9))
            seconds = _EVEN_ODDS_PAUSE_S + _SECONDS_PER_NAT * log_odds
            seconds = min(max(seconds, _SHORTEST_AUTO_S), _LONGEST_AUTO_S) * _PAUSE_FACTORS[self.eagerness]
            seconds = max(seconds, _SHORTEST_PATIENT_S) if self.eagerness == "low" else seconds
        elif self.pause is None:
            seconds = _USUAL_PAUSE_S if completeness else _LONGEST_AUTO_S
        else:
            seconds = float(self.pause)
        return math.ceil(round(seconds / FRAME_SECONDS, 6))


def parse_pause(text: str | None) -> PauseChoice | None:
    """From a flag or a query."""
    if text is None:
        return None
    try:
        pause = float(text)
    except ValueError:
        return TurnOptions(text.strip().lower()).pause  # type: ignore[arg-type]
    return TurnOptions(pause).pause


def _is_within(value: object, least: float, most: float) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and least <= float(value) <= most
