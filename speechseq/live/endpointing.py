"""When a turn ends, for streams that choose their pause: a fixed one, or one that follows the words."""

import math
from collections.abc import Callable, Sequence
from numbers import Real

from speechseq.audio.chunking import MARGIN_FRAMES
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import FRAME_SECONDS, frames_in
from speechseq.defaults import LONGEST_PAUSE_S, SHORTEST_PAUSE_S, PauseChoice
from speechseq.errors import SpeechseqError
from speechseq.live.activity import SpeechTracker
from speechseq.text.completeness import Completeness, judge_completeness

_USUAL_PAUSE_S = 1.0
AUTO_PAUSES_S: dict[Completeness, float] = {"finished": 0.4, "open": 0.8, "unfinished": 2.4}
_SHORTEST_AUTO_FRAMES = frames_in(min(AUTO_PAUSES_S.values()))
# Noise can look like the start of a word again and again.
_MOST_DELAY_FRAMES = 4
_LONGEST_STRIDE_FRAMES = 8


def check_pause(pause: object) -> PauseChoice:
    if pause == "auto":
        return "auto"
    if (
        isinstance(pause, Real)
        and not isinstance(pause, bool)
        and SHORTEST_PAUSE_S <= float(pause) <= LONGEST_PAUSE_S
    ):
        return float(pause)
    raise SpeechseqError(
        f"pause must be 'auto', or from {SHORTEST_PAUSE_S} to {LONGEST_PAUSE_S} seconds, not {pause!r:.40}"
    )


def parse_pause(text: str | None) -> PauseChoice | None:
    """From a flag or a query."""
    if text is None:
        return None
    try:
        seconds = float(text)
    except ValueError:
        return check_pause(text.strip().lower())
    return check_pause(seconds)


class Endpointer:
    def __init__(self, pause: PauseChoice | None, start: int = 0) -> None:
        self.tracker = SpeechTracker(start)
        self._pause = _USUAL_PAUSE_S if pause is None else pause
        longest = max(AUTO_PAUSES_S.values()) if self._pause == "auto" else self._pause
        self.longest_frames = math.ceil(round(longest / FRAME_SECONDS, 6))

    def choose_stride(self) -> int:
        """Frames until the tracker's next look. In mid-speech, no pause can be long enough before then."""
        if (speech_end := self.tracker.speech_end) is None:
            return 1
        shortest = _SHORTEST_AUTO_FRAMES if self._pause == "auto" else self.longest_frames
        due = speech_end + min(_early_frames(shortest), shortest)
        return min(max(due - self.tracker.position, 1), _LONGEST_STRIDE_FRAMES)

    def has_ended(self, timeline: Timeline, speech_end: int, read: Callable[[], Sequence[str]]) -> bool:
        """At the tracker's position. `read` gives the words so far, and is called only if they matter."""
        silence = self.tracker.position - speech_end
        if silence >= (wanted := self._choose_pause(silence, read)) + _MOST_DELAY_FRAMES:
            return True
        return silence >= wanted and not self.tracker.may_have_resumed(timeline)

    def find_early_end(self, speech_end: int, read: Callable[[], Sequence[str]]) -> int | None:
        """Where the turn's audio will end if the pause runs out, once that much has been heard."""
        wanted = self._choose_pause(self.tracker.position - speech_end, read)
        end = speech_end + _early_frames(wanted)
        return end if end <= self.tracker.position else None

    def _choose_pause(self, silence: int, read: Callable[[], Sequence[str]]) -> int:
        if self._pause != "auto":
            return self.longest_frames
        if silence < _SHORTEST_AUTO_FRAMES:
            return _SHORTEST_AUTO_FRAMES
        return frames_in(AUTO_PAUSES_S[judge_completeness(read())])


def _early_frames(pause: int) -> int:
    """Of a pause, which belong to the turn before it."""
    return max(pause - MARGIN_FRAMES, MARGIN_FRAMES)
