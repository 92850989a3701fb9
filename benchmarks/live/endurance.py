"""Hours of audio through the commands: is the end like the start, in memory, times and accuracy?

python -m benchmarks.live.endurance [wake|listen|transcribe]...

One scene is repeated, so that any difference between its rounds comes from the running time.
"""

import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks.pipeline.footprint import COMMAND
from export.testbed.corpus import clips, joined, passages, wer, write_wav
from export.testbed.wake_trials import in_noise
from speechseq.arrays import Floats
from speechseq.audio.units import SAMPLE_RATE

PHRASES = ("computer", "smart mirror")
# Not a multiple of any step, so that each round meets the steps differently.
SCENE_SECONDS = 600.1


def in_a_room(sound: Floats) -> Floats:
    scene = 3e-4 * np.random.default_rng(0).standard_normal(round(SCENE_SECONDS * SAMPLE_RATE), np.float32)
    scene[5 * SAMPLE_RATE :][: len(sound)] += sound
    return scene


def replay(scene: Floats, hours: int, *arguments: str) -> list[dict[str, Any]]:
    """The lines of JSON that the command prints for a file, which is its last argument."""
    with tempfile.TemporaryDirectory() as scratch:
        path = write_wav(Path(scratch, "day.wav"), repeat(scene, round(hours * 3600 / SCENE_SECONDS)))
        process, sizes = psutil.Popen([*COMMAND, *arguments, path], stdout=subprocess.PIPE), list[int]()

        def watch() -> None:
            with contextlib.suppress(psutil.NoSuchProcess):
                while size := process.memory_info().rss:
                    sizes.append(size)
                    time.sleep(0.5)

        (watcher := threading.Thread(target=watch)).start()
        output, _ = process.communicate()
        watcher.join()
    if process.returncode:
        raise SystemExit(f"{arguments[0]} failed")
    peaks = " ".join(f"{quarter.max() / 1e9:.3f}" for quarter in np.array_split(sizes, 4))
    print(f"{arguments[0]}, {hours} hours; peak GB in each quarter of the run: {peaks}")
    return [json.loads(line) for line in output.splitlines()]


def by_round(timed: Sequence[dict[str, Any]], key: str) -> list[list[tuple[str, float]]]:
    """Each text, with its end in the time of its own round."""
    rounds: dict[int, list[tuple[str, float]]] = {}
    for item in timed:
        number, end = divmod(item["end"], SCENE_SECONDS)
        rounds.setdefault(int(number), []).append((item[key].strip(), end))
    return [rounds.get(number, []) for number in range(max(rounds) + 1)]


def report_drift(rounds: list[list[tuple[str, float]]]) -> None:
    first, last = dict(rounds[0]), dict(rounds[-1])
    drift = statistics.median(last[text] - first[text] for text in first.keys() & last.keys())
    print(f"  from the first round to the last of {len(rounds)}, times move by {1000 * drift:+.0f} ms")


def report_words(segments: Sequence[dict[str, Any]], text: str) -> None:
    rounds = by_round([word for segment in segments for word in segment["words"]], "word")
    report_drift(rounds)
    print("  WER by round:", *(f"{wer([text], [' '.join(w for w, _ in heard)]):.1f}" for heard in rounds))


def wake() -> None:
    calls = [
        clip for phrase in PHRASES for clip in [c for c in clips("wake/phrases") if c.text == phrase][:5]
    ]
    talk, _ = joined(passages("speech/clean", 100))
    scene = in_a_room(np.concatenate([talk, *(in_noise(c.samples(), c.path.name) for c in calls)]))
    rounds = by_round(replay(scene, 8, "wake", *PHRASES, "--json", "--input"), "phrase")
    report_drift(rounds)
    print(f"  events by round, for {len(calls)} calls:", *map(len, rounds))


def listen() -> None:
    talk, text = joined(passages("speech/clean", 100))
    events = replay(in_a_room(talk), 2, "listen", "--plain", "--threads=1", "--json", "--input")
    report_words([event for event in events if event["type"] == "final"], text)


def transcribe() -> None:
    talk, text = joined(passages("speech/clean", 560))
    [transcript] = replay(in_a_room(talk), 3, "transcribe", "--plain", "-f", "json")
    report_words(transcript["segments"], text)


if __name__ == "__main__":
    for part in (wake, listen, transcribe):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
