"""The sizes of a FastConformer recogniser."""

from dataclasses import dataclass
from typing import Any, Self

from speechseq.errors import ModelError

# Mel frames to one encoder frame.
SUBSAMPLING = 8
# Relative positions are projected beforehand, so a call has a limit: 32 s, cached frames included.
MAX_FRAMES = 400

_FIXED_SETTINGS = {
    "hidden_act": "silu",
    "subsampler_hidden_act": "relu",
    "subsampling_factor": SUBSAMPLING,
    "subsampling_conv_kernel_size": 3,
    "subsampling_conv_stride": 2,
}


@dataclass(frozen=True)
class Architecture:
    """Everything that decides the shape of the graph."""

    mel_bands: int
    subsampler_channels: int
    width: int
    feed_forward_width: int
    heads: int
    kernel: int
    layers: int
    tokens: int

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """Read the `config.json` of a Hugging Face checkpoint."""
        if (kind := config.get("model_type")) != "parakeet_ctc":
            raise ModelError(f"its type is {kind!r}; use a Parakeet CTC model, as nvidia/parakeet-ctc-0.6b")
        encoder = config["encoder_config"]
        supported = _FIXED_SETTINGS | {"num_key_value_heads": encoder["num_attention_heads"]}
        for name, value in supported.items():
            if encoder.get(name, value) != value:
                raise ModelError(f"its {name} is {encoder[name]!r}, and only {value!r} is supported")
        return cls(
            mel_bands=encoder["num_mel_bins"],
            subsampler_channels=encoder["subsampling_conv_channels"],
            width=encoder["hidden_size"],
            feed_forward_width=encoder["intermediate_size"],
            heads=encoder["num_attention_heads"],
            kernel=encoder["conv_kernel_size"],
            layers=encoder["num_hidden_layers"],
            tokens=config["vocab_size"],
        )

    @property
    def head_width(self) -> int:
        return self.width // self.heads

    def state_shapes(self, batch: int, cached_frames: int = 0) -> dict[str, tuple[int, ...]]:
        """The tensors that a stream carries from step to step, in the graph's order. Zeros start one."""
        shapes: dict[str, tuple[int, ...]] = {}
        for layer in range(self.layers):
            shapes[f"keys.{layer}"] = (batch, self.heads, cached_frames, self.head_width)
            shapes[f"values.{layer}"] = (batch, self.heads, cached_frames, self.head_width)
            shapes[f"convolution.{layer}"] = (batch, self.kernel // 2, self.width)
        return shapes
