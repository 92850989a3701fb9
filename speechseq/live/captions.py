"""Utterances: when they open and close, and the partials, commits and finals in between."""

import numpy as np

from speechseq.audio.chunking import MARGIN, USUAL_CUTS, chunk_of
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import seconds
from speechseq.decoding.words import FrameWord, sounds_like_speech
from speechseq.live.commits import Committer
from speechseq.live.events import Commit, Event, Final, Partial
from speechseq.live.reading import Rereading, RollingReading
from speechseq.models.frame_synchronous import FrameModel
from speechseq.models.protocol import AnyModel
from speechseq.pipeline.stages import Scribe
from speechseq.pipeline.timing import timed
from speechseq.settings import Hotwords

# All in frames.
_PAUSE = 12  # without a word, of which the last...
_QUIET = 6  # ...are quiet as well
_PAUSE_IN_NOISE = 25  # clapping or music must not keep an utterance open


def endpoint(timeline: Timeline, last_word_end: int) -> int | None:
    """The frame at which to close an utterance, if the speech has stopped."""
    end = timeline.end
    if end - last_word_end >= _PAUSE and not timeline.active(end - _QUIET, end).any():
        return end
    if end - last_word_end >= _PAUSE_IN_NOISE:
        # A word may just be starting, so the newest frames go to the next utterance.
        return timeline.quietest(end - 16, end - MARGIN)
    return None


class Captioner:
    """Lets the network rest between utterances, and reads no more often than `every` so many frames."""

    def __init__(self, model: AnyModel, every: int = 1) -> None:
        self._scribe, self._next_reader = Scribe(model), model
        self._every = every if isinstance(model, FrameModel) else Rereading.every
        self._utterance: _Utterance | None = None
        self._closed_at = 0

    def set_hotwords(self, hotwords: Hotwords) -> None:
        """Safe from any thread: the next step takes them up."""
        model = self._next_reader
        self._next_reader = model.using(model.settings.changed({"hotwords": hotwords}))

    def step(self, timeline: Timeline, first_new: int) -> list[Event]:
        if first_new // self._every == timeline.end // self._every:
            return []
        if (utterance := self._open_utterance(timeline)) is None:
            return []
        events = utterance.follow(timeline)
        if (end := utterance.endpoint(timeline)) is not None:
            self._utterance, self._closed_at = None, end
            return events + utterance.close(timeline, end)
        if timeline.end - utterance.start >= USUAL_CUTS.longest:
            events += utterance.finalise_beginning(timeline)
        return events + utterance.partial(timeline)

    def finish(self, timeline: Timeline, first_new: int) -> list[Event]:
        utterance = self._open_utterance(timeline)
        return utterance.close(timeline, timeline.end) if utterance else []

    def _open_utterance(self, timeline: Timeline) -> "_Utterance | None":
        if (model := self._next_reader) is not self._scribe.model:
            self._scribe.model = model
            if self._utterance:
                self._utterance.reading.use(model)
        if self._utterance is None:
            since = max(self._closed_at, timeline.start)
            if len(active := np.flatnonzero(timeline.active(since, timeline.end))):
                self._utterance = _Utterance(self._scribe, since + max(int(active[0]) - MARGIN, 0))
        return self._utterance


class _Utterance:
    def __init__(self, scribe: Scribe, start: int) -> None:
        self.start = start
        self._scribe = scribe
        self.reading = (
            RollingReading(scribe.model, start)
            if isinstance(scribe.model, FrameModel)
            else Rereading(scribe.model, start, scribe.language)
        )
        self._committer = Committer()
        self._committed: list[FrameWord] = []
        self._committed_until = seconds(start)
        self._last_word_end = start
        self._shown = ""

    def follow(self, timeline: Timeline) -> list[Event]:
        words = self._scribe.as_heard(self.reading.read(timeline, self._committer))
        if words:
            self._last_word_end = words[-1].end
        if self._committer.last is None and not sounds_like_speech(words):
            words = []
        return self._commit(self._committer.settle(words, timeline.end), timeline)

    def partial(self, timeline: Timeline) -> list[Event]:
        text = " ".join(word.text for word in self._committed + self._committer.pending)
        if text == self._shown:
            return []
        self._shown = text
        return [Partial(timeline.seconds, text)]

    def endpoint(self, timeline: Timeline) -> int | None:
        return endpoint(timeline, self._last_word_end)

    def close(self, timeline: Timeline, end: int) -> list[Event]:
        # Noise that ended a while ago is not worth reading again.
        active = np.flatnonzero(timeline.active(self.start, end))
        heard_until = max(self.start + int(active.max(initial=0)) + 1, self._last_word_end)
        words, final = self._read_whole(timeline, min(heard_until + MARGIN, end))
        return self._commit(self._committer.uncommitted(words), timeline) + final

    def finalise_beginning(self, timeline: Timeline) -> list[Event]:
        """For speech that never pauses: cut among the committed words, and go on reading the rest."""
        earliest = self.start + USUAL_CUTS.shortest
        latest = self._committer.last.start if self._committer.last else timeline.end
        cut = timeline.quietest(earliest, max(latest, earliest + MARGIN))
        _, final = self._read_whole(timeline, cut)
        self.start, self._shown = cut, ""
        self._committed = [word for word in self._committed if word.end > cut]
        self.reading.forget_before(cut)
        return final

    def _read_whole(self, timeline: Timeline, end: int) -> tuple[list[FrameWord], list[Event]]:
        """Read the audio again as a file would be, which is more accurate than the steps were."""
        chunk, model = chunk_of(timeline, self.start, end), self._scribe.model
        reading = model.decode(chunk, model.encode(chunk), language=self._scribe.language)
        if (words := reading.words) and (reading.is_speech or self._committed):
            segment = self._scribe.segment(chunk, reading)
            final = Final(timeline.seconds, segment.start, segment.end, segment.text, segment.words)
            return self._scribe.as_heard(words), [final]
        if self._shown or self._committed:
            return [], [Final(timeline.seconds, chunk.start, chunk.end, "", ())]
        return [], []

    def _commit(self, words: list[FrameWord], timeline: Timeline) -> list[Event]:
        if not words:
            return []
        self._committed += words
        commit = Commit(timeline.seconds, timed(words, self._committed_until, timeline.seconds))
        self._committed_until = commit.words[-1].end
        return [commit]
