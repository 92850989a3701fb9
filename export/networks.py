"""Networks from sound, letters or the recogniser's layers to phonemes, and their optimisers."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from speechseq.decoding.g2p import Sounds
from speechseq.models.phonemes.features import WAKE_BANDS
from speechseq.models.phonemes.network import WIDTH
from speechseq.training.muon import Muon

_KERNEL = 5


class PhonemeBlock(nn.Module):
    """A depthwise convolution over time, then a feed-forward layer. Its output is `delay` steps late."""

    def __init__(self, width: int, delay: int) -> None:
        super().__init__()
        self.delay = delay
        self.taps = nn.Parameter(torch.randn(_KERNEL, 1, width) * _KERNEL**-0.5)
        self.norm = nn.LayerNorm(width)
        self.up, self.down = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)

    def forward(self, joined: Tensor) -> Tensor:
        """[batch, 4 earlier steps + steps, width] to [batch, steps, width]."""
        # As an image one pixel wide, channels last: that form trains fastest on a CPU.
        image, filters = joined[:, :, None].permute(0, 3, 1, 2), self.taps.permute(2, 1, 0)[..., None]
        mixed = nn.functional.conv2d(image, filters, groups=len(filters)).permute(0, 2, 3, 1).flatten(2)
        change: Tensor = self.down(self.up(self.norm(mixed)).relu())
        return joined[:, _KERNEL - 1 - self.delay : -self.delay or None] + change


class PhonemeNet(nn.Module):
    """Streams: each output describes the tick `LOOKAHEAD` before the newest."""

    LOOKAHEAD = 5
    _BLOCKS = 10
    _EARLIER_HOPS = 3

    def __init__(self, tokens: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(1, 24, 3, stride=2, padding=(0, 1))
        self.second = nn.Conv2d(24, 32, 3, stride=2, padding=(0, 1))
        self.project = nn.Linear(32 * WAKE_BANDS // 4, WIDTH)
        self.blocks = nn.ModuleList(PhonemeBlock(WIDTH, delay=index % 2) for index in range(self._BLOCKS))
        self.norm = nn.LayerNorm(WIDTH)
        self.head = nn.Linear(WIDTH, tokens)

    def initial_state(self, batch: int) -> tuple[Tensor, Tensor]:
        return (
            torch.zeros(batch, self._EARLIER_HOPS, WAKE_BANDS),
            torch.zeros(self._BLOCKS, batch, _KERNEL - 1, WIDTH),
        )

    def forward(self, features: Tensor, hops: Tensor, ticks: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Features [batch, hops, bands] to log-probabilities and embeddings by tick, and the next state."""
        features = torch.cat([hops, features], dim=1)
        image = self.second(self.first(features[:, None]).relu()).relu()
        hidden = self.project(image.permute(0, 2, 3, 1).flatten(2))
        kept = []
        for block, earlier in zip(self.blocks, ticks, strict=True):
            joined = torch.cat([earlier.to(hidden.dtype), hidden], dim=1)
            kept.append(joined[:, 1 - _KERNEL :])
            hidden = block(joined)
        hidden = self.norm(hidden)
        log_probs = self.head(hidden).float().log_softmax(-1)
        return log_probs, hidden, features[:, -self._EARLIER_HOPS :], torch.stack(kept)


class ToPhonemes(nn.Module):
    """CTC over two steps for each letter or frame of a whole input, since one can hold two phonemes."""

    def __init__(self, embedding: nn.Module, width: int, blocks: int, tokens: int) -> None:
        super().__init__()
        self.embedding = embedding
        self.blocks = nn.ModuleList(PhonemeBlock(width, delay=_KERNEL // 2) for _ in range(blocks))
        self.norm = nn.LayerNorm(width)
        self.head = nn.Linear(width, 2 * tokens)

    def forward(self, steps: Tensor) -> Tensor:
        hidden = self.embedding(steps)
        for block in self.blocks:
            hidden = block(nn.functional.pad(hidden, (0, 0, _KERNEL // 2, _KERNEL // 2)))
        scores: Tensor = self.head(self.norm(hidden)).unflatten(2, (2, -1)).flatten(1, 2)
        return scores.float().log_softmax(-1)


def training_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def loss_per_sound(log_probs: Tensor, sounds: Sequence[Sounds], lengths: Tensor | None = None) -> Tensor:
    """CTC, for log-probabilities [steps, batch, tokens]. Without `lengths`, all steps count."""
    targets = torch.tensor([sound for phrase in sounds for sound in phrase], device=log_probs.device)
    lengths = torch.full([len(sounds)], len(log_probs)) if lengths is None else lengths
    counts = torch.tensor(list(map(len, sounds)))
    total = nn.functional.ctc_loss(log_probs, targets, lengths, counts, reduction="sum", zero_infinity=True)
    return total / len(targets)


def muon_and_adam(network: nn.Module, rate: float, half: torch.dtype | None = None) -> list[Optimizer]:
    """Muon for the matrices inside `network.blocks`; AdamW for the rest."""
    matrices, others = list[nn.Parameter](), list[nn.Parameter]()
    for name, weight in network.named_parameters():
        (matrices if name.startswith("blocks.") and weight.ndim == 2 else others).append(weight)
    return [Muon(matrices, rate, half), torch.optim.AdamW(others, rate, betas=(0.9, 0.98), weight_decay=0.01)]
