"""The words after a phrase: exactly one `final` for each `wake`."""

from dataclasses import replace
from functools import partial

import numpy as np

from speechseq.audio.chunking import MARGIN_FRAMES
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import FRAME, seconds
from speechseq.decoding.grammar.matching import CommandMatch, CommandMatcher
from speechseq.decoding.words import FrameWord
from speechseq.defaults import PauseChoice
from speechseq.live.endpointing import Endpointer
from speechseq.live.events import Event, Final
from speechseq.live.utterance import LiveUtterance
from speechseq.models.phonemes.features import TICKS_PER_FRAME
from speechseq.models.speech import is_speech
from speechseq.pipeline.stages import unformat_words
from speechseq.pipeline.timing import segment_of, timed
from speechseq.wake.candidates import Candidate
from speechseq.wake.second_stage import SecondStage, Window

_PATIENCE_FRAMES = 63  # 5 s
_LONGEST_FRAMES = 350  # from the phrase's start: 28 s, which the timeline still holds after the largest step
_STEP_FRAMES = 4
_DRIFT_FRAMES = 2  # between the steps' idea of where a sentence ends, and the whole reading's
# Where the recogniser fits the phrase worse than this, the first stage knows better where it ends.
_TRUSTED_FIT_NATS = -15.0


class Commands:
    def __init__(
        self,
        second_stage: SecondStage,
        pause: PauseChoice | None = None,
        matcher: CommandMatcher | None = None,
    ) -> None:
        self._second_stage, self._pause, self._matcher = second_stage, pause, matcher
        self._command: _Command | None = None

    def open(self, timeline: Timeline, candidate: Candidate) -> list[Event]:
        """A new phrase ends the command before it."""
        start = candidate.start // TICKS_PER_FRAME
        events: list[Event] = [self._command.final(timeline, start)] if self._command else []
        end = (candidate.end + 1) // TICKS_PER_FRAME
        self._command = _Command(
            self._second_stage,
            max(start - MARGIN_FRAMES, timeline.start),
            end,
            candidate,
            self._pause,
            self._matcher,
        )
        return events

    def restart(self, frame: int) -> None:
        """After a pause, an open command is waited for anew: a reply may have been played meanwhile."""
        if self._command:
            self._command = _Command(self._second_stage, frame, frame, None, self._pause, self._matcher)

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
        matcher: CommandMatcher | None,
    ) -> None:
        self._second_stage, self._phrase_end, self._phrase = second_stage, phrase_end, phrase
        self._utterance = LiveUtterance(second_stage.model, start)
        self._utterance.wait_for_words_after(phrase_end)
        self._read_to, self._words_read = phrase_end, list[str]()
        self._endpointer = None if pause is None else Endpointer(pause, start)
        if self._endpointer:
            self._endpointer.tracker.forget_before(phrase_end + 1)
        self._matcher = matcher
        self._sentence: CommandMatch | None = None  # as the steps have it
        self._refuted: list[str] = []  # the words of one that the whole reading did not bear out

    def follow(self, timeline: Timeline) -> Final | None:
        end, utterance = timeline.end, self._utterance
        if end - utterance.start >= _LONGEST_FRAMES:
            return self.final(timeline, end)
        if self._endpointer:
            return self._follow_phonemes(timeline, self._endpointer)
        if end - self._read_to >= _STEP_FRAMES and timeline.active(self._read_to - _STEP_FRAMES, end).any():
            self._read_to = end
            utterance.step(timeline)
            if self._matcher and (outputs := utterance.stepped_outputs()):
                window = Window(*outputs)
                self._sentence = self._match(timeline, window, self._find_boundary(window))
        if final := self._end_at_sentence(timeline):
            return final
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
            self._words_read = [word.text.lower() for word in self._read(timeline, timeline.end)[0]]
        return self._words_read

    def final(self, timeline: Timeline, end: int) -> Final:
        return self._final_of(timeline, *self._read(timeline, end))

    def _end_at_sentence(self, timeline: Timeline) -> Final | None:
        """A whole sentence waits for no pause, which music or talk may never leave."""
        sentence, end = self._sentence, timeline.end
        if sentence is None or end < sentence.settled_at:
            return None
        if (said := [word.text for word in sentence.words]) == self._refuted:
            return None
        words, command = self._read(timeline, end)
        if command and command.settled_at <= end + _DRIFT_FRAMES:
            return self._final_of(timeline, words, command)
        self._refuted = said
        return None

    def _final_of(self, timeline: Timeline, words: list[FrameWord], command: CommandMatch | None) -> Final:
        earliest = min(seconds(self._phrase_end), timeline.seconds)
        if not words:
            return Final(timeline.seconds, earliest, earliest, "", ())
        segment = segment_of(timed(words, earliest, timeline.seconds))
        final = Final(timeline.seconds, segment.start, segment.end, segment.text, segment.words)
        return replace(final, intent=command.intent, slots=command.slots) if command else final

    def _read(self, timeline: Timeline, end: int) -> tuple[list[FrameWord], CommandMatch | None]:
        if not timeline.active(self._phrase_end, end).any():
            return [], None
        window = self._second_stage.read(timeline, self._utterance.start, end)
        boundary = self._find_boundary(window)
        if command := self._match(timeline, window, boundary):
            return command.words, command
        words = [word for word in self._second_stage.words(window) if word.start >= boundary]
        words = unformat_words(self._second_stage.model, words)
        return words if is_speech(words) else [], None

    def _find_boundary(self, window: Window) -> int:
        if (
            self._phrase
            and (match := self._second_stage.match(window, self._phrase)).log_ratio > _TRUSTED_FIT_NATS
        ):
            return match.end
        return self._phrase_end

    def _match(self, timeline: Timeline, window: Window, boundary: int) -> CommandMatch | None:
        first = max(boundary, window.first_frame)
        if self._matcher is None or not len(log_probs := window.log_probs[first - window.first_frame :]):
            return None
        samples = timeline.samples(first, timeline.end)[: len(log_probs) * FRAME]
        frames = np.pad(samples, (0, len(log_probs) * FRAME - len(samples))).reshape(-1, FRAME)
        return self._matcher.match(log_probs, first, 10 * np.log10(frames.var(axis=1) + 1e-12))
