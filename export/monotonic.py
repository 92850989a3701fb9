"""The small network of the verifiers. It is monotonic where told, which keeps it sane on odd inputs."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

_UNITS, _STEPS = 16, 500


class Monotonic(nn.Module):
    """One hidden layer, on features held between two bounds.

    Every output rises with a feature whose sign is 1, and falls with one whose sign is -1.
    """

    def __init__(
        self, features: Tensor, lowest: Tensor, highest: Tensor, signs: Sequence[int], outputs: int
    ) -> None:
        super().__init__()
        self.lowest, self.highest = nn.Buffer(lowest), nn.Buffer(highest)
        held = features.clamp(lowest, highest)
        self.mean, self.spread = nn.Buffer(held.mean(0)), nn.Buffer(held.std(0))
        self.signs = nn.Buffer(torch.tensor(signs).float())
        self.hidden, self.output = nn.Linear(features.shape[1], _UNITS), nn.Linear(_UNITS, outputs)
        self.bends = nn.Buffer(torch.tensor([1.0, -1.0]).repeat(_UNITS // 2))  # convex and concave units

    def score(self, features: Tensor) -> Tensor:
        scaled = (torch.maximum(torch.minimum(features, self.highest), self.lowest) - self.mean) / self.spread
        scores: Tensor = self.output(self.bends * nn.functional.softplus(self.bends * self.hidden(scaled)))
        return scores

    def fit(self, measure_loss: Callable[[], Tensor], weight_decay: float) -> None:
        optimizer = torch.optim.Adam(self.parameters(), 0.05, betas=(0.9, 0.95))
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, _STEPS)
        for _ in range(_STEPS):
            optimizer.zero_grad()
            size = self.hidden.weight.square().sum() + self.output.weight.square().sum()
            (measure_loss() + weight_decay * size).backward()  # type: ignore[no-untyped-call]
            optimizer.step()
            schedule.step()
            with torch.no_grad():
                self.hidden.weight.masked_fill_(self.hidden.weight * self.signs < 0, 0)
                self.output.weight.clamp_(min=0.01)
