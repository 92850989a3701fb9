"""Captions: the partials, commits and finals of one utterance after another."""

from collections.abc import Sequence

import numpy as np

from speechseq.audio.chunking import DEFAULT_CHUNKING, MARGIN_FRAMES, Chunk
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import FRAME, SAMPLE_RATE, frames_in, seconds
from speechseq.decoding.grammar.matching import CommandMatch
from speechseq.decoding.words import FrameWord
from speechseq.live.commands import CaptionCommands, with_command
from speechseq.live.commits import Committer
from speechseq.live.events import Commit, Event, Final, Partial
from speechseq.live.utterance import LONGEST_EARLY_STEP_FRAMES, REDECODING_FRAMES, LiveUtterance
from speechseq.models.protocol import AnyModel
from speechseq.models.speech import is_speech
from speechseq.pipeline.language_check import LiveLanguageCheck
from speechseq.pipeline.seams import FRAMES_AFTER, needs_overlap
from speechseq.pipeline.stages import Pipeline, PostProcessor, unformat_words
from speechseq.pipeline.timing import segment_of, timed
from speechseq.results import Word
from speechseq.settings import Hotwords
from speechseq.text.completeness import judge_completeness

# Speech that never pauses gets a final at least this often, and at most this.
_LONGEST_FRAMES = frames_in(DEFAULT_CHUNKING.max_speech_duration_s)
_SHORTEST_FRAMES = frames_in(DEFAULT_CHUNKING.min_speech_duration_s)
# Before a cut, read again with what follows it. More than in a file, since little may follow.
_CONTEXT_FRAMES = 38
# Between runs of the recogniser. Most of a run's cost is reading the weights, whatever its length.
_PACE_FRAMES, _FIRST_WORD_PACE_FRAMES = 6, 4
_EARLY_FRAMES = 4  # before its endpoint, a final is read


class Captioner:
    """Lets the recogniser rest between utterances. If it `is_paced`, it does not run in every step."""

    def __init__(self, pipeline: Pipeline, is_paced: bool) -> None:
        self._model = self._next_model = pipeline.model
        self._post_processor = PostProcessor(pipeline, on_speech=LiveLanguageCheck(pipeline).hear)
        self._commands = pipeline.commands and CaptionCommands(pipeline.commands)
        self._is_paced, self._last_due = is_paced, 0
        self._caption: Caption | None = None
        self._closed_at = 0

    def set_hotwords(self, hotwords: Hotwords) -> None:
        """Safe from any thread: the next step takes them up."""
        model = self._next_model
        self._next_model = model.using(model.settings.changed({"hotwords": hotwords}))

    def expect_command(self, frame: int) -> None:
        if self._commands:
            self._commands.phrase_ends.append(frame)

    def step(self, timeline: Timeline, first_new: int) -> list[Event]:
        is_due = self._keep_pace(timeline)
        if (caption := self._open_caption(timeline, timeline.end)) is None:
            return []
        utterance = caption.utterance
        if not (is_due or utterance.is_up_to_date(timeline)):
            return []
        events = caption.follow(timeline)
        if (end := utterance.endpoint(timeline)) is not None:
            self._caption, self._closed_at = None, end
            return events + caption.close(timeline, end, utterance.last_word_end)
        if caption.is_too_long(timeline):
            events += caption.finalise_beginning(timeline)
        elif self._model.streams and (speech_end := utterance.last_word_end):
            step = max(timeline.end - first_new, _EARLY_FRAMES)
            if step <= LONGEST_EARLY_STEP_FRAMES and (end := utterance.find_early_end(timeline, step)):
                caption.read_early(timeline, speech_end, end)
        return events + caption.partial(timeline)

    def flush(self, ending: Timeline) -> list[Event]:
        events = self.finish(ending, ending.end)
        # The frame in which the cut falls belongs to both utterances, so that neither loses a sound.
        self._caption, self._closed_at = None, round(ending.seconds * SAMPLE_RATE) // FRAME
        return events

    def finish(self, timeline: Timeline, first_new: int) -> list[Event]:
        caption = self._open_caption(timeline, timeline.end)
        return caption.close(timeline, timeline.end) if caption else []

    def _keep_pace(self, timeline: Timeline) -> bool:
        """Whether the recogniser is due in this step."""
        if not self._model.streams:
            pace = REDECODING_FRAMES
        elif self._caption and self._caption.utterance.last_word_end:
            pace = _PACE_FRAMES * self._is_paced
        else:
            pace = _FIRST_WORD_PACE_FRAMES * self._is_paced
        if is_due := timeline.end - self._last_due >= pace:
            self._last_due = timeline.end
        return is_due

    def _open_caption(self, timeline: Timeline, end: int) -> "Caption | None":
        if (model := self._next_model) is not self._model:
            self._model = model
            if self._caption:
                self._caption.utterance.use(model)
        if self._caption is None:
            since = max(self._closed_at, timeline.start)
            if len(active := np.flatnonzero(timeline.active(since, end))):
                start = since + max(int(active[0]) - MARGIN_FRAMES, 0)
                self._caption = Caption(model, self._post_processor, start, self._commands)
        return self._caption


class Caption:
    """What has been shown of one utterance."""

    def __init__(
        self,
        model: AnyModel,
        post_processor: PostProcessor,
        start: int,
        commands: CaptionCommands | None = None,
    ) -> None:
        self._commands = commands
        self._heard: list[FrameWord] = []
        self._match: CommandMatch | None = None
        self.utterance = LiveUtterance(model, start, post_processor.language, commands is not None)
        self._model, self._post_processor = model, post_processor
        self.since = start  # or the last cut
        self._written: list[Word] = []  # for the next final
        self._committer = Committer()
        self._committed: list[FrameWord] = []
        self._committed_until = seconds(start)
        self._shown = ""

    def follow(self, timeline: Timeline) -> list[Event]:
        words = self.utterance.step(timeline, self._committer)
        if self._committer.last is None and not is_speech(words):
            words = []
        return self._commit(self._committer.settle(words, timeline.end), timeline)

    def is_too_long(self, timeline: Timeline) -> bool:
        return timeline.end - self.since >= _LONGEST_FRAMES

    def partial(self, timeline: Timeline) -> list[Event]:
        text = " ".join(word.text for word in self._committed + self._committer.pending)
        if text == self._shown:
            return []
        self._shown = text
        return [Partial(timeline.seconds, text)]

    def read_early(self, timeline: Timeline, speech_end: int, end: int) -> None:
        self.utterance.read_early(timeline, speech_end, end, self._post_processor.language)

    def close(
        self, timeline: Timeline, end: int, speech_end: int | None = None, may_go_on: bool = False
    ) -> list[Event]:
        """If it `may_go_on`, words that sound unfinished leave their sentence open for the next utterance."""
        chunk, words = self._decode(timeline, self.utterance.find_final_end(timeline, end, speech_end))
        was_shown = bool(self._shown or self._committed)
        words = unformat_words(self._model, words)
        events = self._commit(self._committer.uncommitted(words), timeline)
        goes_on = may_go_on and judge_completeness([word.text.lower() for word in words]) == "unfinished"
        if written := [*self._written, *self._post_processor.flush(goes_on)]:
            final = final_of(written, timeline)
            return [*events, with_command(final, self._heard, self._match) if self._commands else final]
        return [Final(timeline.seconds, chunk.start, chunk.end, "", ())] if was_shown else []

    def finalise_beginning(self, timeline: Timeline) -> list[Event]:
        """For speech that never pauses: cut among the committed words, and go on with the rest.

        The two sides overlap where a file's chunks would, and the final ends where the text can.
        """
        earliest = self.since + _SHORTEST_FRAMES
        latest = self._committer.last.start if self._committer.last else timeline.end
        latest = min(latest, timeline.end - FRAMES_AFTER)
        cut = timeline.quietest(earliest, max(latest, earliest + MARGIN_FRAMES))
        sides = timeline.power(self.utterance.start, cut), timeline.power(cut, timeline.end)
        overlaps = self._model.times_words_exactly and needs_overlap(self._model, *sides)
        chunk, _ = self._decode(timeline, cut + FRAMES_AFTER * overlaps, cut)
        written, self._written = [*self._written, *self._post_processor.cut()], []
        was_shown, until = bool(self._shown or self._committed), written[-1].end if written else seconds(cut)
        self._committed = [word for word in self._committed if seconds((word.start + word.end) / 2) > until]
        self._shown = ""
        self.since = cut
        self.utterance.forget_before(cut - _CONTEXT_FRAMES * overlaps)
        if written:
            return [final_of(written, timeline)]
        return [Final(timeline.seconds, chunk.start, until, "", ())] if was_shown else []

    def _decode(self, timeline: Timeline, end: int, cut: int | None = None) -> tuple[Chunk, list[FrameWord]]:
        chunk, hypothesis = self.utterance.decode_whole(timeline, end, self._post_processor.language)
        if cut is not None:
            self._commands = None  # neither part is a whole sentence
        if self._commands:
            first = self._model.ctc("match commands").first_frame_of(chunk)
            self._heard = unformat_words(self._model, hypothesis.words)
            words, self._match = self._commands.match(self.utterance.encoded, first, hypothesis.words)
            if self._match and self._match.is_accepted:
                hypothesis = hypothesis._replace(words=words, is_speech=True)
        if not (hypothesis.words and (hypothesis.is_speech or self._committed)):
            return chunk, []
        self._written += self._post_processor.feed(chunk._replace(cut=cut), hypothesis)
        return chunk, hypothesis.words

    def _commit(self, words: list[FrameWord], timeline: Timeline) -> list[Event]:
        if not words:
            return []
        self._committed += words
        commit = Commit(timeline.seconds, timed(words, self._committed_until, timeline.seconds))
        self._committed_until = commit.words[-1].end
        return [commit]


def final_of(words: Sequence[Word], timeline: Timeline) -> Final:
    segment = segment_of(tuple(words))
    return Final(timeline.seconds, segment.start, segment.end, segment.text, segment.words)
