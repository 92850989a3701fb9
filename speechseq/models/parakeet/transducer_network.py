"""The decoder of a token-and-duration transducer, one step at a time. Its encoder is the FastConformer."""

import torch
from torch import Tensor, nn

from speechseq.models.parakeet.config import TransducerConfig
from speechseq.runtime.layers import Projection


class Predictor(nn.Module):
    """An LSTM over the tokens so far, written out so that each layer is one product to quantise."""

    def __init__(self, config: TransducerConfig) -> None:
        super().__init__()
        width = config.decoder_width
        self.embedding = nn.Embedding(config.tokens, width)
        self.gates = nn.ModuleList(Projection(2 * width, 4 * width) for _ in range(config.decoder_layers))
        self.out = Projection(width, width)

    def forward(self, token: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """token: [1]. hidden, cell: [layers, 1, width]. Gives the prediction and their next values."""
        signal, hiddens, cells = self.embedding(token), [], []
        for layer, gates in enumerate(self.gates):
            admit, keep, update, emit = gates(torch.cat([signal, hidden[layer]], dim=1)).chunk(4, dim=1)
            cells.append(keep.sigmoid() * cell[layer] + admit.sigmoid() * update.tanh())
            hiddens.append(signal := emit.sigmoid() * cells[-1].tanh())
        return self.out(signal), torch.stack(hiddens), torch.stack(cells)


class Joint(nn.Module):
    def __init__(self, config: TransducerConfig) -> None:
        super().__init__()
        self.tokens = config.tokens
        self.out = Projection(config.decoder_width, config.tokens + config.durations)

    def forward(self, frame: Tensor, prediction: Tensor) -> tuple[Tensor, Tensor]:
        """Both [1, width]. Gives the log-probabilities of the tokens, and the scores of the durations."""
        scores = self.out((frame + prediction).relu())
        return scores[:, : self.tokens].log_softmax(-1), scores[:, self.tokens :]
