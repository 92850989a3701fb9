"""Whisper's encoder and decoder, in the form that runs fastest.

The scale of the queries is folded into their weights. The encoder ends with every decoder layer's
keys and values, which all rows of a beam then share.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from speechseq.models.parakeet.config import WHISPER_STEPS, WHISPER_TOKENS, WhisperConfig
from speechseq.models.parakeet.fastconformer import MASKED, Projection


class WhisperFeedForward(nn.Module):
    def __init__(self, sizes: WhisperConfig) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(sizes.width)
        self.up = Projection(sizes.width, sizes.feed_forward_width)
        self.down = Projection(sizes.feed_forward_width, sizes.width)

    def forward(self, rows: Tensor) -> Tensor:
        change: Tensor = self.down(functional.gelu(self.up(self.norm(rows))))
        return change


class WhisperAttention(nn.Module):
    """The weights around attention: `into` gives the queries, and with three parts keys and values too."""

    def __init__(self, sizes: WhisperConfig, parts: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(sizes.width)
        self.into = Projection(sizes.width, parts * sizes.width)
        self.out = Projection(sizes.width, sizes.width)


class EncoderBlock(nn.Module):
    def __init__(self, sizes: WhisperConfig) -> None:
        super().__init__()
        self.sizes = sizes
        self.attention = WhisperAttention(sizes, parts=3)
        self.feed_forward = WhisperFeedForward(sizes)

    def forward(self, rows: Tensor) -> Tensor:
        queries, keys, values = self.attention.into(self.attention.norm(rows))[None].chunk(3, dim=2)
        rows = rows + self.attention.out(_attend(queries, keys, values, self.sizes.heads)[0])
        result: Tensor = rows + self.feed_forward(rows)
        return result


class WhisperEncoder(nn.Module):
    def __init__(self, sizes: WhisperConfig) -> None:
        super().__init__()
        self.sizes = sizes
        self.first = nn.Conv1d(sizes.mel_bands, sizes.width, 3, padding=1)
        self.second = nn.Conv1d(sizes.width, sizes.width, 3, stride=2, padding=1)
        self.positions = nn.Parameter(torch.zeros(WHISPER_STEPS, sizes.width))
        self.blocks = nn.ModuleList(EncoderBlock(sizes) for _ in range(sizes.layers))
        self.norm = nn.LayerNorm(sizes.width)
        self.memories = nn.ModuleList(
            Projection(sizes.width, 2 * sizes.width) for _ in range(sizes.decoder_layers)
        )

    def forward(self, features: Tensor) -> list[Tensor]:
        """[mel frames, bands], up to 30 s, to keys [heads, width, steps] and values [heads, steps, width]."""
        rows = functional.gelu(self.second(functional.gelu(self.first(features.T[None]))))[0].T
        rows = rows + self.positions.index_select(0, torch.arange(rows.shape[0], device=rows.device))
        for block in self.blocks:
            rows = block(rows)
        rows, memory = self.norm(rows), []
        for projection in self.memories:
            keys, values = (
                projection(rows).view(-1, 2 * self.sizes.heads, self.sizes.head_width).chunk(2, dim=1)
            )
            memory += [keys.permute(1, 2, 0), values.transpose(0, 1)]
        return memory


class DecoderBlock(nn.Module):
    def __init__(self, sizes: WhisperConfig) -> None:
        super().__init__()
        self.sizes = sizes
        self.attention = WhisperAttention(sizes, parts=3)
        self.listening = WhisperAttention(sizes, parts=1)
        self.feed_forward = WhisperFeedForward(sizes)

    def forward(
        self, rows: Tensor, past: list[Tensor], memory: list[Tensor], mask: Tensor
    ) -> tuple[Tensor, list[Tensor], Tensor]:
        heads, head_width, width = self.sizes.heads, self.sizes.head_width, self.sizes.width
        projected = self.attention.into(self.attention.norm(rows))
        queries, *new = (
            projected.view(-1, mask.shape[0], 3 * heads, head_width).transpose(1, 2).chunk(3, dim=1)
        )
        keys, values = (torch.cat(pair, dim=2) for pair in zip(past, new, strict=True))
        mixed = (queries @ keys.transpose(2, 3) + mask).softmax(-1) @ values
        rows = rows + self.attention.out(mixed.transpose(1, 2).reshape(-1, width))

        queries = self.listening.into(self.listening.norm(rows)).view(-1, heads, head_width).transpose(0, 1)
        weights = (queries @ memory[0]).softmax(-1)
        rows = rows + self.listening.out((weights @ memory[1]).transpose(0, 1).reshape(-1, width))
        return rows + self.feed_forward(rows), [keys, values], weights


class WhisperDecoder(nn.Module):
    def __init__(self, sizes: WhisperConfig) -> None:
        super().__init__()
        self.embedding = nn.Embedding(sizes.tokens, sizes.width)
        self.positions = nn.Parameter(torch.zeros(WHISPER_TOKENS, sizes.width))
        self.blocks = nn.ModuleList(DecoderBlock(sizes) for _ in range(sizes.decoder_layers))
        self.norm = nn.LayerNorm(sizes.width)
        self.vocabulary = Projection(sizes.width, sizes.tokens)

    def forward(
        self, tokens: Tensor, parents: Tensor, wanted: Tensor, past: list[Tensor], memory: list[Tensor]
    ) -> tuple[Tensor, list[Tensor], list[Tensor]]:
        """Log-probabilities [wanted, vocabulary], the next `past`, and each layer's attention to the audio.

        tokens: [beam, new tokens].
        parents: for each row of `tokens`, the row of `past` that it continues.
        wanted: after which of the flattened tokens to predict, since that is much of the work.
        past: keys and values [beam, heads, earlier tokens, width], by layer.
        memory: from the encoder.
        """
        earlier = past[0].shape[2]
        places = torch.arange(tokens.shape[1], device=tokens.device) + earlier
        rows = (self.embedding(tokens) + self.positions.index_select(0, places)).flatten(0, 1)
        is_later = torch.arange(earlier + tokens.shape[1], device=tokens.device) > places[:, None]
        mask, next_past, attention = is_later.to(rows.dtype) * MASKED, [], []
        for layer, block in enumerate(self.blocks):
            own = [part.index_select(0, parents) for part in past[2 * layer : 2 * layer + 2]]
            rows, kept, weights = block(rows, own, memory[2 * layer : 2 * layer + 2], mask)
            next_past += kept
            attention.append(weights)
        return self.vocabulary(self.norm(rows.index_select(0, wanted))).log_softmax(-1), next_past, attention


def _attend(queries: Tensor, keys: Tensor, values: Tensor, heads: int) -> Tensor:
    """Each is [1, steps, width], with the heads side by side."""
    if torch.onnx.is_in_onnx_export():
        # ONNX Runtime's own operator never holds a whole matrix of scores.
        return torch.onnx.ops.symbolic(
            "com.microsoft::MultiHeadAttention",
            (queries, keys, values),
            {"num_heads": heads, "scale": 1.0},
            dtype=queries.dtype,
            shape=queries.shape,
            version=1,
        )
    by_head = [part.reshape(1, part.shape[1], heads, -1).transpose(1, 2) for part in (queries, keys, values)]
    return (
        functional.scaled_dot_product_attention(by_head[0], by_head[1], by_head[2], scale=1.0)
        .transpose(1, 2)
        .flatten(2)
    )
