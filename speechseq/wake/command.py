"""The words after a phrase: exactly one `final` for each `wake`."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from speechseq.audio.chunking import MARGIN_FRAMES
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import FRAME, seconds
from speechseq.decoding.grammar.matching import CommandMatch, CommandMatcher
from speechseq.decoding.words import FrameWord
from speechseq.defaults import PauseChoice
from speechseq.live.captions import final_of
from speechseq.live.commands import with_command
from speechseq.live.commits import Committer
from speechseq.live.endpointing import Endpointer
from speechseq.live.events import Event, Final
from speechseq.live.utterance import PAUSE_IN_NOISE_FRAMES, LiveUtterance
from speechseq.models.phonemes.features import TICKS_PER_FRAME
from speechseq.models.speech import is_spoken
from speechseq.pipeline.stages import unformat_words
from speechseq.pipeline.timing import timed
from speechseq.wake.candidates import Candidate
from speechseq.wake.second_stage import SecondStage, Window

_PATIENCE_FRAMES = 63  # 5 s
_LONGEST_FRAMES = 350  # from the phrase's start: 28 s, which the timeline still holds after the largest step
_STEP_FRAMES, _CHECK_FRAMES = 4, 12
_SHORTEST_WORD_FRAMES = 2
_TAIL_FRAMES = 3  # by which the phrase's sound outlasts its last token
_DRIFT_FRAMES = 2  # between the steps' idea of where a sentence ends, and the whole reading's
# Where the recogniser fits the phrase worse than this, the first stage knows better where it ends.
_TRUSTED_FIT_NATS = -15.0


class _Reading(NamedTuple):
    end: int
    heard: list[FrameWord]
    match: CommandMatch | None

    @property
    def command(self) -> CommandMatch | None:
        return self.match if self.match and self.match.is_accepted else None

    @property
    def words(self) -> list[FrameWord]:
        return self.command.sentence.words if self.command else self.heard

    @property
    def speech_end(self) -> int:
        """At the earliest."""
        return self.words[-1].end - _DRIFT_FRAMES if self.words else 0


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
        self._stepped_to, self._committer = phrase_end, Committer()
        self._has_chosen_pause, self._endpointer = pause is not None, Endpointer(pause, start)
        self._endpointer.tracker.forget_before(phrase_end + 1)
        self._ignored_to = phrase_end + 1
        self._reading: _Reading | None = None
        self._matcher = matcher
        self._stepped: CommandMatch | None = None  # the sentence as the steps have it
        self._refuted: list[str] = []  # the words of one that the whole reading did not bear out

    def follow(self, timeline: Timeline) -> Final | None:
        if timeline.end - self._utterance.start >= _LONGEST_FRAMES:
            return self.final(timeline, timeline.end)
        if self._matcher and not self._has_chosen_pause:
            return self._follow_words(timeline)
        return self._follow_phonemes(timeline)

    def _follow_words(self, timeline: Timeline) -> Final | None:
        """Only the recogniser can tell that a sentence is complete while other sound goes on."""
        end, utterance = timeline.end, self._utterance
        if self._step(timeline, _STEP_FRAMES) and (outputs := utterance.stepped_outputs()):
            window = Window(*outputs)
            self._stepped = self._match(timeline, window, self._find_boundary(window))
        if final := self._end_at_sentence(timeline):
            return final
        if utterance.last_word_end is None:
            return self.final(timeline, end) if self._is_overdue(timeline) else None
        if utterance.endpoint(timeline) is None:
            return None
        if (final := self.final(timeline, end)).text or self._is_overdue(timeline):
            return final
        utterance.wait_for_words_after(end - MARGIN_FRAMES)  # that was the phrase's tail, or a cough
        return None

    def _follow_phonemes(self, timeline: Timeline) -> Final | None:
        """The recogniser runs only once the speech has stopped."""
        endpointer, tracker, end = self._endpointer, self._endpointer.tracker, timeline.end
        while tracker.position < end:
            tracker.advance(timeline)
        if (speech_end := self._find_speech_end(timeline)) is None:
            return self.final(timeline, end) if self._is_overdue(timeline) else None
        read = partial(self._read_until, timeline, speech_end)
        if (early_end := endpointer.find_early_end(speech_end, read)) is None:
            return self.final(timeline, end) if self._is_only_noise(timeline) else None
        if not endpointer.has_ended(timeline, speech_end, read):
            if not (self._is_overdue(timeline) or tracker.may_have_resumed(timeline)):
                self._read_once(timeline, speech_end, early_end)
            return None
        reading = self._read_once(timeline, speech_end, early_end)
        if reading.speech_end > speech_end:
            return None  # the small network missed a word, so its pause has only begun
        if reading.words or self._is_overdue(timeline):
            return self._final_of(timeline, reading)
        self._ignored_to = end - 1  # that was the phrase's tail, or a cough
        tracker.forget_before(self._ignored_to)
        return None

    def _find_speech_end(self, timeline: Timeline) -> int | None:
        """By the small network and the last reading. If neither heard any, a sound that has stopped."""
        read_to = self._reading.speech_end if self._reading else 0
        if speech_end := max(self._endpointer.tracker.speech_end or 0, read_to):
            return speech_end
        active = np.flatnonzero(timeline.active(self._ignored_to, timeline.end))
        return self._ignored_to + int(active[-1]) + 1 if len(active) >= _SHORTEST_WORD_FRAMES else None

    def _is_only_noise(self, timeline: Timeline) -> bool:
        """The small network takes some music for phonemes, so a long command is checked now and then."""
        if not (self._is_overdue(timeline) and self._step(timeline, _CHECK_FRAMES)):
            return False
        if (word_end := self._utterance.last_word_end) is None and not self._endpointer.tracker.speech_end:
            return True
        wordless = timeline.end - (word_end or self._phrase_end)
        return wordless >= max(PAUSE_IN_NOISE_FRAMES, self._endpointer.longest_frames + MARGIN_FRAMES)

    def _is_overdue(self, timeline: Timeline) -> bool:
        return timeline.end - self._phrase_end >= _PATIENCE_FRAMES

    def _step(self, timeline: Timeline, every: int) -> bool:
        """Whether one was due."""
        end = timeline.end
        if end - self._stepped_to < every or not timeline.active(self._stepped_to - _STEP_FRAMES, end).any():
            return False
        self._stepped_to = end
        # Nothing is shown, but the network freezes only what has been committed.
        self._committer.settle(self._utterance.step(timeline, self._committer), end)
        return True

    def _read_until(self, timeline: Timeline, speech_end: int) -> list[str]:
        reading = self._read_once(timeline, speech_end, speech_end + MARGIN_FRAMES)
        return [word.text.lower() for word in reading.words]

    def _read_once(self, timeline: Timeline, speech_end: int, end: int) -> _Reading:
        """To `end`, unless the last reading holds all the speech."""
        if self._reading is None or self._reading.end < speech_end + MARGIN_FRAMES:
            self._reading = self._read(timeline, end)
        return self._reading

    def final(self, timeline: Timeline, end: int) -> Final:
        return self._final_of(timeline, self._read(timeline, end))

    def _end_at_sentence(self, timeline: Timeline) -> Final | None:
        """A whole sentence waits for no pause, which music or talk may never leave."""
        stepped, end = self._stepped, timeline.end
        if stepped is None or not stepped.is_accepted or end < stepped.settled_at:
            return None
        if (said := [word.text for word in stepped.sentence.words]) == self._refuted:
            return None
        reading = self._read(timeline, end)
        if reading.command and _bears_out(reading.command, stepped, end):
            return self._final_of(timeline, reading)
        self._refuted = said
        return None

    def _final_of(self, timeline: Timeline, reading: _Reading) -> Final:
        earliest = min(seconds(self._phrase_end), timeline.seconds)
        if not reading.words:
            return Final(timeline.seconds, earliest, earliest, "", ())
        final = final_of(timed(reading.words, earliest, timeline.seconds), timeline)
        return with_command(final, reading.heard, reading.match) if self._matcher else final

    def _read(self, timeline: Timeline, end: int) -> _Reading:
        if not timeline.active(self._phrase_end, end).any():
            return _Reading(end, [], None)
        window = self._second_stage.read(timeline, self._utterance.start, end, self._matcher is not None)
        boundary = self._find_boundary(window)
        words = [word for word in self._second_stage.words(window) if word.start >= boundary]
        words = unformat_words(self._second_stage.model, words)
        reading = _Reading(end, words, self._match(timeline, window, boundary))
        if reading.command or not words:
            return reading
        # The phrase's own tail is no witness for a word after it.
        start = max(boundary + _TAIL_FRAMES, words[0].start - MARGIN_FRAMES)
        samples = timeline.samples(start, min(words[-1].end + 2 * MARGIN_FRAMES, end))
        return reading if is_spoken(words, samples) else _Reading(end, [], None)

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


def _bears_out(whole: CommandMatch, stepped: CommandMatch, now: int) -> bool:
    if whole.settled_at == math.inf:  # talk after a sentence can look like the start of another for a moment
        return whole.sentence.means_the_same(stepped.sentence)
    return whole.settled_at <= now + _DRIFT_FRAMES
