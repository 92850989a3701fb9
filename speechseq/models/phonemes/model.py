"""Our small streaming network for English phonemes: the wake word's first stage, and a witness of speech."""

from functools import cache
from pathlib import Path

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.spectrogram import mel_power
from speechseq.audio.units import SAMPLE_RATE
from speechseq.models.phonemes.features import Leveller, pooled
from speechseq.runtime.small_runner import SmallRunner

PHONEMES_FILE = Path(__file__).with_name("phonemes.onnx")


@cache
def phoneme_network() -> SmallRunner:
    return SmallRunner(PHONEMES_FILE)


def count_clear_phonemes(samples: Floats) -> int:
    """Speech in any language has several a second. Having learnt from noise too, it hears none in that."""
    return count_clear(score_best_phonemes(samples))


def count_clear(probabilities: Floats) -> int:
    return int(np.count_nonzero(probabilities > 0.5))


def score_best_phonemes(samples: Floats) -> Floats:
    """The probability of each tick's likeliest phoneme."""
    network = phoneme_network()
    power = mel_power(np.pad(samples, (SAMPLE_RATE // 5, SAMPLE_RATE // 2)), bands=80)
    (log_probs, _), _ = network.run(Leveller().feed(pooled(power)), network.initial_state())
    best: Floats = np.exp(log_probs[:, 1:].max(axis=1))  # the first is the blank
    return best
