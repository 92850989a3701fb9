"""The attention decoder's losses. Each is a sum over a batch of weights, [batch, target, source]."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from speechseq.models.attention.decoder import PADDING, Decoded


@dataclass(frozen=True, kw_only=True)
class LossWeights:
    label_smoothing: float = 0.1
    guided_alignment: float = 0.0
    coverage: float = 0.0


def padded_targets(texts: Sequence[Sequence[int]], end: int) -> Tensor:
    return pad_sequence([torch.tensor([*tokens, end]) for tokens in texts], True, PADDING)


def decoder_loss(
    decoded: Decoded, targets: Tensor, shares: LossWeights, alignment: Tensor | None = None
) -> Tensor:
    """Cross-entropy and the weighted losses below, for each target token."""
    wanted = targets[targets != PADDING]
    total = functional.cross_entropy(
        decoded.logits, wanted, reduction="sum", label_smoothing=shares.label_smoothing
    )
    if alignment is not None:
        total = total + shares.guided_alignment * guided_alignment(decoded.weights, alignment)
    if shares.coverage:
        total = total + shares.coverage * coverage(decoded.weights, decoded.fertility)
    return total / len(wanted)


def guided_alignment(weights: Tensor, alignment: Tensor) -> Tensor:
    """Cross-entropy. Each row of `alignment` is scaled to sum to 1; a row of zeros is left unguided."""
    rows = functional.normalize(alignment, p=1, dim=2)
    return -(rows * (weights + 1e-9).log()).sum()


def coverage(weights: Tensor, fertility: Tensor) -> Tensor:
    """How far the attention that each source position received is from what it asks for."""
    return (fertility - weights.sum(1)).square().sum()


def symmetry(weights: Tensor, opposite: Tensor) -> Tensor:
    """A reward: the trace of the product with the other direction's weights, [batch, source, target]."""
    return (weights * opposite.transpose(1, 2)).sum()
