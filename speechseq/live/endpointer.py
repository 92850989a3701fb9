"""Where an utterance begins and ends. Captions, commands and dictation all ask here.

It goes by the VAD and by whole readings, frame by frame. So neither the size of a stream's steps nor its
partials can move an end.
"""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import numpy as np

from speechseq.arrays import Flags
from speechseq.audio.chunking import MARGIN_FRAMES
from speechseq.audio.timeline import Timeline
from speechseq.defaults import DEFAULT_THRESHOLD
from speechseq.live.completeness import UNKNOWN_COMPLETENESS, is_amid_digits, judge_completeness
from speechseq.live.turn_options import TurnOptions
from speechseq.live.utterance import Utterance, WholeReading
from speechseq.models.phonemes.vad import Vad

# Of the threshold. Less is needed for a sound to be read, and to hold its utterance open, than for a start.
_HOLDING_SHARE = 0.5
# What a sound must reach in dBFS, just above the default threshold and at the highest.
_LEAST_LEVELS_DB = -60.0, -25.0
_LEAST_THRESHOLD = 0.01  # below it, hiss counts as speech
_LEAD_FRAMES = 16  # before the VAD found speech, in which it may have begun
_HANGOVER_FRAMES = 2  # that the VAD takes to tell that a pause has begun
_EARLY_FRAMES = 4  # before its end, an utterance is read. Any sooner, and speech often resumes
_LONGEST_STRIDE_FRAMES = 8


class Boundary(NamedTuple):
    """The speech surely began at `frame`; is to be cut before it, being too long; or is read up to it."""

    kind: Literal["start", "cut", "end"]
    frame: int


class Endpointer:
    """`begin` makes the utterance that starts at a frame. It stays `utterance` until its end is handled."""

    def __init__(
        self, options: TurnOptions, begin: Callable[[int], Utterance], longest_frames: int, start: int = 0
    ) -> None:
        self._options, self._begin, self._longest_frames = options, begin, longest_frames
        self._shortest_pause = options.count_pause_frames(1.0)
        # Of a pause, which are read with the speech before it. The rest is time to read them in.
        self._tail_frames = min(
            max(self._shortest_pause - MARGIN_FRAMES, MARGIN_FRAMES), self._shortest_pause
        )
        self._vad = Vad(start)
        self.forget_before(start)

    def forget_before(self, frame: int, in_speech: bool = False) -> None:
        """The next utterance begins there at the earliest. Speech that is cut off there begins none."""
        self._heard_from = frame + in_speech * (_HANGOVER_FRAMES + 1)
        self.utterance: Utterance | None = None
        self._earliest = self._run_start = self._run_end = self.speech_end = frame
        self._has_started = False
        self._judged: tuple[WholeReading, float] | None = None

    def follow(
        self, timeline: Timeline, reads_early: bool = False, is_ending: bool = False
    ) -> Iterator[Boundary]:
        """With `reads_early`, an utterance is read while its pause runs out, so that its end waits less.

        If the timeline `is_ending`, its last frame is left: that may have been filled up with silence.
        """
        while self._vad.position + (stride := self._choose_stride()) <= timeline.end - is_ending:
            if self._hear(timeline, stride):
                yield Boundary("start", self._run_start)
            if (utterance := self.utterance) is None:
                continue
            if self._has_ended(timeline, utterance):
                yield Boundary("end", end := self._find_reading_end(timeline, utterance))
                self.forget_before(end)
            elif self._run_end - utterance.since >= self._longest_frames:
                yield Boundary("cut", self._vad.position)
        due = self.speech_end + max(self._tail_frames, self._shortest_pause - _EARLY_FRAMES)
        if reads_early and self.utterance and self._vad.position >= due:
            self.utterance.read_early(timeline, self._find_reading_end(timeline, self.utterance))

    def close(self, timeline: Timeline) -> int | None:
        """After `follow` of an ending timeline: where to read `utterance` to, if there is one."""
        if (unheard := timeline.end - 1 - self._vad.position) > 0:
            self._hear(timeline, unheard)
        if self.utterance is None:
            return None
        if self._vad.position - self.speech_end >= self._tail_frames - 1:
            return self._find_reading_end(timeline, self.utterance, timeline.end)
        return _trim(timeline, self.utterance.since, timeline.end)

    def judge(self, reading: WholeReading) -> float:
        """The probability that its words are complete, as far as the options ask."""
        if reading.is_unfinished or is_amid_digits(reading.words):
            return 0.0
        if self._options.pause != "auto":
            return UNKNOWN_COMPLETENESS
        if self._judged is None or self._judged[0] is not reading:
            self._judged = reading, judge_completeness(reading.words)
        return self._judged[1]

    def _choose_stride(self) -> int:
        """Frames until the next look. In mid-speech, no pause can be long enough before then."""
        if self.utterance is None or not self._has_started:
            return 1
        due = min(self.speech_end + self._tail_frames, self.utterance.since + self._longest_frames)
        return min(max(due - self._vad.position, 1), _LONGEST_STRIDE_FRAMES)

    def _hear(self, timeline: Timeline, frames: int) -> bool:
        """Whether it has now become sure that speech began."""
        first, threshold = self._vad.position, max(self._options.threshold, _LEAST_THRESHOLD)
        probabilities = self._vad.advance(timeline, frames) * self._find_loud(timeline, first, first + frames)
        had_started = self._has_started
        for frame, probability in enumerate(probabilities.tolist(), first):
            if probability > _HOLDING_SHARE * threshold and frame >= self._heard_from:
                if not self._has_started and (self.utterance is None or frame > self._run_end):
                    self._run_start = max(frame - 1, self._earliest)
                self.utterance = self.utterance or self._open(timeline, frame)
                self._run_end = frame + 1
                self.speech_end = max(self.speech_end, self._run_end - _HANGOVER_FRAMES)
                self._has_started |= probability >= threshold
        return self._has_started and not had_started

    def _find_loud(self, timeline: Timeline, start: int, end: int) -> Flags:
        """The VAD is deaf to level, so above the default a threshold also asks for louder sound."""
        if self._options.threshold <= DEFAULT_THRESHOLD:
            return np.ones(end - start, bool)
        least = np.interp(self._options.threshold, (DEFAULT_THRESHOLD, 1), _LEAST_LEVELS_DB)
        return timeline.measure_levels(start, end) >= float(least)

    def _open(self, timeline: Timeline, frame: int) -> Utterance:
        earliest = max(self._earliest, timeline.start)
        since = max(frame - _LEAD_FRAMES, earliest)
        active = np.flatnonzero(timeline.active(since, frame))
        return self._begin(max((since + int(active[0]) if len(active) else frame) - MARGIN_FRAMES, earliest))

    def _has_ended(self, timeline: Timeline, utterance: Utterance) -> bool:
        if (silence := self._vad.position - self.speech_end) < self._shortest_pause:
            return False
        reading = utterance.read(timeline, self._find_reading_end(timeline, utterance))
        return silence >= self._options.count_pause_frames(self.judge(reading))

    def _find_reading_end(self, timeline: Timeline, utterance: Utterance, latest: int | None = None) -> int:
        start = max(self.speech_end, utterance.since)
        return _trim(timeline, start, min(start + self._tail_frames, latest or self._vad.position))


def _trim(timeline: Timeline, start: int, end: int) -> int:
    """The end, less what lies well after the last sound."""
    active = np.flatnonzero(timeline.active(start, end))
    return min(start + int(active.max(initial=-1)) + 1 + MARGIN_FRAMES, end)
