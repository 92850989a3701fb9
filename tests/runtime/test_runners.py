import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
import torch

from benchmarks.gpu import random_features
from speechseq import DeviceError
from speechseq.models.parakeet.onnx_runner import OnnxRunner
from speechseq.models.parakeet.runner import CACHED_FRAMES
from speechseq.models.parakeet.torch_runner import TorchRunner, load_network
from speechseq.runtime.scheduling import length_sorted_batches, read_in_order
from speechseq.store.checkpoint import Checkpoint


@pytest.fixture
def reference(tiny):
    return TorchRunner(load_network(Checkpoint(tiny)))


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-5), ("float16", 0.01), ("int8", 0.05)])
def test_one_graph_follows_torch_in_batches_and_steps(tiny_exports, reference, precision, tolerance):
    runner = OnnxRunner(tiny_exports[precision], threads=1)
    chunks = random_features([30, 1, 400, 7])
    for chunk, log_probs in zip(chunks, runner.read(chunks), strict=True):
        assert np.abs(log_probs - reference.read([chunk])[0]).mean() < tolerance
    our_state = their_state = None
    for features, advance in zip(random_features([2, 21, 150, 18, 30]), [0, 7, 140, 1, 29], strict=True):
        actual, our_state = runner.step(features, our_state, advance)
        expected, their_state = reference.step(features, their_state, advance)
        assert np.abs(actual - expected).mean() < tolerance
    assert our_state.frames == CACHED_FRAMES


def test_both_engines_give_the_same_values_from_inside(tiny_exports, reference):
    chunks = np.stack(random_features([12, 12]))
    log_probs, values = OnnxRunner(tiny_exports["float32"], threads=1).read_inside(chunks, (0, 1))
    np.testing.assert_allclose(log_probs, reference.read(list(chunks)), atol=1e-4)
    width = reference.sizes.width
    np.testing.assert_allclose(values[1:, :, width:], reference.read_inside(chunks[1:], [1])[1], atol=1e-4)


@pytest.mark.parametrize("advances", [[10], [2, 0, 1, 12, 5]])
def test_state_stands_in_for_the_frames_that_were_left_out(reference, advances):
    [features] = random_features([41])
    whole, _ = reference.step(features, None, 0)
    state, frozen = None, 0
    for advance in [*advances, 0]:
        log_probs, state = reference.step(features[8 * frozen :], state, advance)
        np.testing.assert_allclose(log_probs, whole[frozen:], atol=1e-4)
        frozen += advance


def test_more_frames_than_the_position_table_holds_are_refused(reference):
    with pytest.raises(ValueError, match="400"):
        reference.read(random_features([401]))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_the_batched_path_of_gpus_on_the_cpu(tiny, reference, monkeypatch, dtype):
    runner = TorchRunner(load_network(Checkpoint(tiny), dtype=dtype))
    runner.batch_frames, sizes, read = 100, [], runner.read
    monkeypatch.setattr(runner, "read", lambda chunks: sizes.append(len(chunks)) or read(chunks))
    chunks = random_features(np.random.default_rng(0).integers(1, 60, 40))
    chunks[5] = None
    results = list(read_in_order(runner, enumerate(chunks)))
    assert [index for index, _ in results] == list(range(40))
    assert results.pop(5) == (5, None)
    assert max(sizes) > 3
    for index, log_probs in results:
        error = np.abs(log_probs - reference.read([chunks[index]])[0]).mean()
        assert error < (1e-5 if dtype == torch.float32 else 0.05)


def test_batches_are_sorted_and_stay_within_their_budget():
    assert length_sorted_batches({0: 10, 1: 50, 2: 200, 3: 45, 4: 12, 5: 30}, 100) == [[2], [1, 3], [5, 4, 0]]


def test_workers_keep_the_order_and_read_only_a_little_ahead(tiny_exports, reference):
    runner, chunks = OnnxRunner(tiny_exports["float32"], threads=2), random_features(range(60, 0, -1))
    jobs = enumerate(chunks)
    results = read_in_order(runner, jobs)
    for expected, (index, log_probs) in zip(range(20), results, strict=False):
        assert index == expected
        np.testing.assert_allclose(log_probs, reference.read([chunks[index]])[0], atol=1e-4)
    assert next(jobs)[0] < 35
    assert runner.read(chunks[:1])[0].shape == (60, 28)  # the session that made room is opened again


def test_files_after_one_another_hold_the_weights_once(tiny_exports, monkeypatch):
    sessions, open_one = weakref.WeakSet(), OnnxRunner._open
    monkeypatch.setattr(OnnxRunner, "_open", lambda self: sessions.add(new := open_one(self)) or new)
    runner = OnnxRunner(tiny_exports["float32"], threads=2)
    for count in (9, 9, 1, 9):
        assert len(list(read_in_order(runner, enumerate(random_features([5] * count))))) == count
        gc.collect()
        assert len(sessions) == 1


def test_crowded_streams_get_a_core_each_and_keep_their_state(tiny_exports, monkeypatch):
    runner, [features] = OnnxRunner(tiny_exports["float32"], threads=2), random_features([20])
    _, state = runner.step(features, None, 5)
    expected, _ = runner.step(features, state, 5)
    runner.workers = 1  # as the server sets it, for its files
    both_are_in, threads, run_here = threading.Barrier(2, timeout=30), [], OnnxRunner._run_here

    def together(self, *call):
        threads.append(self._threads)
        both_are_in.wait()
        return run_here(self, *call)

    monkeypatch.setattr(OnnxRunner, "_run_here", together)
    with ThreadPoolExecutor(2) as pool:
        for log_probs, _ in pool.map(lambda _: runner.step(features, state, 5), range(2)):
            np.testing.assert_allclose(log_probs, expected, atol=1e-5)
    assert sorted(threads) == [1, 2]  # the first was not crowded yet


def test_int8_uses_seven_bits_and_leaves_the_ends_in_float(tiny_exports):
    graph = onnx.load(tiny_exports["int8"].path / "model.onnx").graph
    weights = [
        onnx.numpy_helper.to_array(t) for t in graph.initializer if t.data_type == onnx.TensorProto.INT8
    ]
    assert len(weights) == 2 * 9  # in each layer, eight projections and the table of positions
    assert all((np.abs(w).max(axis=0 if w.ndim == 2 else 2) == 63).all() for w in weights)
    assert {node.input[1] for node in graph.node if node.op_type == "Gemm"} == {
        "subsampler.out.weight",
        "head.weight",
    }


def test_int8_never_goes_to_cuda(tiny_exports):
    with pytest.raises(DeviceError, match="int8"):
        OnnxRunner(tiny_exports["int8"], threads=1, cuda=True)
