"""Captions for a program that chooses its pause, wants only finals, or asks when speech starts and ends."""

from dataclasses import dataclass
from functools import partial

from speechseq.audio.chunking import MARGIN_FRAMES
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import FRAME_SECONDS, frames_in, seconds
from speechseq.defaults import DEFAULT_STEP, PauseChoice
from speechseq.live.captions import Caption, Captioner
from speechseq.live.endpointing import Endpointer, check_pause
from speechseq.live.events import Commit, Event, Final, SpeechEnd, SpeechStart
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
        return Captioner(pipeline), DEFAULT_STEP if step is None else step
    if step is None:  # pauses are looked for in every frame, and the recogniser keeps its usual pace
        return TurnCaptioner(pipeline, options, every=frames_in(DEFAULT_STEP)), FRAME_SECONDS
    return TurnCaptioner(pipeline, options), step


class TurnCaptioner(Captioner):
    """The small network finds the pauses, so the recogniser runs only for partials and finals."""

    def __init__(self, pipeline: Pipeline, options: TurnOptions, every: int = 1) -> None:
        super().__init__(pipeline, every)
        self._options, self._endpointer = options, Endpointer(options.pause)
        self._tracker = self._endpointer.tracker
        self._has_started = False  # whether `speech_start` has been sent

    def step(self, timeline: Timeline, first_new: int) -> list[Event]:
        events: list[Event] = []
        while self._tracker.position < timeline.end:
            self._tracker.advance(timeline)
            if caption := self._open_caption(timeline, self._tracker.position):
                events += self._track(timeline, caption)
        if (caption := self._caption) is None or not self._is_due(timeline, first_new):
            return events
        # In a long pause there is nothing new to read.
        is_resting = not timeline.active(first_new - 2 * _QUIET_FRAMES, timeline.end).any()
        shown = caption.follow(timeline) if self._options.partials and not is_resting else []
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
        if caption is None or self._is_noise(timeline, caption):
            return []
        return self._close(timeline, caption, timeline.end)

    def _is_noise(self, timeline: Timeline, caption: Caption) -> bool:
        """Sure only if the small network has heard all but the last, unfinished frame."""
        tracker = self._tracker
        if tracker.speech_end or caption.utterance.last_word_end or tracker.position < timeline.end - 1:
            return False
        return not tracker.may_have_resumed(timeline)

    def _track(self, timeline: Timeline, caption: Caption) -> list[Event]:
        now, utterance = self._tracker.position, caption.utterance
        is_waiting = self._options.activity and not self._has_started
        if is_waiting and (onset := self._tracker.find_onset(timeline)) is not None:
            self._has_started = True
            return [SpeechStart(timeline.seconds, seconds(onset))]
        if not (speech_end := max(self._tracker.speech_end or 0, utterance.last_word_end or 0)):
            is_quiet = not timeline.active(now - _QUIET_FRAMES, now).any()
            if is_quiet or now - utterance.start >= _NOISE_FRAMES:
                self._caption, self._closed_at = None, max(now - _KEPT_FRAMES, self._closed_at)
            return []
        read = partial(utterance.read_until, timeline, speech_end)
        if not self._endpointer.has_ended(timeline, speech_end, read):
            return []
        # A word may just be starting, so the newest frames go to the next utterance.
        cut = min(now, max(speech_end + MARGIN_FRAMES, now - MARGIN_FRAMES))
        was_read = self._options.pause == "auto" and not self._options.partials
        events = self._close(timeline, caption, min(speech_end + MARGIN_FRAMES, cut) if was_read else cut)
        self._caption, self._closed_at = None, cut
        self._tracker.forget_before(cut)
        return events

    def _close(self, timeline: Timeline, caption: Caption, end: int) -> list[Event]:
        closing = caption.close(timeline, end, may_go_on=self._options.pause == "auto")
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
