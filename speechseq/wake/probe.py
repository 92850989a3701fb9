"""Phonemes, read from inside the recogniser.

Its tokens say "a fina" or "i like sir" for a name, and give the right spelling little chance.
Its lower layers still hold the sounds, and which of two talkers is the louder.
"""

from functools import cache

from speechseq.arrays import Floats
from speechseq.models.protocol import AnyModel
from speechseq.runtime.small_runner import SmallRunner
from speechseq.wake import DATA

LAYERS = (3, 6, 9, 18)
WEIGHTS_KEY = "speechseq.weights_sha256"


@cache
def _network() -> SmallRunner:
    return SmallRunner(DATA / "probe.onnx")


def fits(model: AnyModel) -> bool:
    """It reads only the weights that it was trained on: fine-tuning moves what those layers hold."""
    return _network().metadata[WEIGHTS_KEY] == model.engines[0].weights_sha256()


def phonemes_in(values: Floats) -> Floats:
    """The attention values of `LAYERS` by frame, to log-probabilities by tick."""
    [log_probs], _ = _network().run(values, [])
    return log_probs
