"""A checkpoint of any kind, as the parameters of our networks."""

from speechseq.models.parakeet.config import WhisperConfig
from speechseq.models.parakeet.weights import parakeet_weights
from speechseq.models.whisper.weights import whisper_weights
from speechseq.store.checkpoint import Checkpoint, Weights


def weights_of(checkpoint: Checkpoint, for_float16: bool = False) -> dict[str, Weights]:
    """By graph."""
    if isinstance(sizes := checkpoint.sizes, WhisperConfig):
        return whisper_weights(checkpoint, sizes)
    return parakeet_weights(checkpoint, sizes, for_float16)
