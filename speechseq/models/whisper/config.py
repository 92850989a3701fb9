"""The sizes that decide the shape of Whisper's graphs."""

from dataclasses import dataclass
from typing import Any, Self

from speechseq.store.checkpoint import require_settings

# The encoder has steps of 20 ms, and was trained on 30 s of them.
WHISPER_STEPS = 1500
WHISPER_TOKENS = 448


@dataclass(frozen=True)
class WhisperConfig:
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
        require_settings(config, fixed)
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
