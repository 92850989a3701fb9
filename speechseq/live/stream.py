"""The one live object: samples in, events out, with no thread, clock or I/O."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.samples import Converter, Samples
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import FRAME, FRAME_SECONDS, SAMPLE_RATE, frames_in, seconds
from speechseq.errors import SpeechseqError
from speechseq.live.events import Event
from speechseq.live.pause import Pause
from speechseq.settings import Hotwords

LONGEST_STEP = 2.56
HISTORY_FRAMES = 400  # 32 s


class Listener(Protocol):
    """Something that follows a stream's audio: captions, or trigger phrases."""

    def step(self, timeline: Timeline, first_new: int) -> list[Event]: ...

    def flush(self, ending: Timeline) -> list[Event]:
        """End the utterance. `ending` is a finished copy of the timeline, which itself goes on."""

    def finish(self, timeline: Timeline) -> list[Event]: ...

    def set_hotwords(self, hotwords: Hotwords) -> bool:
        """Whether it has a use for them."""
        return False

    def expect_command(self, frame: int) -> None:
        return

    def forget_before(self, frame: int) -> None:
        return


class Stream:
    """Get one from `Recognizer.stream` or `WakeDetector.stream`.

    The events depend on the audio and on `step`, never on how the audio was cut into calls.
    """

    def __init__(
        self,
        listeners: Sequence[Listener],
        bands: int,
        sample_rate: int,
        step: float,
        shared_pause: Pause | None = None,
    ) -> None:
        """A pause ends the utterance. At a `shared_pause`, a wake detector's, all is forgotten instead."""
        self._listeners, self._forgets_at_pause = listeners, shared_pause is not None
        self.pause_switch = shared_pause or Pause()
        self._pauses_seen = self.pause_switch.count
        self._sample_rate, self._converter = sample_rate, Converter(sample_rate)
        self._timeline = Timeline(bands)
        self._pending = np.zeros(0, np.float32)
        self._finished = False
        self._utterance = 1
        self.step = step

    @property
    def step(self) -> float:
        """Seconds of audio between steps, in multiples of 0.08. Larger steps cost less and lag more."""
        return seconds(self._step_samples // FRAME)

    @step.setter
    def step(self, step: float) -> None:
        if not FRAME_SECONDS <= step <= LONGEST_STEP:
            raise SpeechseqError(f"step must be from {FRAME_SECONDS} to {LONGEST_STEP} seconds, not {step}")
        self._step_samples = round(step / FRAME_SECONDS) * FRAME

    @property
    def has_unseen_pause(self) -> bool:
        """Whether one has begun since it was last fed."""
        return self._pauses_seen != self.pause_switch.count

    def get_samples(self, start: float, end: float) -> Floats:
        """Between two of its times, as far as they lie in the last 32 s."""
        first = max(frames_in(start) - 1, self._timeline.start)
        span = (max(round(at * SAMPLE_RATE) - first * FRAME, 0) for at in (start, end))
        return self._timeline.samples(first, self._timeline.end)[slice(*span)]

    def set_hotwords(self, hotwords: Hotwords) -> None:
        """Replace the hotwords, for the open utterance too. Safe from any thread."""
        if not any(listener.set_hotwords(hotwords) for listener in self._listeners):
            raise SpeechseqError("this stream has no captions, so its hotwords cannot be changed")

    def expect_command(self, after: float) -> None:
        """A wake phrase ended at that second, so a command may begin there, inside an utterance."""
        for listener in self._listeners:
            listener.expect_command(frames_in(after))

    def feed(self, samples: Samples) -> list[Event]:
        """Take int16 or float samples, [samples] or [samples, channels], or bytes of 16-bit mono PCM."""
        self._check_open()
        events: list[Event] = []
        if self.has_unseen_pause and not self._forgets_at_pause:
            self._pauses_seen, events = self.pause_switch.count, self.flush()
        return events + self._numbered(self._take(self._converter.feed(samples)))

    def flush(self) -> list[Event]:
        """End the utterance now, with all that was fed. The stream and its clock go on."""
        self._check_open()
        events = self._take(self._converter.finish())
        self._converter = Converter(self._sample_rate)
        whole = len(self._pending) // FRAME * FRAME
        self._timeline.feed(self._pending[:whole])
        self._pending = self._pending[whole:]
        # The last frame is filled up in a copy, since that silence would shift all later times.
        ending = copy.deepcopy(self._timeline)
        ending.feed(self._pending)
        ending.finish()
        for listener in self._listeners:
            events += listener.flush(ending)
        return self._numbered(events)

    def finish(self) -> list[Event]:
        """The audio has ended: report whatever is still open."""
        if self._finished:
            return []
        self._finished = True
        events = self._take(self._converter.finish())
        self._timeline.feed(self._pending)
        self._timeline.finish()
        for listener in self._listeners:
            events += listener.finish(self._timeline)
        return self._numbered(events)

    def _check_open(self) -> None:
        if self._finished:
            raise SpeechseqError("this stream is finished; start a new one")

    def _numbered(self, events: list[Event]) -> list[Event]:
        numbered: list[Event] = []
        for event in events:
            numbered.append(event if event.type == "wake" else replace(event, utterance=self._utterance))
            self._utterance += event.type == "final"
        return numbered

    def _take(self, samples: Floats) -> list[Event]:
        events: list[Event] = []
        if self._forgets_at_pause and self.has_unseen_pause:
            self._pauses_seen, self._pending = self.pause_switch.count, np.zeros_like(self._pending)
            self._forget()
        pending = np.concatenate(
            [self._pending, np.zeros_like(samples) if self.pause_switch.active else samples]
        )
        while len(pending) >= self._step_samples:
            if self._forgets_at_pause and (self.pause_switch.active or self.has_unseen_pause):
                self._forget()
            first_new = self._timeline.end
            self._timeline.feed(pending[: self._step_samples])
            self._timeline.forget_before(self._timeline.end - HISTORY_FRAMES)
            pending = pending[self._step_samples :]
            for listener in self._listeners:
                events += listener.step(self._timeline, first_new)
        self._pending = pending.copy()
        return events

    def _forget(self) -> None:
        for listener in self._listeners:
            listener.forget_before(self._timeline.end)
