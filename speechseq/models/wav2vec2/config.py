"""The sizes that decide the shape of wav2vec 2.0's graph."""

from dataclasses import dataclass
from typing import Any, Self

from speechseq.store.checkpoint import require_settings

# The convolutions see 400 samples at a time, every 320.
KERNELS, STRIDES = (10, 3, 3, 3, 3, 2, 2), (5, 2, 2, 2, 2, 2, 2)
WINDOW_SAMPLES, STEP_SAMPLES = 400, 320


@dataclass(frozen=True)
class Wav2Vec2Config:
    """Of the "base" design, with group norm in front and layer norm after each sublayer."""

    channels: int
    width: int
    feed_forward_width: int
    heads: int
    layers: int
    position_kernel: int
    position_groups: int
    tokens: int

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        fixed = {
            "architectures": ["Wav2Vec2ForCTC"],
            "conv_kernel": list(KERNELS),
            "conv_stride": list(STRIDES),
            "conv_dim": config["conv_dim"][:1] * len(KERNELS),
            "feat_extract_norm": "group",
            "feat_extract_activation": "gelu",
            "hidden_act": "gelu",
            "layer_norm_eps": 1e-5,
            "do_stable_layer_norm": False,
            "add_adapter": False,
        }
        require_settings(config, fixed)
        return cls(
            channels=config["conv_dim"][0],
            width=config["hidden_size"],
            feed_forward_width=config["intermediate_size"],
            heads=config["num_attention_heads"],
            layers=config["num_hidden_layers"],
            position_kernel=config["num_conv_pos_embeddings"],
            position_groups=config["num_conv_pos_embedding_groups"],
            tokens=config["vocab_size"],
        )
