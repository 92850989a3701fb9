"""One utterance, from its first sound to its endpoint: a caption, or the command after a wake phrase."""

from typing import Any

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.chunking import MARGIN_FRAMES, Chunk, chunk_of
from speechseq.audio.timeline import Timeline, is_pause
from speechseq.decoding.words import FrameWord
from speechseq.live.commits import Committer
from speechseq.models.protocol import AnyModel, Hypothesis
from speechseq.pipeline.stages import unformat_words

_PAUSE_FRAMES = 12  # without a word, of which the last...
_QUIET_FRAMES = 6  # ...are quiet as well
PAUSE_IN_NOISE_FRAMES = 25  # clapping or music must not keep an utterance open
# A step is left out in a pause that the last one heard begin. Not for long, as it may be a quiet voice.
_HEARD_PAUSE_FRAMES, _MOST_UNHEARD_FRAMES = 2, 10
# A final that is read early needs this much after the speech, and takes the second where it may choose.
_LEAST_TAIL_FRAMES, _TAIL_FRAMES = 4, 8
# A longer utterance is likelier to go on, and more is lost if it does.
_LONGEST_EARLY_FRAMES = 100
# Longer steps are taken by a machine that is behind, and has no time to spare.
LONGEST_EARLY_STEP_FRAMES = 5
# Between steps for a model that cannot stream, since each step decodes the whole utterance so far.
REDECODING_FRAMES = 12


class LiveUtterance:
    """It waits for a word, follows the words, and ends at a pause after the last."""

    def __init__(
        self, model: AnyModel, start: int, language: str | None = None, is_command: bool = False
    ) -> None:
        self.start = start
        self.last_word_end: int | None = None
        self.encoded: Any = None  # by the last `decode_whole`
        self._model, self._language, self._is_command = model, language, is_command
        self._decoder = model.streaming_decoder(start) if model.streams else None
        self._noise_until: int | None = None
        self._stepped_to, self._stepped_words = start, list[FrameWord]()
        self._early_end: int | None = None
        self._early_frames = 0  # that have been read early, in all
        self._decoded: tuple[object, tuple[Chunk, Hypothesis]] | None = None

    def step(self, timeline: Timeline, committer: Committer | None = None) -> list[FrameWord]:
        """The words so far, without marks or capitals."""
        if self.is_up_to_date(timeline):
            return self._stepped_words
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

    def is_up_to_date(self, timeline: Timeline) -> bool:
        """Whether a step would find nothing new, and so costs nothing."""
        since, end = self._stepped_to - _HEARD_PAUSE_FRAMES, timeline.end
        if since <= max(self.start, timeline.start):
            return False
        if not timeline.active(since, end).any():
            return True
        is_recent = self.last_word_end is not None and end - self._stepped_to <= _MOST_UNHEARD_FRAMES
        return is_recent and is_pause(timeline.power(since, end), timeline.power(self.start, since))

    def read_until(self, timeline: Timeline, speech_end: int) -> list[str]:
        """The plain words before a pause: the last step's, or else those that may become the final's."""
        if self._stepped_to > speech_end or speech_end <= self.start:
            words = self._stepped_words
        else:
            self._early_end = speech_end + MARGIN_FRAMES
            _, hypothesis = self.decode_whole(timeline, self._early_end, self._language)
            words = unformat_words(self._model, hypothesis.words)
        return [word.text.lower() for word in words]

    def endpoint(self, timeline: Timeline) -> int | None:
        """The frame at which to close, if the speech has stopped or never began."""
        end = timeline.end
        pause = end - (self.start if self.last_word_end is None else self.last_word_end)
        if pause >= _PAUSE_FRAMES and not timeline.active(end - _QUIET_FRAMES, end).any():
            return end
        if pause >= PAUSE_IN_NOISE_FRAMES:
            # A word may just be starting, so the newest frames go to the next utterance.
            latest = max(min(end - MARGIN_FRAMES, self._stepped_to), end - _MOST_UNHEARD_FRAMES)
            return timeline.quietest(end - 16, latest)
        return None

    def find_early_end(self, timeline: Timeline, ahead: int) -> int | None:
        """Where the final may end, if the `endpoint` is due within that many frames."""
        if self.last_word_end is None:
            return None
        end = timeline.end
        is_quiet = not timeline.active(min(end + ahead - _QUIET_FRAMES, end - 1), end).any()
        wanted = _PAUSE_FRAMES if is_quiet else PAUSE_IN_NOISE_FRAMES
        is_due = end - self.last_word_end >= max(wanted - ahead, _TAIL_FRAMES)
        return self.last_word_end + _TAIL_FRAMES if is_due else None

    def read_early(self, timeline: Timeline, speech_end: int, end: int, language: str | None) -> None:
        """Read the final while its pause runs out. That is lost if the speech goes on, so it is rationed."""
        if self._is_read(speech_end):
            return
        if self._early_frames <= (length := speech_end - self.start) <= _LONGEST_EARLY_FRAMES:
            self._early_end = self.find_final_end(timeline, end)
            self._early_frames += length
            self.decode_whole(timeline, self._early_end, language)

    def find_final_end(self, timeline: Timeline, end: int, speech_end: int | None = None) -> int:
        """With `speech_end`, which promises a pause from there, an early reading stands."""
        if self._early_end and speech_end and self._is_read(speech_end):
            return self._early_end
        # Noise that ended a while ago is not worth decoding again.
        active = np.flatnonzero(timeline.active(self.start, end))
        heard_until = max(self.start + int(active.max(initial=0)) + 1, self.last_word_end or 0)
        return min(heard_until + MARGIN_FRAMES, end)

    def _is_read(self, speech_end: int) -> bool:
        return self._early_end is not None and self._early_end >= speech_end + _LEAST_TAIL_FRAMES

    def decode_whole(self, timeline: Timeline, end: int, language: str | None) -> tuple[Chunk, Hypothesis]:
        """As a file would be, which is more accurate than the steps were."""
        key = self.start, end, language, self._model
        if self._decoded is None or self._decoded[0] != key:
            chunk = chunk_of(timeline, self.start, end)
            self.encoded = (self._model.encode_command if self._is_command else self._model.encode)(chunk)
            self._decoded = key, (chunk, self._model.decode(chunk, self.encoded, language=language))
        return self._decoded[1]

    def stepped_outputs(self) -> tuple[int, Floats] | None:
        """After a step: the first frame, and the encoder's outputs from there. Only if the model streams."""
        return self._decoder.outputs() if self._decoder else None

    def wait_for_words_after(self, frame: int) -> None:
        self._noise_until, self.last_word_end = frame, None

    def forget_before(self, frame: int) -> None:
        """Speech that has gone on for so long is not read early again."""
        self.start, self._early_end, self._early_frames = frame, None, _LONGEST_EARLY_FRAMES + 1
        if self._decoder:
            self._decoder.forget_before(frame)

    def use(self, model: AnyModel) -> None:
        """The same model under other settings."""
        self._model = model
        if self._decoder:
            self._decoder.use(model)
