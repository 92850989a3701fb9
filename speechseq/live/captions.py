"""Captions: the events of one utterance after another."""

from collections import deque
from collections.abc import Iterator, Sequence

from speechseq.arrays import Floats
from speechseq.audio.chunking import DEFAULT_CHUNKING, MARGIN_FRAMES
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import FRAME, SAMPLE_RATE, frames_in, seconds
from speechseq.decoding.words import FrameWord, join_words
from speechseq.live.commands import CommandUtterance, with_command
from speechseq.live.completeness import UNFINISHED_COMPLETENESS
from speechseq.live.endpointer import Boundary, Endpointer
from speechseq.live.events import Commit, Event, Final, Partial, SpeechEnd, SpeechStart
from speechseq.live.stream import Listener
from speechseq.live.turn_options import TurnOptions
from speechseq.live.utterance import LONGEST_EARLY_STEP_FRAMES, Utterance, WholeReading
from speechseq.pipeline.language_check import LiveLanguageCheck
from speechseq.pipeline.seams import FRAMES_AFTER, needs_overlap
from speechseq.pipeline.stages import Pipeline, PostProcessor, unformat_words
from speechseq.pipeline.timing import segment_of, timed
from speechseq.results import Word
from speechseq.settings import Hotwords

# Speech that never pauses gets a final at least this often, and at most this.
_LONGEST_FRAMES = frames_in(DEFAULT_CHUNKING.max_speech_duration_s)
_SHORTEST_FRAMES = frames_in(DEFAULT_CHUNKING.min_speech_duration_s)
# Before a cut, read again with what follows it. More than in a file, since little may follow.
_CONTEXT_FRAMES = 38
# Between runs of the recogniser. Most of a run's cost is reading the weights, whatever its length.
_PACE_FRAMES, _FIRST_WORD_PACE_FRAMES = 6, 4
_REDECODING_FRAMES = 12  # for a model that cannot stream, and decodes the whole utterance in each step
_MOST_PHRASES = 8  # by which a wake detector can be ahead of the captions


class Captioner(Listener):
    """If it `is_paced`, the recogniser does not run in every step."""

    def __init__(
        self,
        pipeline: Pipeline,
        options: TurnOptions,
        *,
        partials: bool = True,
        activity: bool = False,
        is_paced: bool = True,
    ) -> None:
        self._model = self._next_model = pipeline.model
        self._post_processor = PostProcessor(pipeline, on_speech=LiveLanguageCheck(pipeline).hear)
        self._matcher = pipeline.commands
        self._options, self._partials, self._activity, self._is_paced = options, partials, activity, is_paced
        self._endpointer = Endpointer(options, self._begin, _LONGEST_FRAMES)
        self._phrase_ends = deque[int](maxlen=_MOST_PHRASES)
        self._last_due = 0

    def set_hotwords(self, hotwords: Hotwords) -> bool:
        """Safe from any thread: the next step takes them up."""
        model = self._next_model
        self._next_model = model.using(model.settings.changed({"hotwords": hotwords}))
        return True

    def expect_command(self, frame: int) -> None:
        self._phrase_ends.append(frame)

    def step(self, timeline: Timeline, first_new: int) -> list[Event]:
        # For a model that cannot stream, a step throws an early reading away.
        is_useful = self._model.streams or not self._partials
        reads_early = is_useful and timeline.end - first_new <= LONGEST_EARLY_STEP_FRAMES
        events = self._handle(timeline, self._endpointer.follow(timeline, reads_early))
        is_due = self._keep_pace(timeline)
        if (
            self._partials
            and self._endpointer.utterance
            and (is_due or self._utterance.is_up_to_date(timeline))
        ):
            events += self._commit(timeline, self._utterance.step(timeline)) + self._show_partial(timeline)
        return events

    def flush(self, ending: Timeline) -> list[Event]:
        events = self.finish(ending)
        # The frame in which the cut falls belongs to both utterances, so that neither loses a sound.
        self._endpointer.forget_before(round(ending.seconds * SAMPLE_RATE) // FRAME, in_speech=True)
        return events

    def finish(self, timeline: Timeline) -> list[Event]:
        events = self._handle(timeline, self._endpointer.follow(timeline, is_ending=True))
        end = self._endpointer.close(timeline)
        return events if end is None else events + self._close(timeline, end)

    def _handle(self, timeline: Timeline, boundaries: Iterator[Boundary]) -> list[Event]:
        self._take_up_hotwords()
        events: list[Event] = []
        for kind, frame in boundaries:
            if kind == "start":
                events += self._announce(timeline, seconds(frame))
            else:
                events += self._cut(timeline, frame) if kind == "cut" else self._close(timeline, frame)
        return events

    def _begin(self, start: int) -> Utterance:
        self._committed, self._committed_until, self._shown = list[FrameWord](), seconds(start), ""
        self._is_announced = False
        if self._matcher:
            self._utterance: Utterance = CommandUtterance(
                self._model, start, self._matcher, self._find_phrase_end, self._options.pause
            )
        else:
            self._utterance = Utterance(self._model, start, self._post_processor.language)
        return self._utterance

    def _find_phrase_end(self, first: int, log_probs: Floats) -> int | None:
        ends = [end for end in self._phrase_ends if self._utterance.start < end < first + len(log_probs)]
        return max(ends, default=None)

    def _take_up_hotwords(self) -> None:
        if (model := self._next_model) is not self._model:
            self._model = model
            if self._endpointer.utterance:
                self._utterance.use(model)

    def _keep_pace(self, timeline: Timeline) -> bool:
        """Whether the recogniser is due in this step."""
        if not self._model.streams:
            pace = _REDECODING_FRAMES
        elif self._endpointer.utterance and self._utterance.has_words:
            pace = _PACE_FRAMES * self._is_paced
        else:
            pace = _FIRST_WORD_PACE_FRAMES * self._is_paced
        if is_due := timeline.end - self._last_due >= pace:
            self._last_due = timeline.end
        return is_due

    def _commit(self, timeline: Timeline, words: list[FrameWord]) -> list[Event]:
        if not (words and self._partials):
            return []
        self._committed += words
        commit = Commit(timeline.seconds, timed(words, self._committed_until, timeline.seconds))
        self._committed_until = commit.words[-1].end
        return [*self._announce(timeline, commit.words[0].start), commit]

    def _show_partial(self, timeline: Timeline) -> list[Event]:
        words = self._committed + self._utterance.committer.pending
        if (text := join_words(words)) == self._shown:
            return []
        self._shown = text
        start = seconds(max(words[0].start, 0) if words else self._utterance.start)
        return [*self._announce(timeline, start), Partial(timeline.seconds, text)]

    def _announce(self, timeline: Timeline, start: float) -> list[Event]:
        """Once for each utterance. Words of which the VAD was not sure get their `speech_start` too."""
        is_new, self._is_announced = self._activity and not self._is_announced, True
        return [SpeechStart(timeline.seconds, start)] if is_new else []

    def _close(self, timeline: Timeline, end: int) -> list[Event]:
        reading = self._utterance.read(timeline, end)
        was_shown, written = bool(self._shown or self._committed), self._write(reading)
        words = unformat_words(self._model, reading.hypothesis.words) if self._counts(reading) else []
        events = self._commit(timeline, self._utterance.committer.uncommitted(words))
        # Words that sound unfinished leave their sentence open for the next utterance.
        goes_on = self._options.pause == "auto" and self._endpointer.judge(reading) < UNFINISHED_COMPLETENESS
        written += self._post_processor.flush(goes_on)
        speech_end = min(seconds(self._endpointer.speech_end), timeline.seconds)
        if written:
            final = final_of(written, timeline)
            events += self._announce(timeline, final.start)
        elif self._activity and self._is_announced:
            final = Final(timeline.seconds, speech_end, speech_end, "", ())
        elif was_shown:
            final = Final(timeline.seconds, reading.chunk.start, reading.chunk.end, "", ())
        else:
            return events
        events += [SpeechEnd(timeline.seconds, max(speech_end, final.end))] if self._activity else []
        whole = None if self._utterance.was_cut else reading
        return [*events, with_command(final, whole) if self._matcher else final]

    def _cut(self, timeline: Timeline, now: int) -> list[Event]:
        """For speech that never pauses. The two sides overlap where a file's chunks would."""
        utterance, earliest = self._utterance, self._utterance.since + _SHORTEST_FRAMES
        cut = timeline.quietest(earliest, max(now - FRAMES_AFTER, earliest + MARGIN_FRAMES))
        sides = timeline.power(utterance.start, cut), timeline.power(cut, now)
        overlaps = self._model.times_words_exactly and needs_overlap(self._model, *sides)
        utterance.since = cut
        reading = utterance.read(timeline, cut + FRAMES_AFTER * overlaps)
        events = self._commit(timeline, utterance.committer.settle_before(reading.words, cut))
        written = [*self._write(reading, cut), *self._post_processor.cut()]
        utterance.cut(cut, cut - _CONTEXT_FRAMES * overlaps)
        utterance.language = self._post_processor.language
        was_shown, until = bool(self._shown or self._committed), written[-1].end if written else seconds(cut)
        self._committed = [word for word in self._committed if seconds((word.start + word.end) / 2) > until]
        self._shown = ""
        if not (written or was_shown):
            return events
        empty = Final(timeline.seconds, reading.chunk.start, until, "", ())
        final = final_of(written, timeline) if written else empty
        events += self._announce(timeline, final.start)
        return [*events, with_command(final) if self._matcher else final]

    def _counts(self, reading: WholeReading) -> bool:
        return bool(reading.hypothesis.words and (reading.hypothesis.is_speech or self._committed))

    def _write(self, reading: WholeReading, cut: int | None = None) -> list[Word]:
        if not self._counts(reading):
            return []
        return list(self._post_processor.feed(reading.chunk._replace(cut=cut), reading.hypothesis))


def final_of(words: Sequence[Word], timeline: Timeline) -> Final:
    segment = segment_of(tuple(words))
    return Final(timeline.seconds, segment.start, segment.end, segment.text, segment.words)
