"""What four streams would gain from one batched step if their shapes were equal, and how unequal they are."""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import cast
from unittest import mock

import numpy as np

import speechseq
from export.testbed.corpus import joined, passages
from speechseq.models.parakeet.config import SUBSAMPLING
from speechseq.models.parakeet.encoder import CACHED_FRAMES, Call, FastConformerEncoder
from speechseq.pipeline.loading import load_pipeline
from speechseq.pipeline.stages import Pipeline

STREAMS = 4


def encoder_of(pipeline: Pipeline) -> FastConformerEncoder:
    return cast(FastConformerEncoder, pipeline.model.ctc("be measured").encoder)


def step_of(encoder: FastConformerEncoder, streams: int, frames: int) -> Callable[[], object]:
    def call(count: int, keep: int) -> Call:
        shape = (streams, count * SUBSAMPLING, encoder.config.mel_bands)
        features = np.random.default_rng(0).standard_normal(shape, np.float32)
        return Call(features, np.full(streams, shape[1]), np.arange(count), np.array(0), np.arange(keep))

    with encoder.pool.session() as session:
        _, state = encoder.run(session, call(CACHED_FRAMES, CACHED_FRAMES))
    step = call(frames, CACHED_FRAMES)
    return lambda: encoder.run(session, step, state)


def compare_real_steps(pipeline: Pipeline) -> None:
    encoder = encoder_of(pipeline)
    with mock.patch.object(encoder, "step", wraps=encoder.step) as step:
        speechseq.Recognizer(pipeline).stream(step=0.64).feed(joined(passages("speech/clean", 80))[0])
    calls = [call.args for call in step.call_args_list]
    frames = np.array([len(features) // SUBSAMPLING - 1 for features, _, _ in calls])
    # On a CPU, the graph takes one cache length and one advance for all its rows.
    shared = np.array([(state.frames if state else 0, advance) for _, state, advance in calls])
    batches = np.random.default_rng(0).random((1000, len(calls))).argsort()[:, :STREAMS]
    padding = frames[batches].max(axis=1).mean() / frames[batches].mean() - 1
    can_share = (shared[batches[:, 0]] == shared[batches[:, 1]]).all(axis=1).mean()
    print(f"{len(calls)} steps of 0.64 s: padding a batch of {STREAMS} adds {padding:.0%} frames,")
    print(f"  and {can_share:.0%} of pairs could share a call")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine, with --threads 1")
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    loaded = load_pipeline(plain=True, threads=arguments.threads)
    compare_real_steps(loaded)
    for length in (20, 32):  # about what a usual and a long step encode
        steps = {streams: step_of(encoder_of(loaded), streams, length) for streams in (1, STREAMS)}
        times: dict[int, list[float]] = {streams: [] for streams in steps}
        for _ in range(5):
            for streams, run in steps.items():
                began = clock()
                run()
                times[streams].append(1000 * (clock() - began) / streams)
        alone, batched = map(statistics.median, times.values())
        print(f"{length} frames: {alone:.0f} ms a stream alone, {batched:.0f} ms in a batch of {STREAMS}")
