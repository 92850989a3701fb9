import subprocess
import sys
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from speechseq import ModelError
from speechseq.training.batching import batches_from, bucketed
from speechseq.training.loop import Budget, train
from speechseq.training.muon import orthogonal
from tests.support import ROOT
from tests.training.fitting import fitted

FIXTURES = Path(__file__).with_name("fixtures")


def test_it_learns_in_spite_of_a_batch_that_is_not_finite():
    np.testing.assert_allclose(fitted(spoilt=9), [1, -2, 0.5], atol=0.01)


@pytest.mark.parametrize("half", [None, torch.bfloat16, torch.float16])
def test_a_resumed_run_ends_where_an_unbroken_one_does(tmp_path, half):
    settings = {"steps": 30, "dropout": 0.3, "half": half}
    early = fitted(tmp_path / "run", killed_after=13, **settings)
    np.testing.assert_array_equal(end := fitted(tmp_path / "run", **settings), fitted(**settings))
    assert not np.allclose(early, end, atol=0.05)
    assert not np.array_equal(end, fitted(seed=1, **settings))
    assert len(load_file(tmp_path / "run")["losses"]) == 30


def test_a_checkpoint_of_format_2_goes_on(tmp_path):
    (tmp_path / "run").write_bytes((FIXTURES / "checkpoint-2.safetensors").read_bytes())
    # Only its weights, momentum and step count can bring it there in the ten steps that are allowed.
    np.testing.assert_allclose(
        fitted(tmp_path / "run", steps=30, killed_after=10), fitted(steps=30), atol=1e-4
    )


def test_newer_and_pickled_checkpoints_are_refused(tmp_path):
    save_file({}, tmp_path / "run", {"format": "3"})
    with pytest.raises(ModelError, match="newer"):
        fitted(tmp_path / "run")
    torch.save({"format": 1}, tmp_path / "run")
    with pytest.raises(ModelError, match="damaged"):
        fitted(tmp_path / "run")


def test_time_ends_a_run(monkeypatch):
    network, now = torch.nn.Linear(1, 1), [0.0]
    monkeypatch.setattr("speechseq.training.loop.time.monotonic", lambda: now[0])

    def loss_of(seconds):
        now[0] += seconds
        return network.weight.sum()

    optimizer = torch.optim.SGD(network.parameters(), 0.1)
    assert len(train(network, [optimizer], [7] * 99, loss_of, Budget(60), report=print)) == 9


@pytest.mark.slow
def test_two_processes_learn_what_one_does_from_both_their_batches(tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    local = ["--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1"]
    subprocess.run(
        [*torchrun, *local, "-m", "tests.training.fitting", tmp_path], cwd=ROOT, check=True, timeout=200
    )
    first, second = (np.load(tmp_path / f"{rank}.npy") for rank in range(2))
    np.testing.assert_array_equal(first, second)
    np.testing.assert_allclose(first, fitted(steps=10, together=2), atol=1e-5)
    assert not np.allclose(first, fitted(steps=10), atol=1e-3)


def test_batches_hold_each_example_once_with_little_padding():
    lengths = [*np.random.default_rng(0).integers(5, 100, 500).tolist(), 900]
    count = len(bucketed(lengths, 400, np.random.default_rng([3, 0, 0])))
    batches = [batch.indices for batch in islice(batches_from(0, lengths, 400, seed=3), 2 * count)]
    assert sorted(index for batch in batches[:count] for index in batch) == list(range(501))
    padded = [len(batch) * max(lengths[index] for index in batch) for batch in batches[:count]]
    assert sorted(padded)[-2] <= 400
    assert sum(padded) < 1.1 * sum(lengths)
    assert sorted(batches[:count]) != sorted(batches[count:])


@pytest.mark.parametrize("shape", [(8, 20), (20, 8)])
def test_muons_step_is_about_orthogonal(shape):
    values = torch.linalg.svdvals(orthogonal(torch.randn(shape, generator=torch.manual_seed(0))))
    assert 0.6 < values.min() <= values.max() < 1.3
