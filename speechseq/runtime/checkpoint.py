"""A Hugging Face checkpoint, read as the weights of our network without torch."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from speechseq.arrays import Floats
from speechseq.errors import ModelError, cause_of
from speechseq.networks.architecture import MAX_FRAMES, Architecture

FILES = ("config.json", "tokenizer.json", "model.safetensors")
_BATCH_NORM_EPSILON = 1e-5

Weights = Iterator[tuple[str, Floats]]


def read_config(path: Path) -> tuple[Architecture, int, bool]:
    """The sizes, the blank token, and whether the encoder scales its input."""
    try:
        config = json.loads(path.read_bytes())
        sizes = Architecture.from_config(config)
        return sizes, config["pad_token_id"], config["encoder_config"].get("scale_input", True)
    except KeyError as error:
        raise ModelError(f"its {path.name} has no {error}") from error
    except (OSError, ValueError, AttributeError, TypeError) as error:
        raise ModelError(f"its {path.name} cannot be read: {cause_of(error)}") from error


class Checkpoint:
    """A folder that holds `FILES`."""

    def __init__(self, folder: Path) -> None:
        if missing := [name for name in FILES if not (folder / name).is_file()]:
            raise ModelError(f"the folder has no {' and no '.join(missing)}")
        self.config_file, self.tokenizer_file, self.weights_file = (folder / name for name in FILES)
        self.sizes, self.blank, self._scales_input = read_config(self.config_file)

    def weights(self) -> Weights:
        """Each parameter of `FastConformerCtc` by name, one at a time so that memory stays small."""
        yield from self._subsampler()
        sinusoids = _sinusoids(self.sizes.width)
        for layer in range(self.sizes.layers):
            for name, weight in self._block(f"encoder.layers.{layer}", sinusoids):
                yield f"blocks.{layer}.{name}", weight
        yield from self._projection("head", "ctc_head")

    def _subsampler(self) -> Weights:
        theirs = "encoder.subsampling"
        layers = {"first": 0, "depthwise.0": 2, "pointwise.0": 3, "depthwise.1": 5, "pointwise.1": 6}
        for name, index in layers.items():
            yield from self._copy(f"subsampler.{name}", f"{theirs}.layers.{index}")
        scale = self.sizes.width**0.5 if self._scales_input else 1.0
        weight, bias = self._layer(f"{theirs}.linear")
        # Their inputs run channel by channel, ours band by band.
        by_band = weight.reshape(self.sizes.width, self.sizes.subsampler_channels, -1).transpose(2, 1, 0)
        yield "subsampler.out.weight", by_band.reshape(-1, self.sizes.width) * scale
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
        scale = self.sizes.head_width**-0.5
        (query, query_bias), (key, key_bias), (value, value_bias) = (
            self._layer(f"{theirs}.{part}_proj") for part in "qkv"
        )
        content_bias, position_bias = self._tensor(f"{theirs}.bias_u"), self._tensor(f"{theirs}.bias_v")
        query_bias = (query_bias + content_bias.ravel()) * scale
        yield "attention.query_key_value.weight", np.concatenate([query * scale, key, value]).T
        yield "attention.query_key_value.bias", np.concatenate([query_bias, key_bias, value_bias])
        yield "attention.position_bias", (position_bias - content_bias)[:, None] * scale
        positions = sinusoids @ self._tensor(f"{theirs}.relative_k_proj.weight").T
        yield "attention.positions", positions.reshape(len(positions), self.sizes.heads, -1).swapaxes(0, 1)
        yield from self._projection("attention.out", f"{theirs}.o_proj")

    def _convolution(self, theirs: str) -> Weights:
        yield from self._projection("convolution.up", f"{theirs}.pointwise_conv1")
        weight, bias = self._layer(f"{theirs}.depthwise_conv")
        gain, shift = self._layer(f"{theirs}.norm")
        gain = gain / np.sqrt(self._tensor(f"{theirs}.norm.running_var") + _BATCH_NORM_EPSILON)
        yield "convolution.depthwise.weight", (weight * gain[:, None, None])[:, None]
        yield (
            "convolution.depthwise.bias",
            (bias - self._tensor(f"{theirs}.norm.running_mean")) * gain + shift,
        )
        yield from self._projection("convolution.down", f"{theirs}.pointwise_conv2")

    def _copy(self, ours: str, theirs: str) -> Weights:
        yield from zip((f"{ours}.weight", f"{ours}.bias"), self._layer(theirs), strict=True)

    def _projection(self, ours: str, theirs: str, scale: float = 1.0) -> Weights:
        weight, bias = self._layer(theirs)
        yield f"{ours}.weight", weight.reshape(len(weight), -1).T * scale
        yield f"{ours}.bias", bias * scale

    def _layer(self, name: str) -> tuple[Floats, Floats]:
        """Weight and bias. A model without biases gets zeros, and so runs on the same graph."""
        weight = self._tensor(f"{name}.weight")
        return weight, self._tensor(f"{name}.bias", default=np.zeros(len(weight), np.float32))

    def _tensor(self, name: str, default: Floats | None = None) -> Floats:
        import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)

        try:
            # Opened anew each time: pages of a mapped file count as our memory until it is closed.
            with safe_open(self.weights_file, "numpy") as file:
                if default is not None and name not in file.keys():  # noqa: SIM118
                    return default
                return np.asarray(file.get_tensor(name), np.float32)
        except SafetensorError as error:
            raise ModelError(f"{self.weights_file} is damaged: {cause_of(error)}") from error


def _sinusoids(width: int) -> Floats:
    distances = np.arange(MAX_FRAMES, -MAX_FRAMES, -1)
    angles = np.outer(distances, 10_000.0 ** (-np.arange(0, width, 2) / width))
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(len(angles), width).astype(np.float32)
