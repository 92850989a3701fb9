"""The words after a phrase: exactly one `final` for each `wake`."""

from speechseq.audio.chunking import MARGIN
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import seconds
from speechseq.decoding.words import FrameWord, sounds_like_speech
from speechseq.live.captions import endpoint
from speechseq.live.commits import Committer
from speechseq.live.events import Event, Final
from speechseq.live.reading import RollingReading
from speechseq.models.phonemes.features import TICKS_PER_FRAME
from speechseq.pipeline.timing import segment_of, timed
from speechseq.wake.candidates import Candidate
from speechseq.wake.second_stage import SecondStage

# All in frames.
_PATIENCE = 63  # 5 s
_LONGEST = 350  # from the phrase's start: 28 s, which the timeline still holds after the largest step
_READ_EVERY = 4
# Where the recogniser fits the phrase worse than this, the first stage knows better where it ends.
_TRUSTED_FIT = -15.0


class Commands:
    def __init__(self, second_stage: SecondStage) -> None:
        self._second_stage = second_stage
        self._command: _Command | None = None

    def open(self, timeline: Timeline, candidate: Candidate) -> list[Event]:
        """A new phrase ends the command before it."""
        start = candidate.start // TICKS_PER_FRAME
        events: list[Event] = [self._command.final(timeline, start)] if self._command else []
        end = (candidate.end + 1) // TICKS_PER_FRAME
        self._command = _Command(self._second_stage, max(start - MARGIN, timeline.start), end, candidate)
        return events

    def restart(self, frame: int) -> None:
        """After a pause, an open command is waited for anew: a reply may have been played meanwhile."""
        if self._command:
            self._command = _Command(self._second_stage, frame, frame, None)

    def follow(self, timeline: Timeline, ended: bool) -> list[Event]:
        if self._command is None:
            return []
        final = self._command.final(timeline, timeline.end) if ended else self._command.follow(timeline)
        if final is None:
            return []
        self._command = None
        return [final]


class _Command:
    """Read together with its phrase, since a cut between the two could clip the first word."""

    def __init__(
        self, second_stage: SecondStage, start: int, phrase_end: int, phrase: Candidate | None
    ) -> None:
        self._second_stage, self._start, self._phrase_end, self._phrase = (
            second_stage,
            start,
            phrase_end,
            phrase,
        )
        self._reading = RollingReading(second_stage.model, start)
        self._read_to = self._noise_until = phrase_end
        self._last_word_end: int | None = None

    def follow(self, timeline: Timeline) -> Final | None:
        end = timeline.end
        if end - self._start >= _LONGEST:
            return self.final(timeline, end)
        if end - self._read_to >= _READ_EVERY and timeline.active(self._read_to - _READ_EVERY, end).any():
            self._read_to = end
            words = self._reading.read(timeline, Committer())
            if words and words[-1].end > self._noise_until:
                self._last_word_end = words[-1].end
        is_overdue = end - self._phrase_end >= _PATIENCE
        if self._last_word_end is None:
            return self.final(timeline, end) if is_overdue else None
        if endpoint(timeline, self._last_word_end) is None:
            return None
        if (final := self.final(timeline, end)).text or is_overdue:
            return final
        # That was the phrase's tail, or a cough.
        self._noise_until, self._last_word_end = end - MARGIN, None
        return None

    def final(self, timeline: Timeline, end: int) -> Final:
        earliest = min(seconds(self._phrase_end), timeline.seconds)
        if not sounds_like_speech(words := self._words(timeline, end)):
            return Final(timeline.seconds, earliest, earliest, "", ())
        segment = segment_of(timed(words, earliest, timeline.seconds))
        return Final(timeline.seconds, segment.start, segment.end, segment.text, segment.words)

    def _words(self, timeline: Timeline, end: int) -> list[FrameWord]:
        if not timeline.active(self._phrase_end, end).any():
            return []
        window, boundary = self._second_stage.read(timeline, self._start, end), self._phrase_end
        if (
            self._phrase
            and (match := self._second_stage.match(window, self._phrase)).log_ratio > _TRUSTED_FIT
        ):
            boundary = match.end
        return [word for word in self._second_stage.words(window) if word.start >= boundary]
