"""Live captions against the file result on the same audio: accuracy, commit lag and processing time.

python -m benchmarks.live [SECONDS]
"""

import statistics
import sys
import time
from typing import Any
from unittest.mock import patch

import numpy as np

import speechseq
from benchmarks.corpus import DATA, clips, joined, passages, wer
from speechseq.arrays import Floats
from speechseq.audio.sources import AudioArray
from speechseq.audio.units import FRAME, SAMPLE_RATE
from speechseq.evaluation.datasets import Utterance
from speechseq.evaluation.running import listen_to
from speechseq.live.captions import Caption


def measure(recognizer: speechseq.Recognizer, folder: str, seconds: float) -> None:
    samples, text = joined(passages(folder, seconds))
    outcome = listen_to(recognizer, Utterance(DATA / folder, text), lambda: AudioArray(samples, SAMPLE_RATE))
    live = outcome.live
    assert live
    print(f"{folder}, {outcome.seconds:.0f} s, {len(text.split())} words")
    for name, output in (("file", outcome.file_text), ("finals", live.finals), ("commits", live.commits)):
        print(f"  WER of the {name}: {wer([text], [output]):.2f}")
    print(f"  mean commit lag: {1000 * statistics.mean(live.lags):.0f} ms, without computing")
    share, step = live.computing / outcome.seconds, recognizer.stream().step
    print(f"  computing: {share:.2f} of real time, {1000 * step * share:.0f} ms a step")


def hiss(seconds: float) -> Floats:
    return 1e-3 * np.random.default_rng(0).standard_normal(round(seconds * SAMPLE_RATE), np.float32)


def measure_finals(recognizer: speechseq.Recognizer, seconds: float) -> None:
    """The whole step that closes an utterance, and the part of it after the end is detected."""
    waits, closings, close = [], list[float](), Caption.close

    def timed_close(*arguments: Any) -> Any:
        began, events = time.perf_counter(), close(*arguments)
        closings.append(time.perf_counter() - began)
        return events

    with patch.object(Caption, "close", timed_close):
        for clip in sorted(clips("speech/clean"), key=lambda clip: abs(clip.duration - seconds))[:9]:
            stream, samples = recognizer.stream(), np.concatenate([clip.samples(), hiss(3)])
            for start in range(0, len(samples), FRAME):
                began = time.perf_counter()
                if any(event.type == "final" for event in stream.feed(samples[start : start + FRAME])):
                    waits.append((time.perf_counter() - began, closings[-1]))
    whole, closing = 1000 * np.median(waits, axis=0)
    print(f"the final of {seconds} s of speech: {closing:.0f} ms from detection, {whole:.0f} ms for the step")


def measure_quiet_room(recognizer: speechseq.Recognizer) -> None:
    stream, room, started = recognizer.stream(), hiss(600), time.process_time()
    for start in range(0, len(room), FRAME):
        stream.feed(room[start : start + FRAME])
    print(f"a quiet room: {(time.process_time() - started) / 600:.1%} of a core")


def main(seconds: str = "600") -> None:
    recognizer = speechseq.load(plain=True)
    for length in (4, 10):
        measure_finals(recognizer, length)
    measure_quiet_room(recognizer)
    for name in ("speech/clean", "speech/other"):
        measure(recognizer, name, float(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
