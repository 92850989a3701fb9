"""What a program may choose about its turns."""

from dataclasses import dataclass

from speechseq.defaults import LONGEST_PAUSE_S, SHORTEST_PAUSE_S
from speechseq.errors import SpeechseqError


@dataclass(frozen=True)
class TurnOptions:
    pause: float | None = None

    def __post_init__(self) -> None:
        pause = self.pause
        is_number = isinstance(pause, int | float) and not isinstance(pause, bool)
        if pause is not None and not (is_number and SHORTEST_PAUSE_S <= pause <= LONGEST_PAUSE_S):
            raise SpeechseqError(
                f"pause must be from {SHORTEST_PAUSE_S} to {LONGEST_PAUSE_S} seconds, not {pause!r:.40}"
            )


DEFAULT_TURNS = TurnOptions()
