"""These need an NVIDIA card, and no download: the weights are random."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import torch

from export.testbed.random_models import random_transducer, random_wav2vec2
from export.testbed.workloads import random_features
from speechseq.models.agreement import read_sample
from speechseq.models.loading import load_model
from speechseq.models.parakeet.network import load_network
from speechseq.progress import no_progress
from speechseq.runtime.devices import nvidia_card_present
from speechseq.runtime.scheduling import encode_in_order
from speechseq.settings import Settings
from speechseq.store.checkpoint import Checkpoint
from tests.conftest import TINY
from tests.networks import torch_encoder

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


@pytest.fixture
def on_gpu(request, card_backend, tiny):
    model = tiny if card_backend == "torch" else request.getfixturevalue("tiny_exports")["float16"].path
    return load_model([str(model)], "cuda", card_backend, None, Settings(), no_progress).encoder


@pytest.fixture
def on_cpu(tiny):
    return torch_encoder(load_network(Checkpoint(tiny)))


def assert_close_in_half_precision(actual, expected):
    assert actual.shape == expected.shape
    assert np.abs(actual - expected).mean() < 0.05 * expected.std()


def test_sorted_batches_match_the_cpu(on_gpu, on_cpu):
    chunks = random_features([40, 1, 200, 13, 400, 77])
    results = list(encode_in_order(on_gpu, enumerate(chunks)))
    assert [index for index, _ in results] == list(range(len(chunks)))
    for chunk, (_, log_probs) in zip(chunks, results, strict=True):
        assert_close_in_half_precision(log_probs, on_cpu.encode([chunk])[0])


def test_stream_steps_match_the_cpu(on_gpu, on_cpu):
    gpu_state = cpu_state = None
    for features, advance in zip(random_features([5, 21, 150, 18, 30]), [0, 7, 140, 4, 9], strict=True):
        actual, gpu_state = on_gpu.step(features, gpu_state, advance)
        expected, cpu_state = on_cpu.step(features, cpu_state, advance)
        assert_close_in_half_precision(actual, expected)


def test_streams_on_many_threads_match_the_cpu(on_gpu, on_cpu):
    def follow(encoder, seed):
        counts, state, results = np.random.default_rng(seed).integers(2, 60, 8), None, []
        for features in random_features(counts):
            log_probs, state = encoder.step(features, state, len(features) // 16)
            results.append(log_probs)
        return np.concatenate(results)

    with ThreadPoolExecutor(12) as pool:
        for seed, actual in enumerate(pool.map(partial(follow, on_gpu), range(12))):
            assert_close_in_half_precision(actual, follow(on_cpu, seed))


def test_the_probe_gets_the_same_values(on_gpu, on_cpu):
    chunks = np.stack(random_features([29] * 5))
    actual, expected = (encoder.encode_with_values(chunks, (1, 0))[1] for encoder in (on_gpu, on_cpu))
    assert_close_in_half_precision(actual, expected)


def test_a_batch_that_does_not_fit_is_halved(tiny):
    encoder = load_model([str(tiny)], "cuda", "torch", None, Settings(), no_progress).encoder
    chunks = random_features([360] * 32)
    expected, before = encoder.encode(chunks), encoder.pool.batch_frames
    torch.cuda.empty_cache()
    room = torch.cuda.memory_reserved() + 60e6
    torch.cuda.set_per_process_memory_fraction(room / torch.cuda.get_device_properties(0).total_memory)
    try:
        actual = encoder.encode(chunks)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert encoder.pool.batch_frames < before
    assert_close_in_half_precision(np.stack(actual), np.stack(expected))


def test_a_result_outlives_later_calls(on_gpu):
    first, second = random_features([30, 30])
    [result] = on_gpu.encode([first])
    kept = result.copy()
    on_gpu.encode([second])
    np.testing.assert_array_equal(result, kept)


@pytest.mark.parametrize("make", [partial(random_transducer, **TINY), random_wav2vec2])
def test_the_other_families_match_the_cpu(make, card_backend, tmp_path, monkeypatch):
    monkeypatch.setenv("SPEECHSEQ_CACHE", str(tmp_path / "cache"))
    make(tmp_path / "model")
    on_gpu, on_cpu = (
        load_model([str(tmp_path / "model")], *where, None, Settings(), no_progress, tries_card=False)
        for where in (("cuda", card_backend), ("cpu", "torch"))
    )
    [chunk] = read_sample(on_cpu.chunking)
    actual, expected = (model.encoder.encode([model.features(chunk)])[0] for model in (on_gpu, on_cpu))
    assert_close_in_half_precision(actual, expected)


def test_auto_finds_the_card(tiny, caplog):
    assert nvidia_card_present()
    assert load_model([str(tiny)], "auto", "torch", None, Settings(), no_progress).pool.batch_frames > 0
    assert not caplog.records
