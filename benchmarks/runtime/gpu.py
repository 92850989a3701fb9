"""A GPU's speed: the network beside `transformers`, and then whole jobs.

The network has random weights at the real sizes. Both sides start from features in main memory and end with
log-probabilities there. That needs only torch and transformers; ONNX Runtime is timed too if it has CUDA.

A whole job goes from a file to text with the real model, so it includes all that stays on the CPU.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from export.testbed.random_models import random_checkpoint
from export.testbed.workloads import random_features, report_whole_job
from speechseq.arrays import Floats
from speechseq.audio.units import FRAME_SECONDS, HOPS_PER_FRAME
from speechseq.defaults import DEFAULT_MODEL
from speechseq.models.engines import OnnxEngine, TorchEngine
from speechseq.models.families import STORE
from speechseq.models.parakeet.card_encoder import open_encoder
from speechseq.models.parakeet.encoder import CACHED_FRAMES, FastConformerEncoder
from speechseq.models.parakeet.family import PARAKEET_CTC
from speechseq.progress import no_progress
from speechseq.runtime.batching import length_sorted_batches
from speechseq.runtime.devices import why_no_onnx_cuda, why_no_torch_cuda
from speechseq.runtime.scheduling import encode_in_order
from speechseq.runtime.torch_session import half_precision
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


def ours(encoder: FastConformerEncoder, chunks: list[Floats]) -> None:
    for _ in encode_in_order(encoder, enumerate(chunks)):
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


def live_step(encoder: FastConformerEncoder) -> Callable[[], object]:
    past, new = random_features([CACHED_FRAMES + 1, STEP_FRAMES + 1])
    _, state = encoder.step(past, None, CACHED_FRAMES)
    return partial(encoder.step, new, state, 4)


def our_encoders(checkpoint: Checkpoint, scratch: Path) -> dict[str, FastConformerEncoder]:
    encoders = {"torch": open_encoder(TorchEngine(PARAKEET_CTC, checkpoint, cuda=True))}
    if reason := why_no_onnx_cuda():
        print(f"ONNX Runtime is not timed: {reason}")
        return encoders
    folder = STORE.write_converted(checkpoint, "random", scratch, "float16", no_progress)
    return encoders | {"ONNX Runtime": open_encoder(OnnxEngine(PARAKEET_CTC, folder, threads=1, cuda=True))}


def report_network() -> None:
    if reason := why_no_torch_cuda():
        raise SystemExit(f"The network's benchmark needs a GPU ({reason}); --only job needs no torch")
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, {half_precision()}")
    with tempfile.TemporaryDirectory() as scratch:
        reference = random_checkpoint(Path(scratch)).to("cuda", half_precision())
        encoders = our_encoders(Checkpoint(Path(scratch)), Path(scratch) / "onnx")
    read_theirs = partial(theirs, reference, encoders["torch"].pool.batch_frames)
    workloads = {
        "64 pieces of 12 s": random_features([150] * 64),
        "300 pieces of 2 to 16 s": random_features(np.random.default_rng(0).integers(25, 201, 300).tolist()),
        "one piece of 5 s": random_features([62]),
    }
    for name, encoder in encoders.items():
        rows = {
            title: (milliseconds(partial(ours, encoder, chunks)), milliseconds(partial(read_theirs, chunks)))
            for title, chunks in workloads.items()
        }
        rows["one piece of a new length"] = (
            first_call_milliseconds(encoder.encode),
            first_call_milliseconds(read_theirs),
        )
        # transformers keeps no state, so it has to read the cached frames again.
        window = random_features([CACHED_FRAMES + STEP_FRAMES])
        rows["one live step"] = (milliseconds(live_step(encoder)), milliseconds(partial(read_theirs, window)))
        for title, (our_time, their_time) in rows.items():
            line = f"{title}: {name} {our_time:.1f} ms, transformers {their_time:.1f} ms"
            line += f", {their_time / our_time:.2f}x"
            if title in workloads:
                audio = sum(map(len, workloads[title])) / HOPS_PER_FRAME * FRAME_SECONDS
                line += f", {1000 * audio / our_time:.0f} times real time"
            print(line)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["network", "job"])
    parser.add_argument("--model", default=DEFAULT_MODEL, help="for the whole job")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="for the whole job")
    parser.add_argument("--minutes", type=float, default=60)
    arguments = parser.parse_args()
    if arguments.only != "job":
        report_network()
    if arguments.only != "network":
        for is_readable in (False, True):
            report_whole_job(arguments.model, arguments.device, arguments.minutes, is_readable)
