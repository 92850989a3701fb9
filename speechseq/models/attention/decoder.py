"""A recurrent decoder that attends over the states of any encoder."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

Context = Literal["none", "additive", "dot", "general", "concat"]

PADDING = -1  # fills each row of targets after its end token
_POSITION_WIDTH = 32


@dataclass(frozen=True, kw_only=True)
class DecoderOptions:
    width: int = 256
    context: Context = "additive"
    conditional: bool = True
    position_bias: bool = False
    fertility: float = 0.0  # the most attention that a source position may ask for; with 0, each asks for 1
    dropout: float = 0.1


class Memory(NamedTuple):
    """What is computed once for each source."""

    values: Tensor  # [batch, source, width]
    keys: Tensor  # [batch, source, width]
    mask: Tensor  # [batch, source], true before the padding


class Decoded(NamedTuple):
    logits: Tensor  # [tokens, vocabulary], for the targets that are not padding
    weights: Tensor  # [batch, target, source], 0 in the padding
    fertility: Tensor  # [batch, source], 0 in the padding


class Attention(nn.Module):
    def __init__(self, options: DecoderOptions) -> None:
        super().__init__()
        self.context, width = options.context, options.width
        self.key = nn.Identity() if self.context in ("none", "dot") else nn.Linear(width, width, bias=False)
        if self.context in ("additive", "concat"):  # W [s; h] is W1 s + W2 h, so one form serves both
            self.query, self.vector = nn.Linear(width, width), nn.Linear(width, 1, bias=False)
        self.position = None
        if options.position_bias and self.context != "none":
            hidden = nn.Linear(3, _POSITION_WIDTH)
            self.position = nn.Sequential(hidden, nn.Tanh(), nn.Linear(_POSITION_WIDTH, 1, bias=False))

    def forward(self, state: Tensor, memory: Memory, position: Tensor) -> tuple[Tensor, Tensor]:
        """The context and its weights, for the target token at `position`."""
        if self.context == "none":
            weights = last_position(memory.mask).expand(state.shape[0], -1)
        else:
            if self.context in ("additive", "concat"):
                scores = self.vector(torch.tanh(memory.keys + self.query(state)[:, None]))[..., 0]
            else:
                scores = (memory.keys * state[:, None].to(memory.keys.dtype)).sum(2)
            scores = scores.float()
            if self.position:
                scores = scores + self.position_scores(memory.mask, position)
            weights = scores.masked_fill(~memory.mask, -torch.inf).softmax(1)
        # On a CPU this is faster than a batch of one-row matrix products.
        return (weights[..., None].to(memory.values.dtype) * memory.values).sum(1), weights

    def position_scores(self, mask: Tensor, position: Tensor) -> Tensor:
        """From the logarithms of source position and target position, both from 1, and of source length."""
        assert self.position
        ones = torch.ones_like(mask, dtype=torch.float32)
        places = torch.stack([ones.cumsum(1), ones + position, ones * mask.sum(1, keepdim=True)], 2)
        with torch.autocast(mask.device.type, enabled=False):  # bfloat16 would merge neighbouring positions
            scores: Tensor = self.position(places.log())[..., 0]
        return scores


def last_position(mask: Tensor) -> Tensor:
    """Weights that are 1 on each source's last state."""
    return (torch.ones_like(mask, dtype=torch.int64).cumsum(1) == mask.sum(1, keepdim=True)).float()


class AttentionDecoder(nn.Module):
    """The `end` token also starts a text. The output layer shares the embedding's weights."""

    def __init__(self, source_width: int, vocabulary: int, end: int, options: DecoderOptions) -> None:
        super().__init__()
        self.options, self.end, width = options, end, options.width
        self.bridge, self.initial = nn.Linear(source_width, width), nn.Linear(width, width)
        self.embedding = nn.Embedding(vocabulary, width)
        nn.init.normal_(self.embedding.weight, std=width**-0.5)
        self.attention = Attention(options)
        self.cell = nn.GRUCell(width if options.conditional else 2 * width, width)
        self.second_cell = nn.GRUCell(width, width) if options.conditional else None
        self.readout, self.bias = nn.Linear(3 * width, width), nn.Parameter(torch.zeros(vocabulary))
        self.fertility = nn.Linear(width, 1) if options.fertility else None
        self.dropout = nn.Dropout(options.dropout)

    def forward(self, states: Tensor, lengths: Tensor, targets: Tensor) -> Decoded:
        """Teacher forcing. `targets` is [batch, target]: tokens, the end token, then `PADDING`."""
        mask = torch.arange(states.shape[1], device=states.device) < lengths.to(states.device)[:, None]
        memory, state, context = self.start(states, mask)
        embedded = self.embed(functional.pad(targets[:, :-1].clamp(min=0), (1, 0), value=self.end))
        steps = []
        for position, token in enumerate(embedded.unbind(1)):
            state, context, weights = self.step(token, state, context, memory, torch.tensor(position))
            steps.append((state, context, weights))
        state, context, weights = (torch.stack(column, 1) for column in zip(*steps, strict=True))
        real = targets != PADDING
        fertility = mask.float()
        if self.fertility:
            fertility = fertility * self.options.fertility * self.fertility(memory.values)[..., 0].sigmoid()
        logits = self.logits(embedded[real], state[real], context[real])
        return Decoded(logits, weights * real[..., None], fertility)

    def start(self, states: Tensor, mask: Tensor) -> tuple[Memory, Tensor, Tensor]:
        """The memory, and the state and context before the first token."""
        values = self.bridge(self.dropout(states))
        shares = last_position(mask) if self.options.context == "none" else mask / mask.sum(1, keepdim=True)
        summary = (shares[..., None] * values).sum(1)
        return Memory(values, self.attention.key(values), mask), self.initial(summary).tanh(), summary

    def embed(self, tokens: Tensor) -> Tensor:
        embedded: Tensor = self.dropout(self.embedding(tokens) * self.options.width**0.5)
        return embedded

    def step(
        self, token: Tensor, state: Tensor, context: Tensor, memory: Memory, position: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """From the previous token, embedded: the next state, context and attention weights."""
        if self.second_cell:
            state = self.cell(token, state)
            context, weights = self.attention(state, memory, position)
            state = self.second_cell(context, state)
        elif self.options.context == "additive":  # Bahdanau attends from the previous state
            context, weights = self.attention(state, memory, position)
            state = self.cell(torch.cat([token, context], 1), state)
        else:  # Luong attends from the new one, and feeds the previous context in
            state = self.cell(torch.cat([token, context], 1), state)
            context, weights = self.attention(state, memory, position)
        return state, context, weights

    def logits(self, token: Tensor, state: Tensor, context: Tensor) -> Tensor:
        hidden = self.dropout(self.readout(torch.cat([token, state, context], 1)).tanh())
        return functional.linear(hidden, self.embedding.weight, self.bias)
