"""Voice activity detection (VAD): the probability that a frame holds speech. `export/vad.py` trains it."""

from functools import cache
from pathlib import Path

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.spectrogram import mel_power
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import HOPS_PER_FRAME, SAMPLE_RATE
from speechseq.defaults import DEFAULT_THRESHOLD
from speechseq.models.phonemes.features import Leveller, pooled
from speechseq.models.phonemes.model import phoneme_network
from speechseq.models.phonemes.streaming import PhonemeStream
from speechseq.runtime.small_runner import SmallRunner

VAD_FILE = Path(__file__).with_name("vad.onnx")


class Vad:
    """Follows a timeline from frame `start`. It needs no look ahead, and rests while nothing is active."""

    def __init__(self, start: int = 0) -> None:
        self.position = start
        self._phonemes = PhonemeStream(start)
        self._state, self._heard_to = _network().initial_state(), start

    def advance(self, timeline: Timeline, frames: int) -> Floats:
        """Several frames at once cost little more than one."""
        self.position += frames
        if (heard := self._phonemes.hear(timeline, self.position)) is None:
            return np.zeros(frames, np.float32)
        inputs = gather_inputs(self._phonemes.features, heard.embeddings)
        if self.position - len(inputs) > self._heard_to:  # the phoneme network has begun anew
            self._state = _network().initial_state()
        [probabilities], self._state = _network().run(inputs, self._state)
        self._heard_to = self.position
        return np.pad(probabilities[-frames:], (max(frames - len(probabilities), 0), 0))


def count_speech_frames(samples: Floats, threshold: float = DEFAULT_THRESHOLD) -> int:
    """Of a whole clip, with a short silence on each side."""
    power = mel_power(np.pad(samples, (SAMPLE_RATE // 5, SAMPLE_RATE // 2)), bands=80)
    features = Leveller().feed(pooled(power[: len(power) // HOPS_PER_FRAME * HOPS_PER_FRAME]))
    (_, embeddings), _ = phoneme_network().run(features, phoneme_network().initial_state())
    [probabilities], _ = _network().run(gather_inputs(features, embeddings), _network().initial_state())
    return int(np.count_nonzero(probabilities >= threshold))


def gather_inputs(features: Floats, embeddings: Floats) -> Floats:
    """For each frame: its own sound, and what the phoneme network makes of the sound 0.2 s before."""
    frames = len(features) // HOPS_PER_FRAME
    return np.hstack([features.reshape(frames, -1), embeddings.reshape(frames, -1)])


@cache
def _network() -> SmallRunner:
    return SmallRunner(VAD_FILE)
