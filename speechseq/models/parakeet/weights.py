"""A Parakeet checkpoint as the parameters of our networks."""

import numpy as np

from speechseq.arrays import Floats
from speechseq.models.parakeet.config import MAX_FRAMES, FastConformerConfig, TransducerConfig
from speechseq.store.checkpoint import Checkpoint, Weights

BATCH_NORM_EPSILON = 1e-5
# The layers whose outputs are added up in the first block.
_FIRST_SUM = (
    "subsampler.out.",
    *(f"blocks.0.{name}." for name in ("before.down", "attention.out", "convolution.down", "after.down")),
)


def ctc_weights(
    checkpoint: Checkpoint, config: FastConformerConfig, for_float16: bool = False
) -> dict[str, Weights]:
    return {"model": _encoder(checkpoint, config, "ctc_head", for_float16)}


def transducer_weights(
    checkpoint: Checkpoint, config: TransducerConfig, for_float16: bool = False
) -> dict[str, Weights]:
    return {
        "model": _encoder(checkpoint, config, "encoder_projector", for_float16),
        "predictor": _predictor(checkpoint, config),
        "joint": checkpoint.projection("out", "joint.head"),
    }


def scales_input(checkpoint: Checkpoint) -> bool:
    return bool(checkpoint.config["encoder_config"].get("scale_input", True))


def _encoder(checkpoint: Checkpoint, config: FastConformerConfig, head: str, for_float16: bool) -> Weights:
    weights = _EncoderWeights(checkpoint, config).weights(head)
    is_too_large = for_float16 and scales_input(checkpoint)
    return _with_first_sum_scaled(weights, config.width**-0.5) if is_too_large else weights


def _with_first_sum_scaled(weights: Weights, scale: float) -> Weights:
    """That sum reaches twice float16's limit. Only layer norms read it, and they ignore its scale."""
    for name, weight in weights:
        yield name, weight * scale if name.startswith(_FIRST_SUM) else weight


def _predictor(checkpoint: Checkpoint, config: TransducerConfig) -> Weights:
    yield "embedding.weight", checkpoint.tensor("decoder.embedding.weight")
    for layer in range(config.decoder_layers):
        weights, biases = (
            [checkpoint.tensor(f"decoder.lstm.{kind}_{source}_l{layer}") for source in ("ih", "hh")]
            for kind in ("weight", "bias")
        )
        yield f"gates.{layer}.weight", np.concatenate(weights, axis=1).T
        yield f"gates.{layer}.bias", biases[0] + biases[1]
    yield from checkpoint.projection("out", "decoder.decoder_projector")


class _EncoderWeights:
    def __init__(self, checkpoint: Checkpoint, config: FastConformerConfig) -> None:
        self.config, self._scales_input = config, scales_input(checkpoint)
        self._copy, self._projection = checkpoint.copy, checkpoint.projection
        self._layer, self._tensor = checkpoint.layer, checkpoint.tensor

    def weights(self, head: str) -> Weights:
        yield from self._subsampler()
        sinusoids = _sinusoids(self.config.width)
        for layer in range(self.config.layers):
            for name, weight in self._block(f"encoder.layers.{layer}", sinusoids):
                yield f"blocks.{layer}.{name}", weight
        yield from self._projection("head", head)

    def _subsampler(self) -> Weights:
        theirs = "encoder.subsampling"
        layers = {"first": 0, "depthwise.0": 2, "pointwise.0": 3, "depthwise.1": 5, "pointwise.1": 6}
        for name, index in layers.items():
            yield from self._copy(f"subsampler.{name}", f"{theirs}.layers.{index}")
        scale = self.config.width**0.5 if self._scales_input else 1.0
        weight, bias = self._layer(f"{theirs}.linear")
        # Their inputs run channel by channel, ours band by band.
        by_band = weight.reshape(self.config.width, self.config.subsampler_channels, -1).transpose(2, 1, 0)
        yield "subsampler.out.weight", by_band.reshape(-1, self.config.width) * scale
        yield "subsampler.out.bias", bias * scale

    def _block(self, theirs: str, sinusoids: Floats) -> Weights:
        for ours, number in (("before", 1), ("after", 2)):
            yield from self._copy(f"{ours}.norm", f"{theirs}.norm_feed_forward{number}")
            yield from self._projection(f"{ours}.up", f"{theirs}.feed_forward{number}.linear1")
            yield from self._projection(f"{ours}.down", f"{theirs}.feed_forward{number}.linear2", scale=0.5)
        yield from self._copy("attention.norm", f"{theirs}.norm_self_att")
        yield from self._attention(f"{theirs}.self_attn", sinusoids)
        yield from self._copy("convolution.norm", f"{theirs}.norm_conv")
        yield from self._convolution(f"{theirs}.conv")
        yield from self._copy("norm", f"{theirs}.norm_out")

    def _attention(self, theirs: str, sinusoids: Floats) -> Weights:
        scale = self.config.head_width**-0.5
        (query, query_bias), (key, key_bias), (value, value_bias) = (
            self._layer(f"{theirs}.{part}_proj") for part in "qkv"
        )
        content_bias, position_bias = self._tensor(f"{theirs}.bias_u"), self._tensor(f"{theirs}.bias_v")
        query_bias = (query_bias + content_bias.ravel()) * scale
        yield "attention.query_key_value.weight", np.concatenate([query * scale, key, value]).T
        yield "attention.query_key_value.bias", np.concatenate([query_bias, key_bias, value_bias])
        yield "attention.position_bias", (position_bias - content_bias)[:, None] * scale
        positions = sinusoids @ self._tensor(f"{theirs}.relative_k_proj.weight").T
        yield "attention.positions", positions.reshape(len(positions), self.config.heads, -1).swapaxes(0, 1)
        yield from self._projection("attention.out", f"{theirs}.o_proj")

    def _convolution(self, theirs: str) -> Weights:
        yield from self._projection("convolution.up", f"{theirs}.pointwise_conv1")
        weight, bias = self._layer(f"{theirs}.depthwise_conv")
        gain, shift = self._layer(f"{theirs}.norm")
        gain = gain / np.sqrt(self._tensor(f"{theirs}.norm.running_var") + BATCH_NORM_EPSILON)
        yield "convolution.depthwise.weight", (weight * gain[:, None, None])[:, None]
        yield (
            "convolution.depthwise.bias",
            (bias - self._tensor(f"{theirs}.norm.running_mean")) * gain + shift,
        )
        yield from self._projection("convolution.down", f"{theirs}.pointwise_conv2")


def _sinusoids(width: int) -> Floats:
    distances = np.arange(MAX_FRAMES, -MAX_FRAMES, -1)
    angles = np.outer(distances, 10_000.0 ** (-np.arange(0, width, 2) / width))
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(len(angles), width).astype(np.float32)
