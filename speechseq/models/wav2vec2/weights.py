"""A wav2vec 2.0 checkpoint as the parameters of our network."""

import numpy as np

from speechseq.models.wav2vec2.config import KERNELS, Wav2Vec2Config
from speechseq.store.checkpoint import Checkpoint, Weights

_FRONT = "wav2vec2.feature_extractor.conv_layers"
_POSITION = "wav2vec2.encoder.pos_conv_embed.conv"
# Torch has renamed the two halves of weight norm.
_WEIGHT_NORM = (
    ("weight_g", "weight_v"),
    ("parametrizations.weight.original0", "parametrizations.weight.original1"),
)


def wav2vec2_weights(checkpoint: Checkpoint, config: Wav2Vec2Config, for_float16: bool) -> dict[str, Weights]:
    return {"model": _weights(checkpoint, config)}


def _weights(checkpoint: Checkpoint, config: Wav2Vec2Config) -> Weights:
    for layer in range(len(KERNELS)):
        yield from checkpoint.copy(f"convolutions.{layer}", f"{_FRONT}.{layer}.conv")
    yield from checkpoint.copy("first_norm", f"{_FRONT}.0.layer_norm")
    yield from checkpoint.copy("feature_norm", "wav2vec2.feature_projection.layer_norm")
    yield from checkpoint.projection("projection", "wav2vec2.feature_projection.projection")
    names = _WEIGHT_NORM[0 if checkpoint.has(f"{_POSITION}.weight_g") else 1]
    gain, direction = (checkpoint.tensor(f"{_POSITION}.{name}") for name in names)
    yield "position.weight", gain * direction / np.sqrt((direction**2).sum(axis=(0, 1)))
    yield "position.bias", checkpoint.tensor(f"{_POSITION}.bias")
    yield from checkpoint.copy("norm", "wav2vec2.encoder.layer_norm")
    for layer in range(config.layers):
        ours, theirs = f"blocks.{layer}", f"wav2vec2.encoder.layers.{layer}"
        parts, scale = (
            (f"{theirs}.attention.{part}_proj" for part in "qkv"),
            (config.width // config.heads) ** -0.5,
        )
        yield from checkpoint.projection(f"{ours}.query_key_value", *parts, scale=scale)
        yield from checkpoint.projection(f"{ours}.out", f"{theirs}.attention.out_proj")
        yield from checkpoint.copy(f"{ours}.attention_norm", f"{theirs}.layer_norm")
        yield from checkpoint.projection(f"{ours}.up", f"{theirs}.feed_forward.intermediate_dense")
        yield from checkpoint.projection(f"{ours}.down", f"{theirs}.feed_forward.output_dense")
        yield from checkpoint.copy(f"{ours}.norm", f"{theirs}.final_layer_norm")
    yield from checkpoint.projection("head", "lm_head")
