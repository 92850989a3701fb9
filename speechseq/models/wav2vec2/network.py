"""wav2vec 2.0 as a torch network. Weight norm and the scale of the queries are folded into the weights."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from speechseq.models.wav2vec2.config import KERNELS, STRIDES, Wav2Vec2Config
from speechseq.runtime.layers import Projection, attend
from speechseq.runtime.signature import Input, Signature


class PostNormBlock(nn.Module):
    def __init__(self, config: Wav2Vec2Config) -> None:
        super().__init__()
        self.heads = config.heads
        self.query_key_value = Projection(config.width, 3 * config.width)
        self.out = Projection(config.width, config.width)
        self.attention_norm = nn.LayerNorm(config.width)
        self.up = Projection(config.width, config.feed_forward_width)
        self.down = Projection(config.feed_forward_width, config.width)
        self.norm = nn.LayerNorm(config.width)

    def forward(self, rows: Tensor) -> Tensor:
        queries, keys, values = self.query_key_value(rows)[None].chunk(3, dim=2)
        rows = self.attention_norm(rows + self.out(attend(queries, keys, values, self.heads)[0]))
        result: Tensor = self.norm(rows + self.down(functional.gelu(self.up(rows))))
        return result


class Wav2Vec2Network(nn.Module):
    def __init__(self, config: Wav2Vec2Config) -> None:
        super().__init__()
        channels, width, kernel = config.channels, config.width, config.position_kernel
        self.convolutions = nn.ModuleList(
            nn.Conv1d(channels if layer else 1, channels, size, stride)
            for layer, (size, stride) in enumerate(zip(KERNELS, STRIDES, strict=True))
        )
        self.first_norm = nn.InstanceNorm1d(channels, affine=True)  # group norm with a group for each channel
        self.feature_norm = nn.LayerNorm(channels)
        self.projection = Projection(channels, width)
        self.position = nn.Conv1d(width, width, kernel, groups=config.position_groups)
        self.padding = (kernel // 2, (kernel - 1) // 2)
        self.norm = nn.LayerNorm(width)
        self.blocks = nn.ModuleList(PostNormBlock(config) for _ in range(config.layers))
        self.head = Projection(width, config.tokens)

    def forward(self, samples: Tensor) -> Tensor:
        """[samples] to log-probabilities [steps, tokens]."""
        signal = samples[None, None]
        for layer, convolution in enumerate(self.convolutions):
            signal = convolution(signal)
            signal = functional.gelu(signal if layer else self.first_norm(signal))
        rows = self.projection(self.feature_norm(signal[0].T))
        places = self.position(functional.pad(rows.T[None], self.padding))
        rows = self.norm(rows + functional.gelu(places)[0].T)
        for block in self.blocks:
            rows = block(rows)
        log_probs: Tensor = self.head(rows).float().log_softmax(-1)
        return log_probs


def signature(config: Wav2Vec2Config, graph: str) -> Signature:
    return Signature(Wav2Vec2Network(config), [Input("samples", torch.zeros(16_000), (0,))], ["log_probs"])
