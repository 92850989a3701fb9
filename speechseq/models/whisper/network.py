"""Whisper's encoder and decoder, in the form that runs fastest.

The scale of the queries is folded into their weights. The encoder ends with every decoder layer's
keys and values, which all rows of a beam then share.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from speechseq.models.whisper.config import WHISPER_STEPS, WHISPER_TOKENS, WhisperConfig
from speechseq.runtime.layers import MASKED, FeedForward, Projection, attend
from speechseq.runtime.signature import Input, Signature


class WhisperAttention(nn.Module):
    """The weights around attention: `into` gives the queries, and with three parts keys and values too."""

    def __init__(self, config: WhisperConfig, parts: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(config.width)
        self.into = Projection(config.width, parts * config.width)
        self.out = Projection(config.width, config.width)


class EncoderBlock(nn.Module):
    def __init__(self, config: WhisperConfig) -> None:
        super().__init__()
        self.config = config
        self.attention = WhisperAttention(config, parts=3)
        self.feed_forward = FeedForward(config.width, config.feed_forward_width, functional.gelu)

    def forward(self, rows: Tensor) -> Tensor:
        queries, keys, values = self.attention.into(self.attention.norm(rows))[None].chunk(3, dim=2)
        rows = rows + self.attention.out(attend(queries, keys, values, self.config.heads)[0])
        result: Tensor = rows + self.feed_forward(rows)
        return result


class WhisperEncoder(nn.Module):
    def __init__(self, config: WhisperConfig) -> None:
        super().__init__()
        self.config = config
        self.first = nn.Conv1d(config.mel_bands, config.width, 3, padding=1)
        self.second = nn.Conv1d(config.width, config.width, 3, stride=2, padding=1)
        self.positions = nn.Parameter(torch.zeros(WHISPER_STEPS, config.width))
        self.blocks = nn.ModuleList(EncoderBlock(config) for _ in range(config.layers))
        self.norm = nn.LayerNorm(config.width)
        self.memories = nn.ModuleList(
            Projection(config.width, 2 * config.width) for _ in range(config.decoder_layers)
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
                projection(rows).view(-1, 2 * self.config.heads, self.config.head_width).chunk(2, dim=1)
            )
            memory += [keys.permute(1, 2, 0), values.transpose(0, 1)]
        return memory


class DecoderBlock(nn.Module):
    def __init__(self, config: WhisperConfig) -> None:
        super().__init__()
        self.config = config
        self.attention = WhisperAttention(config, parts=3)
        self.listening = WhisperAttention(config, parts=1)
        self.feed_forward = FeedForward(config.width, config.feed_forward_width, functional.gelu)

    def forward(
        self, rows: Tensor, past: list[Tensor], memory: list[Tensor], mask: Tensor
    ) -> tuple[Tensor, list[Tensor], Tensor]:
        heads, head_width, width = self.config.heads, self.config.head_width, self.config.width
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
    def __init__(self, config: WhisperConfig) -> None:
        super().__init__()
        self.embedding = nn.Embedding(config.tokens, config.width)
        self.positions = nn.Parameter(torch.zeros(WHISPER_TOKENS, config.width))
        self.blocks = nn.ModuleList(DecoderBlock(config) for _ in range(config.decoder_layers))
        self.norm = nn.LayerNorm(config.width)
        self.vocabulary = Projection(config.width, config.tokens)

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


def signature(config: WhisperConfig, graph: str) -> Signature:
    if graph == "model":
        features = Input("features", torch.zeros(54, config.mel_bands), (0,))
        return Signature(WhisperEncoder(config), [features], config.names("memory"))
    heads, width = config.heads, config.head_width
    inputs: list[Input | list[Input]] = [
        Input("tokens", torch.zeros(5, 7, dtype=torch.long), (0, 1)),
        Input("parents", torch.zeros(5, dtype=torch.long), (0,)),
        Input("wanted", torch.arange(9), (0,)),
        [Input(name, torch.zeros(11, heads, 13, width), (0, 2)) for name in config.names("past")],
        [
            Input(name, torch.zeros(heads, width, 17), (2,))
            if "keys" in name
            else Input(name, torch.zeros(heads, 17, width), (1,))
            for name in config.names("memory")
        ],
    ]
    attention = [f"attention.{layer}" for layer in range(config.decoder_layers)]
    return Signature(WhisperDecoder(config), inputs, ["log_probs", *config.names("next"), *attention])
