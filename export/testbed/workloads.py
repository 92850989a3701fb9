"""Work for a device that needs no corpus: random features, and a long file of synthetic speech."""

import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.units import HOPS_PER_FRAME, SAMPLE_RATE
from speechseq.defaults import Device

RECORDINGS = Path(__file__).parents[2] / "recordings"


def random_features(frame_counts: Sequence[int]) -> list[Floats]:
    random = np.random.default_rng(0)
    return [random.standard_normal((count * HOPS_PER_FRAME, 80), np.float32) for count in frame_counts]


def report_whole_job(model: str, device: Device, minutes: float, readable: bool) -> None:
    """On the repository's synthetic recordings, one after another."""
    import speechseq
    from export.testbed.corpus import decode, write_wav

    speech = np.concatenate([decode(path) for path in sorted(RECORDINGS.glob("*.wav"))])
    recognizer = speechseq.load(model, device=device, plain=not readable)
    recognizer.transcribe(speech, sample_rate=SAMPLE_RATE)  # the first call to each network is slow
    with tempfile.TemporaryDirectory() as scratch:
        file = write_wav(Path(scratch, "long.wav"), [np.resize(speech, round(minutes * 60 * SAMPLE_RATE))])
        started = time.perf_counter()
        times = [time.perf_counter() - started for _ in recognizer.segments(file)]
        speed = 60 * minutes / (time.perf_counter() - started)
    first = f"first words after {times[0]:.2f} s" if times else "no words"
    text = "readable" if readable else "plain"
    print(f"{minutes:g} minutes to {text} text: {speed:.0f} times real time, {first}")
