"""Writes an encoder and its attention decoder as a model folder. Needs the `train` extra."""

from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from speechseq.models.attention.decoder import AttentionDecoder, Memory
from speechseq.models.attention.folder import ENCODER, STEP, TOKENIZER, AttentionFolder
from speechseq.runtime.small_export import small_graph


class _Start(nn.Module):
    def __init__(self, encoder: nn.Module, decoder: AttentionDecoder) -> None:
        super().__init__()
        self.encoder, self.decoder = encoder, decoder

    def forward(self, source: Tensor) -> tuple[Tensor, Tensor]:
        states = self.encoder(source)
        memory, state, context = self.decoder.start(states, torch.ones_like(states[..., 0], dtype=torch.bool))
        return torch.cat([memory.values, memory.keys]), torch.cat([state, context, state.new_zeros(1, 1)], 1)


class _Step(nn.Module):
    """A row of `state` holds the context and position too: an export drops inputs that go unused."""

    def __init__(self, decoder: AttentionDecoder) -> None:
        super().__init__()
        self.decoder = decoder

    def forward(self, memory: Tensor, state: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        whole = Memory(memory[:1], memory[1:], torch.ones_like(memory[:1, :, 0], dtype=torch.bool))
        token, width = self.decoder.embed(tokens), self.decoder.options.width
        state, context, position = state.split([width, width, 1], 1)  # type: ignore[no-untyped-call]
        state, context, weights = self.decoder.step(token, state, context, whole, position[0, 0])
        log_probs = self.decoder.logits(token, state, context).log_softmax(1)
        return log_probs, torch.cat([state, context, position + 1], 1), weights


def export_attention(
    path: Path,
    task: str,
    encoder: nn.Module,
    example: Tensor,
    decoder: AttentionDecoder,
    tokenizer: Tokenizer,
    settings: Mapping[str, Any],
    files: Mapping[str, bytes] | None = None,
) -> None:
    """`encoder` takes one source like `example`, [1, steps, ...], and gives states, [1, positions, width]."""
    start, width = deepcopy(_Start(encoder, decoder)).cpu(), decoder.options.width
    inputs = {
        "memory": torch.zeros(2, 3, width),
        "state": torch.zeros(2, 2 * width + 1),
        "tokens": torch.zeros(2, dtype=torch.int64),
    }
    free = {"memory": {1: "positions"}, "state": {0: "rows"}, "tokens": {0: "rows"}}
    own = {
        ENCODER: small_graph(start, {"source": example.cpu()}, ["memory", "state"], {}),
        STEP: small_graph(_Step(start.decoder), inputs, ["log_probs", "next_state", "weights"], {}, free),
        TOKENIZER: tokenizer.to_str().encode(),
    }
    AttentionFolder(path, decoder.end, dict(settings)).write(task, own | dict(files or {}))
