"""The words after a phrase: exactly one `final` for each `wake`."""

from functools import partial

from speechseq.audio.chunking import MARGIN_FRAMES
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import seconds
from speechseq.decoding.words import FrameWord
from speechseq.defaults import PauseChoice
from speechseq.live.endpointing import Endpointer
from speechseq.live.events import Event, Final
from speechseq.live.utterance import Utterance
from speechseq.models.phonemes.features import TICKS_PER_FRAME
from speechseq.models.speech import is_speech
from speechseq.pipeline.stages import unformat_words
from speechseq.pipeline.timing import segment_of, timed
from speechseq.wake.candidates import Candidate
from speechseq.wake.second_stage import SecondStage

_PATIENCE_FRAMES = 63  # 5 s
_LONGEST_FRAMES = 350  # from the phrase's start: 28 s, which the timeline still holds after the largest step
_STEP_FRAMES = 4
# Where the recogniser fits the phrase worse than this, the first stage knows better where it ends.
_TRUSTED_FIT_NATS = -15.0


class Commands:
    def __init__(self, second_stage: SecondStage, pause: PauseChoice | None = None) -> None:
        self._second_stage, self._pause = second_stage, pause
        self._command: _Command | None = None

    def open(self, timeline: Timeline, candidate: Candidate) -> list[Event]:
        """A new phrase ends the command before it."""
        start = candidate.start // TICKS_PER_FRAME
        events: list[Event] = [self._command.final(timeline, start)] if self._command else []
        end = (candidate.end + 1) // TICKS_PER_FRAME
        self._command = _Command(
            self._second_stage, max(start - MARGIN_FRAMES, timeline.start), end, candidate, self._pause
        )
        return events

    def restart(self, frame: int) -> None:
        """After a pause, an open command is waited for anew: a reply may have been played meanwhile."""
        if self._command:
            self._command = _Command(self._second_stage, frame, frame, None, self._pause)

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
        self,
        second_stage: SecondStage,
        start: int,
        phrase_end: int,
        phrase: Candidate | None,
        pause: PauseChoice | None,
    ) -> None:
        self._second_stage, self._phrase_end, self._phrase = second_stage, phrase_end, phrase
        self._utterance = Utterance(second_stage.model, start)
        self._utterance.wait_for_words_after(phrase_end)
        self._read_to, self._words_read = phrase_end, list[str]()
        self._endpointer = None if pause is None else Endpointer(pause, start)
        if self._endpointer:
            self._endpointer.tracker.forget_before(phrase_end + 1)

    def follow(self, timeline: Timeline) -> Final | None:
        end, utterance = timeline.end, self._utterance
        if end - utterance.start >= _LONGEST_FRAMES:
            return self.final(timeline, end)
        if self._endpointer:
            return self._follow_phonemes(timeline, self._endpointer)
        if end - self._read_to >= _STEP_FRAMES and timeline.active(self._read_to - _STEP_FRAMES, end).any():
            self._read_to = end
            utterance.step(timeline)
        is_overdue = end - self._phrase_end >= _PATIENCE_FRAMES
        if utterance.last_word_end is None:
            return self.final(timeline, end) if is_overdue else None
        if utterance.endpoint(timeline) is None:
            return None
        if (final := self.final(timeline, end)).text or is_overdue:
            return final
        utterance.wait_for_words_after(end - MARGIN_FRAMES)  # that was the phrase's tail, or a cough
        return None

    def _follow_phonemes(self, timeline: Timeline, endpointer: Endpointer) -> Final | None:
        """With a chosen pause, the recogniser runs only once the speech has stopped."""
        tracker, is_overdue = endpointer.tracker, timeline.end - self._phrase_end >= _PATIENCE_FRAMES
        while tracker.position < timeline.end:
            tracker.advance(timeline)
        if (speech_end := tracker.speech_end) is None:
            return self.final(timeline, timeline.end) if is_overdue else None
        if not endpointer.has_ended(timeline, speech_end, partial(self._read_until, timeline, speech_end)):
            return None
        if (final := self.final(timeline, timeline.end)).text or is_overdue:
            return final
        tracker.forget_before(timeline.end - 1)  # that was the phrase's tail, or a cough
        return None

    def _read_until(self, timeline: Timeline, speech_end: int) -> list[str]:
        if self._read_to != speech_end:
            self._read_to = speech_end
            self._words_read = [word.text.lower() for word in self._words(timeline, timeline.end)]
        return self._words_read

    def final(self, timeline: Timeline, end: int) -> Final:
        earliest = min(seconds(self._phrase_end), timeline.seconds)
        if not is_speech(words := self._words(timeline, end)):
            return Final(timeline.seconds, earliest, earliest, "", ())
        segment = segment_of(timed(words, earliest, timeline.seconds))
        return Final(timeline.seconds, segment.start, segment.end, segment.text, segment.words)

    def _words(self, timeline: Timeline, end: int) -> list[FrameWord]:
        if not timeline.active(self._phrase_end, end).any():
            return []
        window, boundary = self._second_stage.read(timeline, self._utterance.start, end), self._phrase_end
        if (
            self._phrase
            and (match := self._second_stage.match(window, self._phrase)).log_ratio > _TRUSTED_FIT_NATS
        ):
            boundary = match.end
        words = [word for word in self._second_stage.words(window) if word.start >= boundary]
        return unformat_words(self._second_stage.model, words)
