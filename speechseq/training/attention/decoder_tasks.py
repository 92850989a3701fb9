"""What the tasks that train an attention decoder have in common."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from speechseq.errors import SpeechseqError
from speechseq.models.attention.decoder import PADDING, Decoded, DecoderOptions
from speechseq.training.attention.losses import LossWeights
from speechseq.training.config import Config

VALIDATION_EVERY = 25  # recordings or images


@dataclass(frozen=True, kw_only=True)
class DecoderConfig(Config, DecoderOptions, LossWeights):
    MAY_BE_ZERO: ClassVar[tuple[str, ...]] = ("dropout", "label_smoothing")
    SUMS_UP_SOURCE: ClassVar[bool] = False

    def __post_init__(self) -> None:
        for key in ("dropout", "label_smoothing"):
            if getattr(self, key) >= 1:
                raise SpeechseqError(f"{key!r} must be below 1, not {getattr(self, key)}")
        if self.context == "none" and not self.SUMS_UP_SOURCE:
            raise SpeechseqError('context = "none" is only for text, whose encoder sums up its source')
        if self.fertility and not self.coverage:
            raise SpeechseqError("'fertility' is part of the coverage loss; set 'coverage' too")


@torch.no_grad()
def accuracy(batches: Iterable[tuple[Decoded, Tensor]]) -> str:
    """Of what was decoded for some targets."""
    right = torch.cat([decoded.logits.argmax(1) == wanted[wanted != PADDING] for decoded, wanted in batches])
    return f"{100 * right.float().mean():.1f}% of next tokens right in validation"
