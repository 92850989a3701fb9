"""The sizes of each kind of recogniser: everything that decides the shape of its graphs."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

from speechseq.errors import ModelError

# Mel frames to one encoder frame.
SUBSAMPLING = 8
# Relative positions are projected beforehand, so a call has a limit: 32 s, cached frames included.
MAX_FRAMES = 400
# Whisper's encoder has steps of 20 ms, and was trained on 30 s of them.
WHISPER_STEPS = 1500
WHISPER_TOKENS = 448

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

    kind: ClassVar = "fastconformer-ctc"
    graphs: ClassVar[tuple[str, ...]] = ("model",)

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
        _require(encoder, _FIXED_SETTINGS | {"num_key_value_heads": encoder["num_attention_heads"]})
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

    kind: ClassVar = "fastconformer-tdt"
    graphs: ClassVar = ("model", "predictor", "joint")

    decoder_width: int
    decoder_layers: int
    durations: int

    @classmethod
    def from_config(cls, config: dict[str, Any], **more: int) -> Self:
        count = len(config["durations"])
        _require(config, {"hidden_act": "relu", "durations": list(range(count))})
        decoder = {
            "decoder_width": config["decoder_hidden_size"],
            "decoder_layers": config["num_decoder_layers"],
        }
        return super().from_config(config, durations=count, **decoder)

    @property
    def outputs(self) -> int:
        return self.decoder_width


@dataclass(frozen=True)
class WhisperConfig:
    kind: ClassVar = "whisper"
    graphs: ClassVar = ("model", "decoder")

    mel_bands: int
    width: int
    feed_forward_width: int
    heads: int
    layers: int
    decoder_layers: int
    tokens: int

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        fixed = {
            "activation_function": "gelu",
            "scale_embedding": False,
            "max_source_positions": WHISPER_STEPS,
            "max_target_positions": WHISPER_TOKENS,
            "decoder_attention_heads": config["encoder_attention_heads"],
            "decoder_ffn_dim": config["encoder_ffn_dim"],
        }
        _require(config, fixed)
        return cls(
            mel_bands=config["num_mel_bins"],
            width=config["d_model"],
            feed_forward_width=config["encoder_ffn_dim"],
            heads=config["encoder_attention_heads"],
            layers=config["encoder_layers"],
            decoder_layers=config["decoder_layers"],
            tokens=config["vocab_size"],
        )

    @property
    def head_width(self) -> int:
        return self.width // self.heads

    def names(self, prefix: str) -> list[str]:
        """Of the keys and values of each decoder layer, as the graphs call them."""
        return [f"{prefix}_{part}.{n}" for n in range(self.decoder_layers) for part in ("keys", "values")]


Sizes = FastConformerConfig | WhisperConfig

_BY_MODEL_TYPE: dict[str, type[Sizes]] = {
    "parakeet_ctc": FastConformerConfig,
    "parakeet_tdt": TransducerConfig,
    "whisper": WhisperConfig,
}
KINDS = {sizes.kind: sizes for sizes in _BY_MODEL_TYPE.values()}


def sizes_of(config: dict[str, Any]) -> Sizes:
    """From the `config.json` of a Hugging Face checkpoint."""
    if (kind := config.get("model_type")) not in _BY_MODEL_TYPE:
        raise ModelError(
            f"its type is {kind!r}; use a Parakeet or Whisper model, as nvidia/parakeet-ctc-0.6b"
        )
    return _BY_MODEL_TYPE[kind].from_config(config)


def _require(config: dict[str, Any], supported: dict[str, Any]) -> None:
    for name, value in supported.items():
        if config.get(name, value) != value:
            raise ModelError(f"its {name} is {config[name]!r}, and only {value!r} is supported")
