"""Captions for a program that chooses its pause, wants only finals, or asks when speech starts and ends."""

from dataclasses import dataclass
from functools import partial

from speechseq.audio.chunking import MARGIN_FRAMES
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import FRAME_SECONDS, seconds
from speechseq.defaults import DEFAULT_STEP, PauseChoice
from speechseq.live.captions import Caption, Captioner
from speechseq.live.endpointing import Endpointer, check_pause
from speechseq.live.events import Commit, Event, Final, SpeechEnd, SpeechStart
from speechseq.live.utterance import LONGEST_EARLY_STEP_FRAMES
from speechseq.pipeline.stages import Pipeline

# A sound without a phoneme is dropped after this long, but for its newest frames, where a word may begin.
_NOISE_FRAMES, _KEPT_FRAMES = 25, 10
_QUIET_FRAMES = 10


@dataclass(frozen=True)
class TurnOptions:
    pause: PauseChoice | None = None
    partials: bool = True
    activity: bool = False

    def __post_init__(self) -> None:
        if self.pause is not None:
            check_pause(self.pause)


def new_captioner(pipeline: Pipeline, options: TurnOptions, step: float | None) -> tuple[Captioner, float]:
    """With the step of its stream."""
    if options == TurnOptions():
        return Captioner(pipeline, step is None), DEFAULT_STEP if step is None else step
    # Pauses are looked for in every frame, and the recogniser keeps its usual pace.
    return TurnCaptioner(pipeline, options, step is None), FRAME_SECONDS if step is None else step


class TurnCaptioner(Captioner):
    """The small network finds the pauses, so the recogniser runs only for partials and finals."""

    def __init__(self, pipeline: Pipeline, options: TurnOptions, is_paced: bool) -> None:
        super().__init__(pipeline, is_paced)
        self._options, self._endpointer = options, Endpointer(options.pause)
        self._tracker = self._endpointer.tracker
        self._has_started = False  # whether `speech_start` has been sent

    def step(self, timeline: Timeline, first_new: int) -> list[Event]:
        events: list[Event] = []
        while self._tracker.position + (stride := self._choose_stride()) <= timeline.end:
            self._tracker.advance(timeline, stride)
            if caption := self._open_caption(timeline, self._tracker.position):
                events += self._track(timeline, caption)
        if (caption := self._caption) and timeline.end - first_new <= LONGEST_EARLY_STEP_FRAMES:
            self._read_early(timeline, caption)
        if not self._keep_pace(timeline) or caption is None:
            return events
        shown = caption.follow(timeline) if self._options.partials else []
        if caption.is_too_long(timeline):
            shown += caption.finalise_beginning(timeline)
        shown += caption.partial(timeline) if self._options.partials else []
        return events + self._announce(timeline, caption, shown) + shown

    def flush(self, ending: Timeline) -> list[Event]:
        events = super().flush(ending)
        self._tracker.forget_before(self._closed_at)
        return events

    def finish(self, timeline: Timeline, first_new: int) -> list[Event]:
        caption = self._open_caption(timeline, timeline.end)
        if caption is None:
            return []
        if 0 < (behind := timeline.end - 1 - self._tracker.position) < self._choose_stride():
            self._tracker.advance(timeline, behind)
        # Sure only if the small network has heard all but the last, unfinished frame.
        if self._tracker.position < timeline.end - 1 or self._tracker.may_have_resumed(timeline):
            return self._close(timeline, caption, timeline.end, None)
        speech_end = self._find_speech_end(caption)
        return self._close(timeline, caption, timeline.end, speech_end) if speech_end else []

    def _choose_stride(self) -> int:
        return 1 if self._options.activity and not self._has_started else self._endpointer.choose_stride()

    def _find_speech_end(self, caption: Caption) -> int:
        """Zero if there has been no speech."""
        return max(self._tracker.speech_end or 0, caption.utterance.last_word_end or 0)

    def _read_early(self, timeline: Timeline, caption: Caption) -> None:
        if speech_end := self._find_speech_end(caption):
            read = partial(caption.utterance.read_until, timeline, speech_end)
            end = self._endpointer.find_early_end(speech_end, read)
            if end and not self._tracker.may_have_resumed(timeline):
                caption.read_early(timeline, speech_end, end)

    def _track(self, timeline: Timeline, caption: Caption) -> list[Event]:
        now, utterance = self._tracker.position, caption.utterance
        is_waiting = self._options.activity and not self._has_started
        if is_waiting and (onset := self._tracker.find_onset(timeline)) is not None:
            self._has_started = True
            return [SpeechStart(timeline.seconds, seconds(onset))]
        if not (speech_end := self._find_speech_end(caption)):
            is_quiet = not timeline.active(now - _QUIET_FRAMES, now).any()
            if is_quiet or now - utterance.start >= _NOISE_FRAMES:
                self._caption, self._closed_at = None, max(now - _KEPT_FRAMES, self._closed_at)
            return []
        read = partial(utterance.read_until, timeline, speech_end)
        if not self._endpointer.has_ended(timeline, speech_end, read):
            return []
        # A word may just be starting, so the newest frames go to the next utterance.
        cut = min(now, max(speech_end + MARGIN_FRAMES, now - MARGIN_FRAMES))
        events = self._close(timeline, caption, cut, speech_end)
        self._caption, self._closed_at = None, cut
        self._tracker.forget_before(cut)
        return events

    def _close(self, timeline: Timeline, caption: Caption, end: int, speech_end: int | None) -> list[Event]:
        closing = caption.close(timeline, end, speech_end, may_go_on=self._options.pause == "auto")
        closing = [event for event in closing if self._options.partials or event.type == "final"]
        events = self._announce(timeline, caption, closing)
        if not self._has_started:
            return closing
        self._has_started = False
        heard_until = min(seconds(self._tracker.speech_end or end), timeline.seconds)
        if not closing or not isinstance(final := closing[-1], Final):
            closing.append(final := Final(timeline.seconds, heard_until, heard_until, "", ()))
        ended = SpeechEnd(timeline.seconds, max(heard_until, final.end) if final.text else heard_until)
        return [*events, *closing[:-1], ended, final]

    def _announce(self, timeline: Timeline, caption: Caption, events: list[Event]) -> list[Event]:
        """Words that the small network missed get their `speech_start` too."""
        if self._has_started or not (self._options.activity and events):
            return []
        self._has_started = True
        starts = [
            event.words[0].start for event in events if isinstance(event, Commit | Final) and event.words
        ]
        return [SpeechStart(timeline.seconds, min(starts, default=seconds(caption.utterance.start)))]
