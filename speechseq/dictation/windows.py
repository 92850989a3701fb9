"""Decodes speech in short overlapping windows, so that little is left to do when it stops.

Captions decode an utterance of up to 16 s again at its end, which is too long a wait for the last word.
"""

from typing import NamedTuple

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.chunking import MARGIN_FRAMES, Chunk, chunk_of
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import FRAME, SAMPLE_RATE, frames_in, seconds
from speechseq.decoding.words import FrameWord
from speechseq.models.protocol import AnyModel
from speechseq.pipeline.drafts import Draft
from speechseq.pipeline.seams import Seams

_WINDOW_FRAMES = frames_in(4.0)
_CONTEXT_FRAMES = frames_in(0.8), frames_in(1.6)  # the least and the most that is decoded again
_UNSETTLED_FRAMES = frames_in(0.8)  # words this near a window's edge are left to the next
_PAUSE_FRAMES = frames_in(0.8)
_PAUSE_IN_NOISE_FRAMES = frames_in(1.6)
_EDGE_FRAMES = 3  # of audio that a word keeps on each side


class HeardWord(NamedTuple):
    word: Draft
    samples: Floats
    pause: float  # seconds since the word before


class WindowedDecoder:
    """The words depend on the audio alone, never on how it was cut into calls."""

    def __init__(self, model: AnyModel) -> None:
        self.is_at_pause = True  # and not in the middle of speech
        self.language: str | None = None
        self._model, self._timeline, self._seams = model, Timeline(model.chunking.mel_bands), Seams()
        # A model with marks of its own needs whole sentences to place them.
        self._longest = (
            frames_in(model.chunking.max_speech_duration_s) if model.punctuates else _WINDOW_FRAMES
        )
        self._position = self._since = self._start = self._last_end = 0
        self._is_open = False

    def feed(self, samples: Floats) -> list[HeardWord]:
        timeline, heard = self._timeline, list[HeardWord]()
        timeline.feed(samples)
        while self._position < timeline.end:
            now = self._position = self._position + 1
            if not self._is_open:
                self._start = self._since = max(self._since, now - 1 - MARGIN_FRAMES)
                self._is_open = bool(timeline.active(now - 1, now).any())
            elif not timeline.active(now - _PAUSE_FRAMES, now).any():
                heard += self._close(now - _PAUSE_FRAMES + MARGIN_FRAMES)
            elif now - self._since >= self._longest:
                heard += self._cut(now)
        timeline.forget_before(self._start)
        return heard

    def finish(self) -> list[HeardWord]:
        self._timeline.finish()
        end = self._timeline.end
        return self._close(end) if self._is_open or self._timeline.active(self._position, end).any() else []

    def _close(self, end: int) -> list[HeardWord]:
        heard = self._take(*self._decode(end)) if end > self._since else []
        self._start = self._since = max(end, self._since)
        self._is_open, self.is_at_pause = False, True
        return heard

    def _cut(self, end: int) -> list[HeardWord]:
        if not self._model.times_words_exactly:
            return self._cut_apart(self._timeline.quietest((self._since + end) // 2, end))
        chunk, words = self._decode(end)
        edge, earliest = end - _UNSETTLED_FRAMES, (self._since + end) // 2
        cut = next((word.start for word in words if word.end > edge and word.start > earliest), edge)
        cut = min(cut, edge)
        heard = self._take(chunk._replace(cut=cut), words)
        self.is_at_pause = not words or words[-1].end <= end - _PAUSE_IN_NOISE_FRAMES
        least, most = _CONTEXT_FRAMES
        self._start, self._since = self._timeline.quietest(cut - most, cut - least), cut
        return heard

    def _cut_apart(self, cut: int) -> list[HeardWord]:
        heard = self._close(cut)
        self._is_open, self.is_at_pause = True, False
        return heard

    def _decode(self, end: int) -> tuple[Chunk, list[FrameWord]]:
        chunk = chunk_of(self._timeline, self._start, end)
        hypothesis = self._model.decode(chunk, self._model.encode(chunk), language=self.language)
        if self.is_at_pause and not hypothesis.is_speech:
            return chunk, []
        self.language = hypothesis.language
        return chunk, hypothesis.words

    def _take(self, chunk: Chunk, words: list[FrameWord]) -> list[HeardWord]:
        heard, first = list[HeardWord](), round(chunk.start * SAMPLE_RATE)
        for word in self._seams.own_words(chunk, words):
            following = next((other.start for other in words if other.start > word.start), chunk.frames.stop)
            start = max(word.start - _EDGE_FRAMES, (self._last_end + word.start) / 2 if self._last_end else 0)
            end = min(word.end + _EDGE_FRAMES, (word.end + following) / 2)
            span = slice(*(max(round(frame * FRAME) - first, 0) for frame in (start, end)))
            times = seconds(word.start), seconds(word.end)
            draft = Draft(word.text, *times, word.probability, verbatim=word.as_typed)
            heard.append(
                HeardWord(draft, np.array(chunk.samples[span]), seconds(word.start - self._last_end))
            )
            self._last_end = word.end
        return heard
