"""A bidirectional GRU over text, under the attention decoder."""

import torch
from torch import Tensor, nn

from speechseq.models.attention.decoder import AttentionDecoder, Decoded, DecoderOptions


class TextEncoder(nn.Module):
    def __init__(self, vocabulary: int, width: int, dropout: float) -> None:
        super().__init__()
        self.embedding, self.dropout = nn.Embedding(vocabulary, width), nn.Dropout(dropout)
        nn.init.normal_(self.embedding.weight, std=width**-0.5)
        self.forwards, self.backwards = (nn.GRU(width, width, batch_first=True) for _ in range(2))

    def forward(self, tokens: Tensor) -> Tensor:
        """From [batch, source], padded with a negative number, to [batch, source, 2 * width]."""
        embedded = self.dropout(self.embedding(tokens.clamp(min=0)) * self.embedding.embedding_dim**0.5)
        # Each row is turned within its own length. Packed sequences are slow to train on a CPU.
        turned = ((tokens >= 0).sum(1, keepdim=True) - torch.ones_like(tokens).cumsum(1)).clamp(min=0)
        index = turned[..., None].expand_as(embedded)
        backwards = self.backwards(embedded.gather(1, index))[0].gather(1, index)
        return torch.cat([self.forwards(embedded)[0], backwards], 2)


class TranslationNetwork(nn.Module):
    def __init__(self, source_vocabulary: int, vocabulary: int, end: int, options: DecoderOptions) -> None:
        super().__init__()
        self.encoder = TextEncoder(source_vocabulary, options.width, options.dropout)
        self.decoder = AttentionDecoder(2 * options.width, vocabulary, end, options)

    def forward(self, sources: Tensor, targets: Tensor) -> Decoded:
        decoded: Decoded = self.decoder(self.encoder(sources), (sources >= 0).sum(1), targets)
        return decoded
