"""MiniLM with pauses as a further input, and with its vocabulary cut down."""

import re
from collections.abc import Iterable
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn

from speechseq.models.tagger.inputs import FIRST, LAST, PAUSE_BUCKETS, UNKNOWN, WordPieces

BASE, REVISION = "sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
WIDTH, HEADS, LAYERS, POSITIONS, STYLES = 384, 12, 6, 400, 4
OUTPUTS = (4, 3, 2)  # the mark after a word, its case, and whether it ends a spoken mark's name
_PIECES = 21_000  # so that the file stays under 20 MB
_ENDINGS = ("", "s", "t", "re", "ve", "ll", "d", "m")  # after an apostrophe, with which they are one piece


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention_in, self.attention_out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.attention_norm, self.norm = nn.LayerNorm(WIDTH, 1e-12), nn.LayerNorm(WIDTH, 1e-12)

    def forward(self, hidden: Tensor) -> Tensor:
        heads = self.attention_in(hidden).unflatten(2, (3 * HEADS, WIDTH // HEADS)).transpose(1, 2)
        attended = nn.functional.scaled_dot_product_attention(*heads.split(HEADS, dim=1))
        hidden = self.attention_norm(hidden + self.attention_out(attended.transpose(1, 2).flatten(2)))
        result: Tensor = self.norm(hidden + self.down(nn.functional.gelu(self.up(hidden))))
        return result


class TaggerNetwork(nn.Module):
    """A batch holds windows of one length, so nothing is masked."""

    def __init__(self, vocabulary: list[str]) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        # Frozen, so that words which the training text lacks stay near their like.
        self.pieces = nn.Embedding(len(vocabulary), WIDTH).requires_grad_(False)
        self.positions = nn.Embedding(POSITIONS, WIDTH).requires_grad_(False)
        self.norm, self.layers = nn.LayerNorm(WIDTH, 1e-12), nn.Sequential(*(Layer() for _ in range(LAYERS)))
        self.added = nn.ModuleDict(
            {
                "pause_after": nn.Embedding(PAUSE_BUCKETS, WIDTH),
                "pause_before": nn.Embedding(PAUSE_BUCKETS, WIDTH),
                "style": nn.Embedding(STYLES, WIDTH),
                "output": nn.Linear(WIDTH, sum(OUTPUTS)),
                "pause_logits": nn.Embedding(PAUSE_BUCKETS, sum(OUTPUTS)),
            }
        )
        for weight in self.added.parameters():
            nn.init.zeros_(weight)

    def encode(self, pieces: Tensor, pauses: Tensor, styles: Tensor | None = None) -> Tensor:
        hidden = self.pieces(pieces) + self.positions(torch.arange(pieces.shape[1], device=pieces.device))
        # The last piece ends no word, so it can stand before the first.
        before = torch.cat([pauses[:, -1:], pauses[:, :-1]], dim=1)
        hidden = hidden + self.added["pause_after"](pauses) + self.added["pause_before"](before)
        hidden = hidden + self.added["style"](pieces[:, :1] * 0 if styles is None else styles[:, None])
        result: Tensor = self.layers(self.norm(hidden))
        return result

    def forward(self, pieces: Tensor, pauses: Tensor, styles: Tensor | None = None) -> Tensor:
        hidden = self.encode(pieces, pauses, styles)
        logits: Tensor = self.added["output"](hidden) + self.added["pause_logits"](pauses)
        return logits


def load_base(words: Iterable[str]) -> TaggerNetwork:
    """It keeps the pieces of those words, and then the base model's commonest."""
    base = load_file(hf_hub_download(BASE, "model.safetensors", revision=REVISION))
    every = Path(hf_hub_download(BASE, "vocab.txt", revision=REVISION)).read_text("utf-8").splitlines()
    vectors = dict(zip(every, base["embeddings.word_embeddings.weight"], strict=True))
    apostrophe = vectors["'"]
    endings = {f"##'{e}": (apostrophe + vectors[e]) / 2**0.5 if e else apostrophe for e in _ENDINGS}
    network = TaggerNetwork(_choose_pieces([*endings, *every], words))
    vectors |= endings
    weights = {
        "pieces.weight": torch.stack([vectors[piece] for piece in network.vocabulary]),
        "positions.weight": base["embeddings.position_embeddings.weight"][:POSITIONS]
        + base["embeddings.token_type_embeddings.weight"][0],
    }
    parts = {
        "attention_in": ["attention.self.query", "attention.self.key", "attention.self.value"],
        "attention_out": ["attention.output.dense"],
        "attention_norm": ["attention.output.LayerNorm"],
        "up": ["intermediate.dense"],
        "down": ["output.dense"],
        "norm": ["output.LayerNorm"],
    }
    for kind in ("weight", "bias"):
        weights[f"norm.{kind}"] = base[f"embeddings.LayerNorm.{kind}"]
        for layer in range(LAYERS):
            for ours, theirs in parts.items():
                tensors = [base[f"encoder.layer.{layer}.{name}.{kind}"] for name in theirs]
                weights[f"layers.{layer}.{ours}.{kind}"] = torch.cat(tensors)
    network.load_state_dict(network.state_dict() | weights)
    return network


def _choose_pieces(every: list[str], words: Iterable[str]) -> list[str]:
    usable = [UNKNOWN, FIRST, LAST, *(p for p in every if re.fullmatch(r"(##)?([a-z']+|\d)", p))]
    splitter = WordPieces(usable)
    used = {piece for word in words for piece in splitter.split(word)}
    # Single letters spell any word.
    is_spare = [at > 2 and at not in used and len(p.removeprefix("##")) > 1 for at, p in enumerate(usable)]
    return [usable[at] for at in sorted(sorted(range(len(usable)), key=is_spare.__getitem__)[:_PIECES])]
