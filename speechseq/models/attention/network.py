"""The attention decoder over a frozen CTC network, with a trained layer between them."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from speechseq.models.attention.decoder import AttentionDecoder, Decoded, DecoderOptions

SILENT = -1e3  # a frame with this log-probability for every token lies past the end
_WAVES = 16
_SHORTEST_WAVE, _LONGEST_WAVE = 3, 400  # in tokens
PLACE_WIDTH = 2 * _WAVES + 1  # the last numbers of a state: sinusoids, and whether CTC has a blank there
_SHARPNESS, _BLANK_COST, _SHUT_GATE = 2.5, 6.0, 5.0


def sinusoids(count: Tensor) -> Tensor:
    waves = torch.logspace(math.log10(_SHORTEST_WAVE), math.log10(_LONGEST_WAVE), _WAVES)
    angles = 2 * math.pi * count[..., None] / waves.to(count.device)
    return torch.cat([angles.sin(), angles.cos()], -1)


class SpeechStates(nn.Module):
    """From the frozen network's outputs, [batch, frames, tokens], to a state for each frame and for the end.

    Its head is one linear layer, as wide as the encoder, so these outputs are the encoder's states in another
    basis. Taking them there needs no other graph, and one pass serves both CTC and attention.
    """

    def __init__(self, embedding: nn.Embedding, blank: int) -> None:
        super().__init__()
        self.embedding, self.blank = embedding, blank
        self.projection = nn.Linear(embedding.num_embeddings, embedding.embedding_dim - PLACE_WIDTH)
        nn.init.zeros_(self.projection.weight)

    def forward(self, log_probs: Tensor) -> Tensor:
        log_probs = functional.pad(log_probs, (0, 0, 0, 1), value=SILENT)
        peak, best = log_probs.max(2)
        ended = peak < SILENT / 2
        # With the decoder's own embedding, a token that is rare in training can still be read.
        table = self.embedding.weight[:, :-PLACE_WIDTH] * self.embedding.embedding_dim**0.5
        chances = log_probs.clamp(min=-30).exp()  # smaller numbers slow a CPU down
        heard = chances @ table + ended[..., None] * table[self.blank]
        sounds = heard + self.projection(functional.normalize(log_probs - log_probs.mean(2, True), dim=2))
        # A frame's place is the number of CTC's tokens so far. Unlike time, that rises by one for each token.
        is_blank = (best == self.blank) & ~ended
        is_new = ~is_blank & (best != functional.pad(best[:, :-1], (1, 0), value=self.blank))
        places = sinusoids((is_new | ended).float().cumsum(1))
        return torch.cat([sounds, places, is_blank[..., None].float()], 2)


class AttentionRecognizer(nn.Module):
    """The decoder never writes a blank, so that token ends a text."""

    def __init__(self, tokens: int, blank: int, options: DecoderOptions) -> None:
        super().__init__()
        self.decoder = AttentionDecoder(options.width, tokens, blank, options)
        self.encoder = SpeechStates(self.decoder.embedding, blank)
        _start_by_following_ctc(self.decoder)

    def forward(self, log_probs: Tensor, lengths: Tensor, targets: Tensor) -> tuple[Decoded, Tensor]:
        """Also the log-probabilities of a CTC head on the states that the decoder attends to."""
        states = self.encoder(log_probs)
        ctc = states[:, :-1, :-PLACE_WIDTH] @ self.decoder.embedding.weight[:, :-PLACE_WIDTH].T
        return self.decoder(states, lengths + 1, targets), ctc.float().log_softmax(2)


@torch.no_grad()
def _start_by_following_ctc(decoder: AttentionDecoder) -> None:
    """First weights that write what is looked at, and then look one place further.

    From random ones, minutes of training learn the sentences by heart before they learn where to look.
    """
    width, place = decoder.options.width, slice(-PLACE_WIDTH, None)
    nn.init.eye_(decoder.bridge.weight)
    decoder.readout.weight.zero_()[:, -width:] = torch.eye(width)
    if not (decoder.second_cell and decoder.options.context == "general"):
        return
    # The second cell takes the place from the context, and the first keeps it.
    for cell, update in (decoder.cell, _SHUT_GATE), (decoder.second_cell, -_SHUT_GATE):
        for weight in cell.parameters():
            weight.view(3, width, -1)[:, place] = 0
        cell.bias_ih.view(3, width)[1, place] = update
    decoder.second_cell.weight_ih.view(3, width, width)[2, place, place] = torch.eye(PLACE_WIDTH)
    decoder.second_cell.bias_ih[-1] = 2  # the last number stays near 1, to meet the blank's cost
    decoder.initial.weight[place] = 0
    decoder.initial.bias[place] = functional.pad(sinusoids(torch.tensor(0)), (0, 1), value=2)
    # A key is its place turned back by one token.
    sine, cosine = map(torch.diag, sinusoids(torch.tensor(1)).chunk(2))
    turn = torch.cat([torch.cat([cosine, -sine], 1), torch.cat([sine, cosine], 1)])
    key = decoder.attention.key.get_parameter("weight").zero_()
    key[-PLACE_WIDTH:-1, -PLACE_WIDTH:-1], key[-1, -1] = _SHARPNESS * turn, -_BLANK_COST
