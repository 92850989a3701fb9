"""A trained phrase's head, which reads the phoneme network's embeddings."""

import torch
from torch import Tensor, nn

WIDTH = 160  # of an embedding


class TriggerHead(nn.Module):
    """Corrects the typed phrase's margin by a bounded amount, so a few voices cannot lead it far astray."""

    _UNITS = 48
    _REACH = 12.0
    # The phrase is far rarer in use than in training, so it takes this much more to fire.
    _CAUTION = 4.0

    def __init__(self) -> None:
        super().__init__()
        self.dropout = nn.Dropout(0.2)
        self.memory = nn.GRU(WIDTH + 1, self._UNITS, batch_first=True)
        self.change = nn.Linear(self._UNITS, 1)

    def initial_state(self, batch: int) -> Tensor:
        return torch.zeros(1, batch, self._UNITS)

    def forward(self, heard: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """[batch, ticks, embedding + margin] to margins [batch, ticks], and the next state."""
        embeddings, margins = heard[..., :WIDTH], heard[..., WIDTH:]
        hidden, state = self.memory(torch.cat([self.dropout(embeddings), margins / 5], dim=2), state)
        change = self._REACH * (self.change(hidden) / 2).tanh() - (0 if self.training else self._CAUTION)
        return (margins + change)[..., 0], state
