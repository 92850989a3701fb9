"""Where speech begins and ends, by the small phoneme network and the VAD, without the recogniser."""

from collections import deque

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import SAMPLE_RATE
from speechseq.models.phonemes.features import TICKS_PER_FRAME
from speechseq.models.phonemes.streaming import Heard, PhonemeStream

# Of any phoneme. A faint one keeps an utterance open; it takes more to begin one.
_FAINT_PROBABILITY = 0.3
_LIKELY_PROBABILITY = 0.5
_CLEAR_PROBABILITY = 0.7
# A whisper has no pitch, so it counts once this many ticks within these frames hold a clear phoneme.
_WHISPER_TICKS, _WHISPER_FRAMES = 4, 8
# CTC marks where a phoneme begins. One with a pitch may be drawn out, as in "ummm".
_PHONEME_FRAMES, _LONGEST_VOWEL_FRAMES = 2, 12
_ONSET_FRAMES = 3  # that a word's first sound may lie before its first phoneme

_PITCH_WINDOW = np.hanning(800)
_PITCH_FFT_SIZE = 2048
_PITCH_HZ = (70, 450)
_HARMONICS_HZ = (80, 1500)  # plates and glasses ring higher
_VOICED_CORRELATION = 0.3


class SpeechTracker:
    """Follows a timeline at its own pace, so what it finds does not depend on the size of the steps."""

    def __init__(self, start: int = 0) -> None:
        self.position = start
        self._phonemes = PhonemeStream(start)
        self.forget_before(start)

    def forget_before(self, frame: int) -> None:
        """Begin a new utterance there."""
        self.speech_end: int | None = None
        self._earliest, self._last_phoneme = frame, frame
        self._clear = deque[int](maxlen=_WHISPER_TICKS)

    def advance(self, timeline: Timeline, frames: int = 1) -> None:
        """Several frames at once cost the network little more than one."""
        undecided = self.position + 1 - _PHONEME_FRAMES - _ONSET_FRAMES
        self.position += frames
        self._heard = self._phonemes.hear(timeline, self.position)
        self._clear.extend(self._frames_over(_CLEAR_PROBABILITY, self._heard, timeline))
        least = _LIKELY_PROBABILITY if self.speech_end is None else _FAINT_PROBABILITY
        if phonemes := self._frames_over(least, self._heard, timeline):
            self._last_phoneme = phonemes[-1]
            self.speech_end = max(self.speech_end or 0, phonemes[-1] + 1)
        while self.speech_end and self.speech_end >= undecided and self._goes_on(timeline, self.speech_end):
            self.speech_end += 1

    def may_have_resumed(self, timeline: Timeline) -> bool:
        """In the newest frames, on which the network has not yet decided."""
        if not timeline.active(self.position - _ONSET_FRAMES, self.position).any():
            return False
        return bool(self._frames_over(_FAINT_PROBABILITY, self._phonemes.peek(), timeline))

    def find_onset(self, timeline: Timeline) -> int | None:
        """The frame where speech began, if the newest frame makes that sure enough to act on."""
        now = self.position
        if len(self._clear) == _WHISPER_TICKS and now - self._clear[0] <= _WHISPER_FRAMES + _ONSET_FRAMES:
            frames = list(self._clear)
        elif timeline.active(now - 1, now).any() and is_voiced(timeline.samples(now - 1, now)):
            guesses = (self._heard, self._phonemes.peek())
            frames = [f for heard in guesses for f in self._frames_over(_LIKELY_PROBABILITY, heard, timeline)]
        else:
            return None
        if not frames:
            return None
        self.speech_end = max(self.speech_end or 0, frames[-1] + 1)
        since = max(frames[0] - _ONSET_FRAMES, self._earliest, timeline.start)
        return since + int(timeline.active(since, now).argmax())

    def _frames_over(self, probability: float, heard: Heard | None, timeline: Timeline) -> list[int]:
        if heard is None:
            return []
        ticks = heard.first_tick + np.flatnonzero(
            heard.log_probs[:, 0] < np.log(1 - probability)
        )  # the blank
        return [
            frame
            for frame in (ticks // TICKS_PER_FRAME).tolist()
            if frame >= self._earliest and timeline.active(frame - 1, min(frame + 2, self.position)).any()
        ]

    def _goes_on(self, timeline: Timeline, frame: int) -> bool:
        since = frame - self._last_phoneme
        if frame >= self.position or since > _LONGEST_VOWEL_FRAMES:
            return False
        if not timeline.active(frame, frame + 1).any():
            return False
        return since < _PHONEME_FRAMES or is_voiced(timeline.samples(frame, frame + 1))


def is_voiced(frame: Floats) -> bool:
    """Whether it has the pitch of a voice. The autocorrelation is of magnitudes, which evens out rumble."""
    if len(frame) < (size := len(_PITCH_WINDOW)):
        return False
    spectra = np.abs(np.fft.rfft(np.stack([frame[:size], frame[-size:]]) * _PITCH_WINDOW, _PITCH_FFT_SIZE))
    low, high = (hertz * _PITCH_FFT_SIZE // SAMPLE_RATE for hertz in _HARMONICS_HZ)
    spectra[:, :low] = spectra[:, high:] = 0
    correlation = np.fft.irfft(spectra)
    peaks = correlation[:, SAMPLE_RATE // _PITCH_HZ[1] : SAMPLE_RATE // _PITCH_HZ[0]].max(axis=1)
    return bool((peaks > _VOICED_CORRELATION * correlation[:, 0]).any())
