"""The sizes that decide the shape of Parakeet's graphs."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

from speechseq.store.checkpoint import require_settings

# Mel frames to one encoder frame.
SUBSAMPLING = 8
# Relative positions are projected beforehand, so a call has a limit: 32 s, cached frames included.
MAX_FRAMES = 400
# Whose steps share one call to a GPU.
MOST_STREAMS = 32

_FIXED_SETTINGS = {
    "hidden_act": "silu",
    "subsampler_hidden_act": "relu",
    "subsampling_factor": SUBSAMPLING,
    "subsampling_conv_kernel_size": 3,
    "subsampling_conv_stride": 2,
}


@dataclass(frozen=True)
class FastConformerConfig:
    """A FastConformer with a CTC head."""

    has_ctc_head: ClassVar[bool] = True

    mel_bands: int
    subsampler_channels: int
    width: int
    feed_forward_width: int
    heads: int
    kernel: int
    layers: int
    tokens: int

    @classmethod
    def from_config(cls, config: dict[str, Any], **more: int) -> Self:
        encoder = config["encoder_config"]
        require_settings(encoder, _FIXED_SETTINGS | {"num_key_value_heads": encoder["num_attention_heads"]})
        return cls(
            mel_bands=encoder["num_mel_bins"],
            subsampler_channels=encoder["subsampling_conv_channels"],
            width=encoder["hidden_size"],
            feed_forward_width=encoder["intermediate_size"],
            heads=encoder["num_attention_heads"],
            kernel=encoder["conv_kernel_size"],
            layers=encoder["num_hidden_layers"],
            tokens=config["vocab_size"],
            **more,
        )

    @property
    def head_width(self) -> int:
        return self.width // self.heads

    @property
    def outputs(self) -> int:
        """For each frame."""
        return self.tokens

    def state_shapes(self, batch: int, cached_frames: int = 0) -> dict[str, tuple[int, ...]]:
        """The tensors that a stream carries from step to step, in the graph's order. Zeros start one."""
        shapes: dict[str, tuple[int, ...]] = {}
        for layer in range(self.layers):
            shapes[f"keys.{layer}"] = (batch, self.heads, cached_frames, self.head_width)
            shapes[f"values.{layer}"] = (batch, self.heads, cached_frames, self.head_width)
            shapes[f"convolution.{layer}"] = (batch, self.kernel // 2, self.width)
        return shapes


@dataclass(frozen=True)
class TransducerConfig(FastConformerConfig):
    """A FastConformer with a transducer that predicts a token and how many frames it lasts."""

    has_ctc_head: ClassVar = False

    decoder_width: int
    decoder_layers: int
    durations: int

    @classmethod
    def from_config(cls, config: dict[str, Any], **more: int) -> Self:
        count = len(config["durations"])
        require_settings(config, {"hidden_act": "relu", "durations": list(range(count))})
        decoder = {
            "decoder_width": config["decoder_hidden_size"],
            "decoder_layers": config["num_decoder_layers"],
        }
        return super().from_config(config, durations=count, **decoder)

    @property
    def outputs(self) -> int:
        return self.decoder_width
