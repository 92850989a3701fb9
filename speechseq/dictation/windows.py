"""Decodes speech in short overlapping windows, so that little is left to do when it stops.

Captions decode an utterance of up to 16 s again at its end, which is too long a wait for the last word.
"""

from speechseq.arrays import Floats
from speechseq.audio.chunking import Chunk
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import frames_in, seconds
from speechseq.decoding.words import FrameWord
from speechseq.dictation.items import SpokenItem
from speechseq.live.endpointer import Endpointer
from speechseq.live.stream import HISTORY_FRAMES
from speechseq.live.turn_options import TurnOptions
from speechseq.live.utterance import Utterance
from speechseq.models.protocol import AnyModel
from speechseq.pipeline.drafts import Draft
from speechseq.pipeline.seams import Seams

TURNS = TurnOptions(pause=0.8)
_WINDOW_FRAMES = frames_in(4.0)
_CONTEXT_FRAMES = frames_in(0.8), frames_in(1.6)  # the least and the most that is decoded again
_UNSETTLED_FRAMES = frames_in(0.8)  # words this near a window's edge are left to the next


class WindowedDecoder:
    """The words depend on the audio alone, never on how it was cut into calls."""

    def __init__(self, model: AnyModel) -> None:
        self.is_at_pause = True  # and not in the middle of speech
        self.language: str | None = None
        self._model, self._timeline, self._seams = model, Timeline(model.chunking.mel_bands), Seams()
        # A model with marks of its own needs whole sentences to place them.
        longest = frames_in(model.chunking.max_speech_duration_s) if model.punctuates else _WINDOW_FRAMES
        self._endpointer, self._last_end = Endpointer(TURNS, self._begin, longest), 0

    def feed(self, samples: Floats) -> list[SpokenItem]:
        self._timeline.feed(samples)
        heard = self._follow(is_ending=False)
        self._timeline.forget_before(self._timeline.end - HISTORY_FRAMES)
        return heard

    def finish(self) -> list[SpokenItem]:
        self._timeline.finish()
        heard, end = self._follow(is_ending=True), self._endpointer.close(self._timeline)
        return heard if end is None else heard + self._close(end)

    def _follow(self, is_ending: bool) -> list[SpokenItem]:
        heard = list[SpokenItem]()
        for kind, frame in self._endpointer.follow(self._timeline, is_ending=is_ending):
            if kind != "start":
                heard += self._close(frame) if kind == "end" else self._cut(frame)
        return heard

    def _begin(self, start: int) -> Utterance:
        self._utterance = Utterance(self._model, start, self.language)
        return self._utterance

    def _close(self, end: int) -> list[SpokenItem]:
        heard = self._take(*self._decode(end)) if end > self._utterance.since else []
        self.is_at_pause = True
        return heard

    def _cut(self, end: int) -> list[SpokenItem]:
        earliest = (self._utterance.since + end) // 2
        if self._model.times_words_exactly:
            chunk, words = self._decode(end)
            edge = end - _UNSETTLED_FRAMES
            cut = min(next((w.start for w in words if w.end > edge and w.start > earliest), edge), edge)
            heard, (least, most) = self._take(chunk._replace(cut=cut), words), _CONTEXT_FRAMES
            self._utterance.cut(cut, self._timeline.quietest(cut - most, cut - least))
            self.is_at_pause = not words  # the VAD may be taking noise for speech
        else:
            heard = self._close(cut := self._timeline.quietest(earliest, end))
            self._utterance.cut(cut, cut)
            self.is_at_pause = False
        return heard

    def _decode(self, end: int) -> tuple[Chunk, list[FrameWord]]:
        chunk, hypothesis, *_ = self._utterance.read(self._timeline, end)
        if self.is_at_pause and not hypothesis.is_speech:
            return chunk, []
        self.language = self._utterance.language = hypothesis.language
        return chunk, hypothesis.words

    def _take(self, chunk: Chunk, words: list[FrameWord]) -> list[SpokenItem]:
        heard = []
        for word in self._seams.own_words(chunk, words):
            times = seconds(word.start), seconds(word.end)
            draft = Draft(word.text, *times, word.probability, verbatim=word.as_typed)
            heard.append(SpokenItem(draft, seconds(word.start - self._last_end)))
            self._last_end = word.end
        return heard
