"""Against the papers' equations, written out in numpy for one sentence, and against sums done by hand."""

from math import log

import numpy as np
import pytest
import torch

from speechseq.models.attention.decoder import AttentionDecoder, Decoded, DecoderOptions
from speechseq.training.attention.losses import (
    LossWeights,
    coverage,
    decoder_loss,
    guided_alignment,
    padded_targets,
    symmetry,
)

END, WIDTH = 1, 4


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x) / np.exp(x).sum()


def worked_out(decoder, states, text):
    options, w = (
        decoder.options,
        {name: value.double().numpy() for name, value in decoder.state_dict().items()},
    )

    def linear(name, x):
        return w[f"{name}.weight"] @ x + w.get(f"{name}.bias", 0)

    def gru(name, x, s):
        xr, xz, xn = np.split(w[f"{name}.weight_ih"] @ x + w[f"{name}.bias_ih"], 3)
        sr, sz, sn = np.split(w[f"{name}.weight_hh"] @ s + w[f"{name}.bias_hh"], 3)
        z = sigmoid(xz + sz)
        return z * s + (1 - z) * np.tanh(xn + sigmoid(xr + sr) * sn)

    def score(s, h):
        if options.context == "dot":
            return s @ h
        if options.context == "general":
            return s @ w["attention.key.weight"] @ h
        both = np.hstack([w["attention.query.weight"], w["attention.key.weight"]])
        return w["attention.vector.weight"][0] @ np.tanh(both @ np.r_[s, h] + w["attention.query.bias"])

    def bias(i, j):
        hidden = np.tanh(linear("attention.position.0", np.log([1 + i, 1 + j, len(hs)])))
        return linear("attention.position.2", hidden)[0]

    def attend(s, j):
        if options.context == "none":
            return hs[-1], np.eye(len(hs))[-1]
        a = softmax(
            np.array([score(s, h) + (options.position_bias and bias(i, j)) for i, h in enumerate(hs)])
        )
        return a @ hs, a

    hs = np.array([linear("bridge", state) for state in states])
    c = hs[-1] if options.context == "none" else hs.mean(0)
    s, logits, weights = np.tanh(linear("initial", c)), [], []
    for j, token in enumerate([END, *text]):
        y = w["embedding.weight"][token] * WIDTH**0.5
        if options.conditional:
            between = gru("cell", y, s)
            c, a = attend(between, j)
            s = gru("second_cell", c, between)
        elif options.context == "additive":
            c, a = attend(s, j)
            s = gru("cell", np.r_[y, c], s)
        else:
            s = gru("cell", np.r_[y, c], s)
            c, a = attend(s, j)
        logits.append(w["embedding.weight"] @ np.tanh(linear("readout", np.r_[y, s, c])) + w["bias"])
        weights.append(a)
    return logits, weights, [options.fertility * sigmoid(linear("fertility", h)[0]) for h in hs]


@pytest.mark.parametrize("position_bias", [False, True])
@pytest.mark.parametrize("conditional", [False, True])
@pytest.mark.parametrize("context", ["none", "additive", "dot", "general", "concat"])
@torch.no_grad()
def test_a_padded_batch_follows_the_equations(context, conditional, position_bias):
    torch.manual_seed(0)
    options = {"context": context, "conditional": conditional, "position_bias": position_bias}
    decoder = AttentionDecoder(3, 6, END, DecoderOptions(width=WIDTH, fertility=3, **options)).eval()
    for weight in decoder.parameters():
        weight.normal_(std=0.7)
    states, text = torch.randn(2, 5, 3), [4, 2]
    decoded = decoder(states, torch.tensor([3, 5]), padded_targets([text, [5, 5, 3, 0]], END))
    logits, weights, fertility = worked_out(decoder, states[0, :3].numpy(), text)
    assert len(decoded.logits) == 3 + 5
    np.testing.assert_allclose(decoded.logits[:3], logits, atol=1e-4)
    np.testing.assert_allclose(decoded.weights[0], np.pad(weights, (0, 2)), atol=1e-4)
    np.testing.assert_allclose(decoded.fertility[0], [*fertility, 0, 0], atol=1e-4)


# Two target tokens over three source positions, and padding on both axes.
WEIGHTS = torch.tensor([[[0.5, 0.25, 0.25, 0], [0.1, 0.1, 0.8, 0], [0, 0, 0, 0]]])
LINKS = torch.tensor([[[1.0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0]]])
ONES = torch.tensor([[1.0, 1, 1, 0]])
GUIDED = -(log(0.5) / 2 + log(0.25) / 2 + log(0.8))
COVERAGE = 0.4**2 + 0.65**2 + 0.05**2


def test_guided_alignment():
    assert guided_alignment(WEIGHTS, LINKS).item() == pytest.approx(GUIDED)


def test_coverage_with_and_without_fertility():
    assert coverage(WEIGHTS, ONES).item() == pytest.approx(COVERAGE)
    assert coverage(WEIGHTS, torch.tensor([[0.6, 2.35, 0.05, 0]])).item() == pytest.approx(0 + 2**2 + 1**2)


def test_symmetry():
    opposite = torch.tensor([[[1.0, 0, 0], [0.4, 0.6, 0], [0.2, 0.8, 0], [0, 0, 0]]])
    assert symmetry(WEIGHTS, opposite).item() == pytest.approx((0.5 + 0.1 + 0.05) + (0 + 0.06 + 0.64))


def test_the_losses_are_weighted_and_divided_among_the_tokens():
    decoded = Decoded(torch.tensor([[0.75, 0.25], [0.5, 0.5]]).log(), WEIGHTS, ONES)
    shares = LossWeights(label_smoothing=0.2, guided_alignment=2, coverage=3)
    entropy = -(0.9 * log(0.75) + 0.1 * log(0.25) + log(0.5))
    loss = decoder_loss(decoded, torch.tensor([[0, END, -1]]), shares, LINKS)
    assert loss.item() == pytest.approx((entropy + 2 * GUIDED + 3 * COVERAGE) / 2)
