"""One utterance, from frames to settled words: step by step while it is spoken, and whole at its end."""

from typing import NamedTuple

from speechseq.arrays import Floats
from speechseq.audio.chunking import Chunk, chunk_of
from speechseq.audio.timeline import Timeline, is_pause
from speechseq.decoding.grammar.matching import CommandMatch
from speechseq.decoding.words import FrameWord
from speechseq.live.commits import Committer
from speechseq.models.protocol import AnyModel, Hypothesis
from speechseq.models.speech import is_speech
from speechseq.pipeline.stages import unformat_words

# A step is left out in a pause that the last one heard begin. Not for long, as it may be a quiet voice.
_HEARD_PAUSE_FRAMES, _MOST_UNHEARD_FRAMES = 2, 10
# A longer utterance is likelier to go on, and more is lost if it does.
_LONGEST_EARLY_FRAMES = 108
# Longer steps are taken by a machine that is behind, and has no time to read early.
LONGEST_EARLY_STEP_FRAMES = 5


class WholeReading(NamedTuple):
    """Of the audio as a whole, as a file would be read, which is more accurate than the steps were."""

    chunk: Chunk
    hypothesis: Hypothesis  # with the sentence's words, if a command was accepted
    words: list[FrameWord]  # as heard, without marks or capitals. None of a sound that was not speech
    match: CommandMatch | None = None
    is_unfinished: bool = False  # a sentence of the grammar begins so

    @property
    def command(self) -> CommandMatch | None:
        """The match, if it is to be obeyed."""
        return self.match if self.match and self.match.is_accepted else None


class Utterance:
    def __init__(self, model: AnyModel, start: int, language: str | None = None) -> None:
        self.start = start  # of the audio that is read
        self.since = start  # or the last cut, after which the words are its own
        self._began = start
        self.language = language
        self._model = model
        self._decoder = model.streaming_decoder(start) if model.streams else None
        self.committer = Committer(self._decoder.longest_wait_frames) if self._decoder else Committer()
        self._stepped_to, self._stepped_words = start, list[FrameWord]()
        self._early_frames = 0  # that have been read early, in all
        self._read: tuple[tuple[object, ...], WholeReading] | None = None

    @property
    def was_cut(self) -> bool:
        return self.since > self._began

    @property
    def has_words(self) -> bool:
        """In its steps."""
        return bool(self._stepped_words or self.committer.last)

    def step(self, timeline: Timeline) -> list[FrameWord]:
        """The words that are newly settled. The committer has those that are pending."""
        if not self.is_up_to_date(timeline):
            self._stepped_to, self._stepped_words = timeline.end, self._decode_step(timeline)
        is_noise = self.committer.last is None and not is_speech(self._stepped_words)
        return self.committer.settle([] if is_noise else self._stepped_words, timeline.end)

    def is_up_to_date(self, timeline: Timeline) -> bool:
        """Whether a step would find nothing new, and so costs nothing."""
        since, end = self._stepped_to - _HEARD_PAUSE_FRAMES, timeline.end
        if since <= max(self.start, timeline.start):
            return False
        if not timeline.active(since, end).any():
            return True
        is_recent = self.has_words and end - self._stepped_to <= _MOST_UNHEARD_FRAMES
        return is_recent and is_pause(timeline.power(since, end), timeline.power(self.start, since))

    def stepped_outputs(self) -> tuple[int, Floats] | None:
        """After a step: the first frame, and the encoder's outputs from there. Only if the model streams."""
        return self._decoder.outputs() if self._decoder else None

    def read(self, timeline: Timeline, end: int) -> WholeReading:
        """Up to that frame. The last reading is kept."""
        key = self._key_of(end)
        if self._read is None or self._read[0] != key:
            self._read = (
                key,
                self._interpret(timeline, chunk_of(timeline, max(self.start, timeline.start), end)),
            )
        return self._read[1]

    def read_early(self, timeline: Timeline, end: int) -> None:
        """That work is lost if the speech goes on, so it is rationed."""
        is_read = self._read is not None and self._read[0] == self._key_of(end)
        if not is_read and self._early_frames <= (length := end - self.start) <= _LONGEST_EARLY_FRAMES:
            self._early_frames += length
            self.read(timeline, end)

    def cut(self, frame: int, context_start: int) -> None:
        """The words before `frame` have been taken. Speech that goes on for so long is not read early."""
        self.since, self.start, self._early_frames = frame, context_start, _LONGEST_EARLY_FRAMES + 1
        if self._decoder:
            self._decoder.forget_before(context_start)

    def use(self, model: AnyModel) -> None:
        """The same model under other settings."""
        self._model = model
        if self._decoder:
            self._decoder.use(model)

    def _key_of(self, end: int) -> tuple[object, ...]:
        return self.start, end, self.language, self._model

    def _decode_step(self, timeline: Timeline) -> list[FrameWord]:
        if self._decoder is None:
            return self.read(timeline, timeline.end).words
        anchors = self.committer.last, self.committer.expected_last(timeline.end)
        return unformat_words(self._model, self._decoder.decode(timeline, *anchors))

    def _interpret(self, timeline: Timeline, chunk: Chunk) -> WholeReading:
        hypothesis = self._model.decode(chunk, self._model.encode(chunk), language=self.language)
        words = unformat_words(self._model, hypothesis.words) if hypothesis.is_speech else []
        return WholeReading(chunk, hypothesis, words)
