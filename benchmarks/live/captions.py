"""Live captions against the file result on the same audio: accuracy, commit lag and processing time.

python -m benchmarks.live.captions accuracy [SECONDS]   # WER and commit lag, and a quiet room
python -m benchmarks.live.captions cost [SECONDS]       # captions, finals and readable text against a file
python -m benchmarks.live.captions finals [SECONDS]     # the wait for the final of so much speech
"""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np

import speechseq
from export.testbed.corpus import DATA, clips, joined, passages, wer
from speechseq.arrays import Floats
from speechseq.audio.sources import AudioArray
from speechseq.audio.units import FRAME, SAMPLE_RATE
from speechseq.evaluation.datasets import Utterance
from speechseq.evaluation.running import listen_to
from speechseq.models.parakeet.encoder import Call, FastConformerEncoder
from speechseq.pipeline.loading import load_pipeline
from speechseq.pipeline.stages import Pipeline
from speechseq.runtime.devices import default_threads
from speechseq.runtime.session import Session

# On one core the two agree, but other programs disturb the first less.
_CLOCK = time.process_time if default_threads() == 1 else time.perf_counter


def measure(pipeline: Pipeline, folder: str, seconds: float) -> None:
    samples, text = joined(passages(folder, seconds))
    outcome = listen_to(pipeline, Utterance(DATA / folder, text), lambda: AudioArray(samples, SAMPLE_RATE))
    live = outcome.live
    assert live
    print(f"{folder}, {outcome.seconds:.0f} s, {len(text.split())} words")
    for name, output in (("file", outcome.file_text), ("finals", live.finals), ("commits", live.commits)):
        print(f"  WER of the {name}: {wer([text], [output]):.2f}")
    print(f"  mean commit lag: {1000 * statistics.mean(live.lags):.0f} ms, without computing")
    print(f"  computing: {live.computing / outcome.seconds:.2f} of real time")


def hiss(seconds: float) -> Floats:
    return 1e-3 * np.random.default_rng(0).standard_normal(round(seconds * SAMPLE_RATE), np.float32)


def measure_cost(pipeline: Pipeline, seconds: float) -> None:
    """Each way of reading the same audio, against the mean of a plain file before and after."""
    samples, text = joined(passages("speech/other", seconds))
    recognizer = speechseq.Recognizer(pipeline)
    readable, rows, run = recognizer.using(plain=False), list[int](), FastConformerEncoder.run

    def counted(encoder: FastConformerEncoder, session: Session, call: Call, *state: Any) -> Any:
        rows.append(len(call.features) * len(call.frames))
        return run(encoder, session, call, *state)

    def transcribe(reader: speechseq.Recognizer) -> str:
        return reader.transcribe(samples, sample_rate=SAMPLE_RATE).text

    def listen(partials: bool) -> str:
        events = recognizer.listen(samples, sample_rate=SAMPLE_RATE, partials=partials)
        return " ".join(event.text for event in events if event.type == "final")

    def timed(name: str, read: Callable[[], str]) -> float:
        rows.clear()
        began, output = _CLOCK(), read()
        spent = _CLOCK() - began
        work = f"{sum(rows) * FRAME / len(samples):.2f} passes in {len(rows)} calls"
        print(f"{name}: {spent:.1f} s, {work}, WER {wer([text], [output]):.2f}")
        return spent

    # Loads the tagger, and both of the encoder's sessions.
    readable.transcribe(samples[: 2 * SAMPLE_RATE], sample_rate=SAMPLE_RATE)
    if pool := pipeline.model.pool:
        pool.expect_streams(pool.workers)
    print(f"{len(samples) / SAMPLE_RATE:.0f} s, {len(text.split())} words")
    ways = {"readable file": partial(transcribe, readable), "captions": partial(listen, True)}
    ways["--no-partials"] = partial(listen, False)
    with patch.object(FastConformerEncoder, "run", counted):
        before = timed("file", partial(transcribe, recognizer))
        times = {name: timed(name, read) for name, read in ways.items()}
        as_file = (before + timed("file", partial(transcribe, recognizer))) / 2
    print("times the file: " + ", ".join(f"{name} {spent / as_file:.2f}" for name, spent in times.items()))


def measure_finals(recognizer: speechseq.Recognizer, seconds: float, count: int = 5) -> None:
    """As from a microphone: work that is still going on when the pause ends delays the final."""
    waits = []
    for clip in sorted(clips("speech/clean"), key=lambda clip: abs(clip.duration - seconds))[:count]:
        samples, began = clip.samples(), _CLOCK()
        recognizer.transcribe(samples, sample_rate=SAMPLE_RATE)
        reading, samples = _CLOCK() - began, np.concatenate([samples, hiss(3)])
        streams = recognizer.stream(), recognizer.stream(partials=False)
        waits.append([reading, *(_wait_for_final(stream, samples) for stream in streams)])
    reading, captions, finals = 1000 * np.median(waits, axis=0)
    print(f"{seconds} s of speech takes {reading:.0f} ms to read. From the end of the pause to its final:")
    print(f"  {captions:.0f} ms with partials, {finals:.0f} ms without")


def _wait_for_final(stream: speechseq.Stream, samples: Floats) -> float:
    now = wait = 0.0
    for start in range(0, len(samples), FRAME):
        began, events = _CLOCK(), stream.feed(samples[start : start + FRAME])
        now = max(now, (start + FRAME) / SAMPLE_RATE) + _CLOCK() - began
        wait = next((now - event.at for event in events if event.type == "final"), wait)
    return wait


def measure_quiet_room(recognizer: speechseq.Recognizer) -> None:
    stream, room, started = recognizer.stream(), hiss(600), time.process_time()
    for start in range(0, len(room), FRAME):
        stream.feed(room[start : start + FRAME])
    print(f"a quiet room: {(time.process_time() - started) / 600:.1%} of a core")


def main(part: str = "accuracy", seconds: str | None = None) -> None:
    recognizer = speechseq.Recognizer(pipeline := load_pipeline(plain=True))
    if part == "cost":
        measure_cost(pipeline, float(seconds or 120))
    elif part == "finals":
        measure_finals(recognizer, float(seconds or 4))
    else:
        measure_quiet_room(recognizer)
        for name in ("speech/clean", "speech/other"):
            measure(pipeline, name, float(seconds or 600))


if __name__ == "__main__":
    main(*sys.argv[1:])
