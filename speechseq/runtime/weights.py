"""A checkpoint of any kind, as the parameters of our networks."""

from speechseq.networks.architecture import WhisperSizes
from speechseq.runtime.checkpoint import Checkpoint, Weights
from speechseq.runtime.parakeet_weights import parakeet_weights
from speechseq.runtime.whisper_weights import whisper_weights


def weights_of(checkpoint: Checkpoint, for_float16: bool = False) -> dict[str, Weights]:
    """By graph."""
    if isinstance(sizes := checkpoint.sizes, WhisperSizes):
        return whisper_weights(checkpoint, sizes)
    return parakeet_weights(checkpoint, sizes, for_float16)
