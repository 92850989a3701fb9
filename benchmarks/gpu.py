"""The network on a GPU beside `transformers`, with random weights at the real sizes.

Both start from features in main memory and end with log-probabilities there. It needs only torch
and transformers; ONNX Runtime's CUDA provider is timed too where it is installed.
"""

import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.random_model import random_checkpoint
from speechseq.arrays import Floats
from speechseq.audio.units import FRAME_SECONDS, HOPS_PER_FRAME
from speechseq.models.parakeet.runner import CACHED_FRAMES, Runner
from speechseq.models.parakeet.torch_runner import TorchRunner, half_precision, load_network
from speechseq.runtime.devices import why_no_onnx_cuda, why_no_torch_cuda
from speechseq.runtime.scheduling import length_sorted_batches, read_in_order
from speechseq.store.checkpoint import Checkpoint

STEP_FRAMES = 20


def milliseconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(18):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times[3:])


def first_call_milliseconds(read: Callable[[list[Floats]], object]) -> float:
    """Real audio seldom repeats a length, so the cost of meeting a new one counts."""
    chunks = iter(random_features(range(41, 59)))
    return milliseconds(lambda: read([next(chunks)]))


def random_features(frame_counts: Sequence[int]) -> list[Floats]:
    random = np.random.default_rng(0)
    return [random.standard_normal((count * HOPS_PER_FRAME, 80), np.float32) for count in frame_counts]


def ours(runner: Runner, chunks: list[Floats]) -> None:
    for _ in read_in_order(runner, enumerate(chunks)):
        pass


@torch.inference_mode()
def theirs(model: Any, batch_frames: int, chunks: list[Floats]) -> None:
    """In the same length-sorted batches as ours."""
    lengths = {index: len(chunk) // HOPS_PER_FRAME for index, chunk in enumerate(chunks)}
    for batch in length_sorted_batches(lengths, batch_frames):
        tensors = [torch.from_numpy(chunks[index]) for index in batch]
        features = torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True).cuda().to(model.dtype)
        mask = torch.arange(features.shape[1]) < torch.tensor([len(tensor) for tensor in tensors])[:, None]
        model(features, attention_mask=mask.cuda()).logits.float().log_softmax(-1).cpu()


def live_step(runner: Runner) -> Callable[[], object]:
    past, new = random_features([CACHED_FRAMES + 1, STEP_FRAMES + 1])
    _, state = runner.step(past, None, CACHED_FRAMES)
    return partial(runner.step, new, state, 4)


def our_runners(checkpoint: Checkpoint, scratch: Path) -> dict[str, Runner]:
    runners: dict[str, Runner] = {"torch": TorchRunner(load_network(checkpoint, "cuda", half_precision()))}
    if reason := why_no_onnx_cuda():
        print(f"ONNX Runtime is not timed: {reason}")
        return runners
    from speechseq.models.parakeet.onnx_runner import OnnxRunner
    from speechseq.store.conversion import convert
    from speechseq.store.folder import ModelFolder

    scratch.mkdir()
    convert(checkpoint, scratch, "float16", "random")
    return runners | {"ONNX Runtime": OnnxRunner(ModelFolder.open(scratch), threads=1, cuda=True)}


def main() -> None:
    if reason := why_no_torch_cuda():
        raise SystemExit(f"This benchmark needs a GPU: {reason}")
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, {half_precision()}")
    with tempfile.TemporaryDirectory() as scratch:
        reference = random_checkpoint(Path(scratch)).to("cuda", half_precision())
        runners = our_runners(Checkpoint(Path(scratch)), Path(scratch) / "onnx")
    read_theirs = partial(theirs, reference, runners["torch"].batch_frames)
    workloads = {
        "64 pieces of 12 s": random_features([150] * 64),
        "300 pieces of 2 to 16 s": random_features(np.random.default_rng(0).integers(25, 201, 300).tolist()),
        "one piece of 5 s": random_features([62]),
    }
    for name, runner in runners.items():
        rows = {
            title: (milliseconds(partial(ours, runner, chunks)), milliseconds(partial(read_theirs, chunks)))
            for title, chunks in workloads.items()
        }
        rows["one piece of a new length"] = (
            first_call_milliseconds(runner.read),
            first_call_milliseconds(read_theirs),
        )
        # transformers keeps no state, so it has to read the cached frames again.
        window = random_features([CACHED_FRAMES + STEP_FRAMES])
        rows["one live step"] = (milliseconds(live_step(runner)), milliseconds(partial(read_theirs, window)))
        for title, (our_time, their_time) in rows.items():
            line = f"{title}: {name} {our_time:.1f} ms, transformers {their_time:.1f} ms"
            line += f", {their_time / our_time:.2f}x"
            if title in workloads:
                audio = sum(map(len, workloads[title])) / HOPS_PER_FRAME * FRAME_SECONDS
                line += f", {1000 * audio / our_time:.0f} times real time"
            print(line)


if __name__ == "__main__":
    main()
