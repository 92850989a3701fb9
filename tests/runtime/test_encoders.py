import gc
import threading
import weakref

import numpy as np
import onnx
import pytest
import torch

from export.testbed.workloads import random_features
from speechseq import DeviceError
from speechseq.models.parakeet.config import FastConformerConfig
from speechseq.models.parakeet.encoder import CACHED_FRAMES, FastConformerEncoder
from speechseq.models.parakeet.network import load_network
from speechseq.runtime.batching import length_sorted_batches
from speechseq.runtime.onnx_session import OnnxSession
from speechseq.runtime.pool import SessionPool
from speechseq.runtime.scheduling import encode_in_order
from speechseq.store.checkpoint import Checkpoint
from tests.networks import onnx_encoder, torch_card_encoder, torch_encoder


@pytest.fixture
def reference(tiny):
    return torch_encoder(load_network(Checkpoint(tiny)))


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-5), ("float16", 0.01), ("int8", 0.05)])
def test_one_graph_follows_torch_in_batches_and_steps(tiny_exports, reference, precision, tolerance):
    encoder = onnx_encoder(tiny_exports[precision], threads=1)
    chunks = random_features([30, 1, 400, 7])
    for chunk, log_probs in zip(chunks, encoder.encode(chunks), strict=True):
        assert np.abs(log_probs - reference.encode([chunk])[0]).mean() < tolerance
    our_state = their_state = None
    for features, advance in zip(random_features([2, 21, 150, 18, 30]), [0, 7, 140, 1, 29], strict=True):
        actual, our_state = encoder.step(features, our_state, advance)
        expected, their_state = reference.step(features, their_state, advance)
        assert np.abs(actual - expected).mean() < tolerance
    assert our_state.frames == CACHED_FRAMES


def test_both_engines_give_the_same_values_from_inside(tiny_exports, reference):
    chunks = np.stack(random_features([12, 12]))
    log_probs, values = onnx_encoder(tiny_exports["float32"], threads=1).encode_with_values(chunks, (0, 1))
    np.testing.assert_allclose(log_probs, reference.encode(list(chunks)), atol=1e-4)
    width = reference.config.width
    np.testing.assert_allclose(
        values[1:, :, width:], reference.encode_with_values(chunks[1:], [1])[1], atol=1e-4
    )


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
        reference.encode(random_features([401]))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_the_batched_path_of_gpus_on_the_cpu(tiny, reference, monkeypatch, dtype):
    encoder = torch_card_encoder(load_network(Checkpoint(tiny), dtype=dtype))
    encoder.pool.batch_frames, sizes, read = 320, [], encoder.encode_on
    monkeypatch.setattr(
        encoder, "encode_on", lambda on, chunks: sizes.append(len(chunks)) or read(on, chunks)
    )
    chunks = random_features(np.random.default_rng(0).integers(1, 60, 40))
    chunks[5] = None
    results = list(encode_in_order(encoder, enumerate(chunks)))
    assert [index for index, _ in results] == list(range(40))
    assert results.pop(5) == (5, None)
    assert max(sizes) > 3
    for index, log_probs in results:
        error = np.abs(log_probs - reference.encode([chunks[index]])[0]).mean()
        assert error < (1e-5 if dtype == torch.float32 else 0.05)


def test_batches_are_sorted_and_stay_within_their_budget():
    assert length_sorted_batches({0: 10, 1: 50, 2: 200, 3: 45, 4: 12, 5: 30}, 100) == [[2], [1, 3], [5, 4, 0]]


def test_workers_keep_the_order_and_read_only_a_little_ahead(tiny_exports, reference):
    encoder, chunks = onnx_encoder(tiny_exports["float32"], threads=2), random_features(range(60, 0, -1))
    jobs = enumerate(chunks)
    results = encode_in_order(encoder, jobs)
    for expected, (index, log_probs) in zip(range(20), results, strict=False):
        assert index == expected
        np.testing.assert_allclose(log_probs, reference.encode([chunks[index]])[0], atol=1e-4)
    assert next(jobs)[0] < 35
    assert encoder.encode(chunks[:1])[0].shape == (60, 28)  # the session that made room is opened again


class Sessions:
    """Records the threads of each session that is opened, and which are still held."""

    def __init__(self, folder):
        self.opened, self.held, self._folder = [], weakref.WeakKeyDictionary(), folder

    def encoder(self, cores=2):
        def open_session(threads):
            self.opened.append(threads)
            self.held[session := OnnxSession(self._folder.path / "model.onnx", threads)] = threads
            return session

        config = FastConformerConfig(**self._folder.architecture)
        return FastConformerEncoder(config, SessionPool(open_session, cores))


def test_long_files_hold_the_weights_once_and_mixed_ones_stop_reloading(tiny_exports):
    encoder = (sessions := Sessions(tiny_exports["float32"])).encoder()
    for count, held in (9, [1]), (9, [1]), (1, [2]), (9, [1, 2]), (1, [1, 2]), (9, [1, 2]):
        assert len(list(encode_in_order(encoder, enumerate(random_features([5] * count))))) == count
        gc.collect()
        assert sorted(sessions.held.values()) == held
    assert sessions.opened == [2, 1, 2, 1]


def test_a_gap_that_is_read_again_during_a_long_file_loads_no_second_copy(tiny_exports):
    encoder, chunks = (sessions := Sessions(tiny_exports["float32"])).encoder(), random_features([5] * 9)
    for _ in encode_in_order(encoder, enumerate(chunks)):
        encoder.encode(chunks[:1])
    assert sessions.opened == [2, 1]


def test_a_file_has_a_chunk_on_each_of_many_cores(tiny_exports, monkeypatch):
    encoder = (sessions := Sessions(tiny_exports["float32"])).encoder(cores=24)
    together, chunks = threading.Barrier(24, timeout=60), random_features([6] + [5] * 48)
    monkeypatch.setattr(
        encoder, "encode_on", lambda _, batch, *__: (len(batch[0]) > 40 or together.wait(), batch)[1]
    )
    assert len(list(encode_in_order(encoder, enumerate(chunks)))) == 49
    assert sessions.opened == [8, 1]


def test_crowded_streams_get_a_core_each_and_keep_their_state(tiny_exports):
    encoder, [features] = (sessions := Sessions(tiny_exports["float32"])).encoder(), random_features([20])
    _, state = encoder.step(features, None, 5)
    expected, _ = encoder.step(features, state, 5)
    assert sessions.opened == [2]
    with encoder.pool.session():  # another stream's call
        np.testing.assert_allclose(encoder.step(features, state, 5)[0], expected, atol=1e-5)
    threads = []
    for _ in range(20):
        with encoder.pool.session() as session:
            threads.append(sessions.held[session])
    assert threads == [1] * 15 + [2] * 5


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
        onnx_encoder(tiny_exports["int8"], threads=1, cuda=True)
