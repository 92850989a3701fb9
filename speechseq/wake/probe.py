"""Phonemes, read from inside the recogniser.

Its tokens say "a fina" or "i like sir" for a name, and give the right spelling little chance.
Its upper layers still know how close the sounds were.
"""

from functools import cache

from speechseq.arrays import Floats
from speechseq.models.parakeet.config import FastConformerConfig
from speechseq.runtime.small_runner import SmallRunner
from speechseq.wake.dictionary import DATA

LAYERS = (18, 22)
SIZES_KEY = "speechseq.sizes"


@cache
def _network() -> SmallRunner:
    return SmallRunner(DATA / "probe.onnx")


def fits(sizes: FastConformerConfig) -> bool:
    """It was trained on the default model, and is taken to fit any that is built the same."""
    return _network().metadata[SIZES_KEY] == repr(sizes).replace("FastConformerConfig", "Architecture")


def phonemes_in(values: Floats) -> Floats:
    """The attention values of `LAYERS` by frame, to log-probabilities by tick."""
    [log_probs], _ = _network().run(values, [])
    return log_probs
