"""The words after a phrase: exactly one `final` for each `wake`, and then one for each follow-up."""

from dataclasses import dataclass

from speechseq.arrays import Floats
from speechseq.audio.chunking import MARGIN_FRAMES
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import seconds
from speechseq.decoding.grammar.matching import CommandMatch, CommandMatcher
from speechseq.decoding.words import join_words
from speechseq.live.captions import final_of
from speechseq.live.commands import TAIL_FRAMES, CommandUtterance, with_command
from speechseq.live.endpointer import Endpointer
from speechseq.live.events import Event, Final
from speechseq.live.turn_options import TurnOptions
from speechseq.live.utterance import WholeReading
from speechseq.models.phonemes.features import TICKS_PER_FRAME
from speechseq.pipeline.timing import timed
from speechseq.wake.candidates import Candidate
from speechseq.wake.second_stage import SecondStage, Window

_PATIENCE_FRAMES = 63  # 5 s
_LONGEST_FRAMES = 350  # from the phrase's start: 28 s, which the timeline still holds after the largest step
_STEP_FRAMES = 4
_WORD_FRAMES = 40  # from an utterance's beginning, with its lead, by when it should hold a word
_DRIFT_FRAMES = 2  # between the steps' idea of where a sentence ends, and the whole reading's


@dataclass(frozen=True)
class CommandOptions:
    second_stage: SecondStage
    turns: TurnOptions
    matcher: CommandMatcher | None
    follow_up_frames: int


class Commands:
    """Of one stream."""

    def __init__(self, options: CommandOptions) -> None:
        self._options = options
        self._command: _Command | None = None

    def open(self, timeline: Timeline, candidate: Candidate) -> list[Event]:
        """A new phrase ends the command before it. Its first sound must not become a follow-up."""
        start, command = candidate.start // TICKS_PER_FRAME, self._command
        final = command.end_at(timeline, start - MARGIN_FRAMES * command.is_follow_up) if command else None
        self._command = _Command(self._options, (candidate.end + 1) // TICKS_PER_FRAME, candidate)
        return [final] if final else []

    def restart(self, frame: int) -> None:
        """After a pause, a command or a follow-up is waited for anew: a reply may have been played."""
        if self._command:
            self._command = _Command(self._options, frame, is_follow_up=self._command.is_follow_up)

    def follow(self, timeline: Timeline, ended: bool) -> list[Event]:
        finals: list[Event] = []
        while (command := self._command) and (final := command.follow(timeline, ended)):
            finals.append(final)
            goes_on = final.text and self._options.follow_up_frames
            self._command = _Command(self._options, command.ended_at, is_follow_up=True) if goes_on else None
        if command and command.has_lapsed(timeline):
            self._command = None
        return finals


class _Command:
    """It is read together with its phrase, since a cut between the two could clip the first word."""

    def __init__(
        self, options: CommandOptions, since: int, phrase: Candidate | None = None, is_follow_up: bool = False
    ) -> None:
        self._options, self._since, self._phrase, self.is_follow_up = options, since, phrase, is_follow_up
        start = max(phrase.start // TICKS_PER_FRAME - MARGIN_FRAMES, 0) if phrase else since
        self._utterance = self._make_utterance(start)
        self._endpointer = Endpointer(options.turns, self._begin, _LONGEST_FRAMES, start)
        self._endpointer.forget_before(since + TAIL_FRAMES * bool(phrase))
        self._stepped_to = self._opened_at = self.ended_at = since
        self._has_words = False
        self._stepped: CommandMatch | None = None  # the sentence as the steps have it
        self._refuted = ""  # one that the whole reading did not bear out

    def has_lapsed(self, timeline: Timeline) -> bool:
        """Whether nobody is speaking, and the time to begin is up."""
        return self._endpointer.utterance is None and self._is_overdue(timeline)

    def follow(self, timeline: Timeline, ended: bool) -> Final | None:
        for kind, frame in self._endpointer.follow(timeline, reads_early=not ended, is_ending=ended):
            # Without words, it was the phrase's tail or a cough.
            if kind == "end" and _is_said(reading := self._utterance.read(timeline, frame)):
                return self._make_final(timeline, reading, frame)
        if ended or self.has_lapsed(timeline) or self._must_end(timeline):
            if ended:
                self._endpointer.close(timeline)
            final = self.end_at(timeline, timeline.end)
            self._endpointer.forget_before(timeline.end)
            return final
        ends_at_sentence = self._options.matcher and self._options.turns.pause is None
        return self._end_at_sentence(timeline) if self._is_open and ends_at_sentence else None

    def end_at(self, timeline: Timeline, end: int) -> Final | None:
        """Only a follow-up may have no final."""
        has_sound = self._is_open and timeline.active(max(self._since, self._utterance.start), end).any()
        reading = self._utterance.read(timeline, end) if has_sound else None
        if reading and _is_said(reading):
            return self._make_final(timeline, reading, end)
        return None if self.is_follow_up else self._make_final(timeline, None, end)

    @property
    def _is_open(self) -> bool:
        """After a phrase, even what the VAD misses is read."""
        return self._endpointer.utterance is not None or not self.is_follow_up

    def _is_overdue(self, timeline: Timeline) -> bool:
        patience = self._options.follow_up_frames if self.is_follow_up else _PATIENCE_FRAMES
        return timeline.end - self._since >= patience

    def _must_end(self, timeline: Timeline) -> bool:
        """If it is too long, or if the time is up and what the VAD hears has had no words for a while."""
        if self._is_open and timeline.end - self._utterance.start >= _LONGEST_FRAMES:
            return True
        if self._has_words or not self._is_overdue(timeline) or timeline.end < self._opened_at + _WORD_FRAMES:
            return False
        self._has_words = _is_said(self._utterance.read(timeline, timeline.end))
        return not self._has_words

    def _begin(self, start: int) -> CommandUtterance:
        self._opened_at = start
        if self.is_follow_up:
            self._utterance, self._stepped = self._make_utterance(start), None
        return self._utterance

    def _make_utterance(self, start: int) -> CommandUtterance:
        model, matcher = self._options.second_stage.model, self._options.matcher
        return CommandUtterance(
            model, start, matcher, self._find_phrase_end, self._options.turns.pause, woken=True
        )

    def _find_phrase_end(self, first: int, log_probs: Floats) -> int | None:
        if self._phrase is None:
            return None
        return self._options.second_stage.match(Window(first, log_probs), self._phrase).end

    def _end_at_sentence(self, timeline: Timeline) -> Final | None:
        """A whole sentence waits for no pause, which music or talk may never leave."""
        end, since = timeline.end, self._stepped_to
        if end - since >= _STEP_FRAMES and timeline.active(since - _STEP_FRAMES, end).any():
            self._utterance.step(timeline)
            self._stepped_to, self._stepped = end, self._utterance.match_steps(timeline)
        if (stepped := self._stepped) is None or not stepped.is_accepted or end < stepped.settled_at:
            return None
        if (said := join_words(stepped.sentence.words)) == self._refuted:
            return None
        reading = self._utterance.read(timeline, end)
        if reading.command and reading.command.settled_at <= end + _DRIFT_FRAMES:
            return self._make_final(timeline, reading, end)
        self._refuted = said
        return None

    def _make_final(self, timeline: Timeline, reading: WholeReading | None, end: int) -> Final:
        self.ended_at = min(end, timeline.end - 1)  # the last frame may have been filled up
        earliest = min(seconds(self._since), timeline.seconds)
        if reading is None:
            final = Final(timeline.seconds, earliest, earliest, "", ())
        else:
            words = reading.hypothesis.words if reading.command else reading.words
            final = final_of(timed(words, earliest, timeline.seconds), timeline)
        return with_command(final, reading) if self._options.matcher else final


def _is_said(reading: WholeReading) -> bool:
    return bool(reading.words or reading.command)
