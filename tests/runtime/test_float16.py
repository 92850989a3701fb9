"""The real model's first block sums to more than float16 holds, which small random weights never do."""

import shutil

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file

from export.testbed.workloads import random_features
from speechseq import ModelError
from speechseq.defaults import DEFAULT_MODEL
from speechseq.models.families import STORE
from speechseq.models.parakeet.network import load_network
from speechseq.progress import no_progress
from speechseq.store.checkpoint import WEIGHTS, Checkpoint
from speechseq.training.finetune import adapters
from speechseq.training.finetune.task import ctc_loss
from tests.networks import torch_encoder
from tests.support import HELLO, HELLO_TEXT, run

FEATURES = random_features([30])


@pytest.fixture
def loud(tiny, tmp_path):
    """The tiny checkpoint, with that sum as large as the real one's."""
    network, peaks = load_network(Checkpoint(tiny)), []
    network.subsampler.out.register_forward_hook(lambda _, __, rows: peaks.append(rows.abs().max().item()))
    torch_encoder(network).encode(FEATURES)
    folder = shutil.copytree(tiny, tmp_path / "loud")
    weights = load_file(tiny / WEIGHTS)
    for name in ("weight", "bias"):
        weights[f"encoder.subsampling.linear.{name}"] *= 140_000 / peaks[0]
    save_file(weights, folder / WEIGHTS)
    return Checkpoint(folder)


@pytest.mark.slow
def test_the_real_model_transcribes(tmp_path):
    checkpoint = STORE.checkpoint_of(DEFAULT_MODEL, no_progress)
    STORE.write_converted(checkpoint, DEFAULT_MODEL, tmp_path, "float16", no_progress)
    assert run("transcribe", "--plain", "--model", tmp_path, HELLO).stdout.strip() == HELLO_TEXT
    shutil.rmtree(tmp_path)  # 1.2 GB


def test_torch_follows_float32(loud):
    full, half = (
        torch_encoder(load_network(loud, dtype=dtype)).encode(FEATURES)[0]
        for dtype in (torch.float32, torch.float16)
    )
    assert np.abs(half - full).mean() < 0.01


@pytest.mark.parametrize("method", ["adapters", "all"])
def test_the_loss_of_fine_tuning_follows_float32(loud, method):
    losses = []
    for half in (None, torch.float16):
        adapters.prepare(network := load_network(loud), method, 1, 2, half)
        with torch.autocast("cpu", half, enabled=half is not None):
            losses.append(ctc_loss(network, [torch.from_numpy(FEATURES[0])], [[1, 2, 3]], loud.blank).item())
    assert losses[1] == pytest.approx(losses[0], rel=0.01)


def test_a_network_that_overflows_gets_a_message(loud):
    runner = torch_encoder(load_network(loud).half())
    with pytest.raises(ModelError, match="NaN"):
        runner.encode(FEATURES)
    with pytest.raises(ModelError, match="NaN"):
        runner.step(FEATURES[0], None, 0)
