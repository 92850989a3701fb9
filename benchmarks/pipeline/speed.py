"""Speed on a 10-minute file, as a share of what the int8 matrix kernels alone could do."""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

import speechseq
from export.testbed.corpus import joined, passages, write_wav
from speechseq.audio.chunking import cut_into_chunks
from speechseq.audio.decoding import AudioFile
from speechseq.audio.units import SAMPLE_RATE
from speechseq.pipeline.loading import load_pipeline
from speechseq.pipeline.stages import Pipeline
from speechseq.runtime.devices import default_threads

ROUNDS = 5
# What the encoder's weight matrices need for one second of audio.
OPERATIONS_PER_SECOND = 14.47e9
ROWS, WIDTH, WIDE, PRODUCTS = 375, 1024, 4096, 8


def matrix_chain() -> onnxruntime.InferenceSession:
    random = np.random.default_rng(0)
    nodes, weights = [], []
    for index in range(PRODUCTS):
        shape = (WIDE, WIDTH) if index % 2 else (WIDTH, WIDE)
        scale = np.full(shape[1], 1 / 36 / shape[0] ** 0.5, np.float32)
        weights.append(numpy_helper.from_array(random.integers(-63, 64, shape, np.int8), f"w{index}"))
        weights.append(numpy_helper.from_array(scale, f"s{index}"))
        inputs = [f"x{index}", f"w{index}", f"s{index}"]
        nodes.append(
            helper.make_node("DynamicQuantizeMatMul", inputs, [f"x{index + 1}"], domain="com.microsoft")
        )
    first, last = (
        helper.make_tensor_value_info(f"x{i}", TensorProto.FLOAT, [ROWS, WIDTH]) for i in (0, PRODUCTS)
    )
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph(nodes, "ceiling", [first], [last], weights)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = default_threads()
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def ceiling() -> float:
    """In times real time."""
    session, rows = matrix_chain(), np.random.default_rng(0).standard_normal((ROWS, WIDTH), np.float32)
    times = []
    for _ in range(100):
        started = time.perf_counter()
        session.run(None, {"x0": rows})
        times.append(time.perf_counter() - started)
    return 2 * ROWS * WIDTH * WIDE * PRODUCTS / statistics.median(times) / OPERATIONS_PER_SECOND


def search_seconds(pipeline: Pipeline, path: Path) -> float:
    model, total = pipeline.model.ctc("be measured"), 0.0
    for chunk in cut_into_chunks(AudioFile(path), model.chunking):
        log_probs = model.encode(chunk)
        started = time.perf_counter()
        model.decode(chunk, log_probs)
        total += time.perf_counter() - started
    return total


def main() -> None:
    samples, _ = joined(passages("speech/clean", 600))
    duration = len(samples) / SAMPLE_RATE
    pipeline = load_pipeline(device="cpu", plain=True)
    recognizer = speechseq.Recognizer(pipeline)
    speeds, shares = [], []
    with tempfile.TemporaryDirectory() as scratch:
        path = write_wav(Path(scratch) / "long.wav", [samples])
        searching = search_seconds(pipeline, path)
        for _ in range(ROUNDS):
            before = ceiling()
            started = time.perf_counter()
            recognizer.transcribe(path)
            speeds.append(duration / (time.perf_counter() - started))
            limit = (before + ceiling()) / 2  # the machine's speed drifts
            shares.append(speeds[-1] / limit)
            print(f"{speeds[-1]:.1f} times real time, ceiling {limit:.1f}: {shares[-1]:.1%}")
    speed, share = statistics.median(speeds), statistics.median(shares)
    print(f"median on {duration:.0f} s: {speed:.1f} times real time, {share:.1%} of the ceiling")
    print(f"beam search: {searching / (duration / speed):.1%} of the time")


if __name__ == "__main__":
    main()
