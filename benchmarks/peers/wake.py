"""The trials of `benchmarks.wake.typed` through each engine: every "alexa", and a third of all the rest."""

import statistics
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.peers.environments import run_engine
from export.testbed.corpus import Clip, clips
from export.testbed.wake_trials import BACKGROUND, in_kitchen
from speechseq.arrays import Floats
from speechseq.audio.samples import as_pcm

SHARED_PHRASE = "alexa"  # the only one that the peers ship a model for
_MISSING_FROM_SPHINX = {"chatterbox": "CH AE T ER B AA K S"}


def play_to(engine: str, scenes: Iterable[Floats], phrases: list[str], **options: Any) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        with (audio := Path(scratch, "clips.pcm")).open("wb") as file:
            sizes = [file.write(as_pcm(scene / max(np.abs(scene).max(), 1))) for scene in scenes]
        return run_engine("spotters", engine, audio=audio, sizes=sizes, phrases=phrases, **options)


def measure(name: str, engine: str, spoken: list[Clip], background: list[Clip], **options: Any) -> float:
    """Prints a row, and gives the share of a core."""
    everything, hours = sorted({clip.text for clip in spoken}), sum(c.duration for c in background) / 3600
    result = play_to(engine, map(in_kitchen, spoken + background), everything, **options)

    def accuracy(phrases: list[str]) -> str:
        calls, rest = list(zip(spoken, result["fired"], strict=False)), result["fired"][len(spoken) :]
        missed = [statistics.mean(p not in heard for clip, heard in calls if clip.text == p) for p in phrases]
        alarms = sum(phrase in phrases for heard in rest for phrase in heard)
        return f"{statistics.mean(missed):.1%} at {alarms / len(phrases) / hours:.2f}"

    cells = [accuracy([SHARED_PHRASE]), accuracy(everything) if len(everything) > 1 else ""]
    cells += [f"{result['share']:.1%}", f"{result['memory'] / 1e9:.2f} GB", f"{result['start-up']:.1f} s"]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)
    return float(result["share"])


def main() -> None:
    shared = [clip for clip in clips("wake/phrases") if clip.text == SHARED_PHRASE]
    spoken = shared + [clip for clip in clips("wake/phrases") if clip.text != SHARED_PHRASE][::3]
    background = [clip for name in BACKGROUND for clip in clips(name)][::3]
    print(f"missed at false alarms an hour, in {sum(clip.duration for clip in background) / 3600:.1f} hours")
    print(f"| | {SHARED_PHRASE} | mean of all | share of a core | peak memory | start-up |")
    ours = measure("speechseq", "speechseq", spoken, background, light=False)
    measure("speechseq `--light`", "speechseq", spoken, background, light=True)
    shares = {name: measure(name, name, shared, background) for name in ("openWakeWord", "microWakeWord")}
    name = "PocketSphinx"
    shares[name] = measure(name, name, spoken, background, pronunciations=_MISSING_FROM_SPHINX)
    for name, share in shares.items():
        print(f"two stages, with all phrases, take {ours / share:.2f} times the processor time of {name}")
