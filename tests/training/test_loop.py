from itertools import islice, repeat

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from speechseq import ModelError
from speechseq.training.loop import Budget, train
from speechseq.training.muon import orthogonal


def fitted(batches, checkpoint=None):
    torch.manual_seed(0)
    network, inputs = torch.nn.Linear(3, 1), torch.randn(20, 3)
    targets = inputs @ torch.tensor([[1.0], [-2.0], [0.5]])
    train(
        network,
        [torch.optim.Adam(network.parameters(), 0.1)],
        batches,
        lambda scale: scale * (network(inputs) - targets).square().mean(),
        Budget(float("inf"), steps=200),
        report=lambda _: None,
        report_seconds=0 if checkpoint else 60,
        checkpoint=checkpoint,
    )
    return network.weight.detach()[0].numpy()


def test_it_learns_in_spite_of_a_batch_that_is_not_finite():
    np.testing.assert_allclose(fitted([1] * 9 + [float("nan")] + [1] * 300), [1, -2, 0.5], atol=0.01)


def test_a_resumed_run_ends_where_an_unbroken_one_does(tmp_path):
    assert not np.allclose(fitted(islice(repeat(1), 10), tmp_path / "run"), [1, -2, 0.5], atol=0.1)
    np.testing.assert_array_equal(fitted(repeat(1), tmp_path / "run"), fitted(repeat(1)))


def test_a_newer_checkpoint_is_refused(tmp_path):
    save_file({}, tmp_path / "run", {"format": "3"})
    with pytest.raises(ModelError, match="newer"):
        fitted(repeat(1), tmp_path / "run")


@pytest.mark.parametrize("shape", [(8, 20), (20, 8)])
def test_muons_step_is_about_orthogonal(shape):
    values = torch.linalg.svdvals(orthogonal(torch.randn(shape, generator=torch.manual_seed(0))))
    assert 0.6 < values.min() <= values.max() < 1.3
