"""One utterance, from its first sound to its endpoint: a caption, or the command after a wake phrase."""

from typing import Any

from speechseq.arrays import Floats
from speechseq.audio.chunking import MARGIN_FRAMES, Chunk, chunk_of
from speechseq.audio.timeline import Timeline
from speechseq.decoding.words import FrameWord
from speechseq.live.commits import Committer
from speechseq.models.protocol import AnyModel, Hypothesis
from speechseq.pipeline.stages import unformat_words

_PAUSE_FRAMES = 12  # without a word, of which the last...
_QUIET_FRAMES = 6  # ...are quiet as well
_PAUSE_IN_NOISE_FRAMES = 25  # clapping or music must not keep an utterance open
# Between steps for a model that cannot stream, since each step decodes the whole utterance so far.
REDECODING_FRAMES = 12


class LiveUtterance:
    """It waits for a word, follows the words, and ends at a pause after the last."""

    def __init__(self, model: AnyModel, start: int, language: str | None = None) -> None:
        self.start = start
        self.last_word_end: int | None = None
        self.encoded: Any = None  # by the last `decode_whole`
        self._model, self._language = model, language
        self._decoder = model.streaming_decoder(start) if model.streams else None
        self._noise_until: int | None = None
        self._stepped_to, self._stepped_words = start, list[FrameWord]()
        self._decoded: tuple[object, tuple[Chunk, Hypothesis]] | None = None

    def step(self, timeline: Timeline, committer: Committer | None = None) -> list[FrameWord]:
        """The words so far, without marks or capitals."""
        if self._decoder:
            anchors = (committer.last, committer.expected_last(timeline.end)) if committer else (None, None)
            words = self._decoder.decode(timeline, *anchors)
        else:
            _, hypothesis = self.decode_whole(timeline, timeline.end, self._language)
            words = hypothesis.words if hypothesis.is_speech else []
        words = unformat_words(self._model, words)
        if words and (self._noise_until is None or words[-1].end > self._noise_until):
            self.last_word_end = words[-1].end
        self._stepped_to, self._stepped_words = timeline.end, words
        return words

    def read_until(self, timeline: Timeline, speech_end: int) -> list[str]:
        """The plain words before a pause: the last step's, or else those that may become the final's."""
        if self._stepped_to > speech_end or speech_end <= self.start:
            words = self._stepped_words
        else:
            _, hypothesis = self.decode_whole(timeline, speech_end + MARGIN_FRAMES, self._language)
            words = unformat_words(self._model, hypothesis.words)
        return [word.text.lower() for word in words]

    def endpoint(self, timeline: Timeline) -> int | None:
        """The frame at which to close, if the speech has stopped or never began."""
        end = timeline.end
        pause = end - (self.start if self.last_word_end is None else self.last_word_end)
        if pause >= _PAUSE_FRAMES and not timeline.active(end - _QUIET_FRAMES, end).any():
            return end
        if pause >= _PAUSE_IN_NOISE_FRAMES:
            # A word may just be starting, so the newest frames go to the next utterance.
            return timeline.quietest(end - 16, end - MARGIN_FRAMES)
        return None

    def decode_whole(self, timeline: Timeline, end: int, language: str | None) -> tuple[Chunk, Hypothesis]:
        """As a file would be, which is more accurate than the steps were."""
        key = self.start, end, language, self._model
        if self._decoded is None or self._decoded[0] != key:
            chunk = chunk_of(timeline, self.start, end)
            self.encoded = self._model.encode(chunk)
            self._decoded = key, (chunk, self._model.decode(chunk, self.encoded, language=language))
        return self._decoded[1]

    def stepped_outputs(self) -> tuple[int, Floats] | None:
        """After a step: the first frame, and the encoder's outputs from there. Only if the model streams."""
        return self._decoder.outputs() if self._decoder else None

    def wait_for_words_after(self, frame: int) -> None:
        self._noise_until, self.last_word_end = frame, None

    def forget_before(self, frame: int) -> None:
        self.start = frame
        if self._decoder:
            self._decoder.forget_before(frame)

    def use(self, model: AnyModel) -> None:
        """The same model under other settings."""
        self._model = model
        if self._decoder:
            self._decoder.use(model)
