"""Our small streaming network for English phonemes, which the VAD and trained detectors read."""

from functools import cache
from pathlib import Path

from speechseq.runtime.small_runner import SmallRunner

PHONEMES_FILE = Path(__file__).with_name("phonemes.onnx")


@cache
def phoneme_network() -> SmallRunner:
    return SmallRunner(PHONEMES_FILE)
