"""A 10-minute file and a hundred utterances, through each recogniser."""

import statistics
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.peers.environments import converted_for_faster_whisper, run_engine
from benchmarks.pipeline.footprint import SHORT_CLIP
from benchmarks.pipeline.speed import ceiling
from export.testbed.corpus import clips, joined, passages, wer, write_wav
from speechseq.audio.chunking import cut_into_chunks
from speechseq.audio.units import SAMPLE_RATE
from speechseq.defaults import DEFAULT_MODEL
from speechseq.runtime.devices import default_threads

TRANSDUCER = "nvidia/parakeet-tdt-0.6b-v3"
WHISPER_BEAM = 5


class Task(NamedTuple):
    files: list[Path]
    texts: list[str]  # one for each file, or one for all
    seconds: float


def measure(name: str, engine: str, model: str | Path, tasks: list[Task], **settings: Any) -> list[float]:
    """Prints a row, and gives each task's speed in times real time."""
    job = {"model": model, "threads": default_threads(), "groups": [task.files for task in tasks]}
    result = run_engine("recognisers", engine, first=SHORT_CLIP, **job, **settings)
    cells, speeds = [], []
    for task, group in zip(tasks, result["groups"], strict=True):
        texts = group["texts"] if len(task.texts) > 1 else [" ".join(group["texts"])]
        speeds.append(task.seconds / group["seconds"])
        cells.append(f"{wer(task.texts, texts):.2f} at {speeds[-1]:.1f}")
    costs = f"{result['memory'] / 1e9:.2f} GB | {result['start-up']:.1f} s"
    print(f"| {name} | {' | '.join([*cells, ''][:2])} | {costs} |", flush=True)
    return speeds


def write_tasks(folder: Path, seconds: float = 600) -> tuple[Task, Task, Task]:
    """The long file, the same in our chunks for an engine that cannot cut it, and the utterances."""
    samples, text = joined(passages("speech/clean", seconds))
    whole = Task([write_wav(folder / "long.wav", [samples])], [text], len(samples) / SAMPLE_RATE)
    chunks = enumerate(cut_into_chunks([samples]))
    in_pieces = whole._replace(files=[write_wav(folder / f"piece-{n}.wav", [p.samples]) for n, p in chunks])
    quick = clips("speech/other", "quick.jsonl")[:: max(round(600 / seconds), 1)]
    files = [write_wav(folder / f"{n}.wav", [clip.samples()]) for n, clip in enumerate(quick)]
    return whole, in_pieces, Task(files, [clip.text for clip in quick], sum(clip.duration for clip in quick))


def main() -> None:
    print("WER at times real time\n| | 10-minute file | utterances | peak memory | start-up |")
    with tempfile.TemporaryDirectory() as scratch:
        whole, in_pieces, utterances = write_tasks(Path(scratch))
        ceilings = [ceiling()]
        plain = measure("speechseq `--plain`", "speechseq", DEFAULT_MODEL, [whole, utterances], plain=True)
        ceilings.append(ceiling())
        [readable] = measure("speechseq", "speechseq", DEFAULT_MODEL, [whole])
        whispers = {}
        for size in ("small", "base"):
            folder = converted_for_faster_whisper(f"openai/whisper-{size}")
            name = f"faster-whisper {size}"
            [whispers[name]] = measure(name, "faster-whisper", folder, [whole], beam=WHISPER_BEAM)
        same = measure("`transformers`", "transformers", DEFAULT_MODEL, [in_pieces, utterances])
        transducer = measure("speechseq, transducer", "speechseq", TRANSDUCER, [whole, utterances])
        theirs = measure("`transformers`, transducer", "transformers", TRANSDUCER, [in_pieces, utterances])
    limit = statistics.mean(ceilings)
    print(f"the long file, --plain: {plain[0] / limit:.0%} of the ceiling, which is {limit:.1f}")
    for name, speed in whispers.items():
        print(f"the long file: {plain[0] / speed:.1f} times {name}, or readable {readable / speed:.1f}")
    for name, ours, peer in (("CTC", plain, same), ("transducer", transducer, theirs)):
        print(f"{name}: {ours[0] / peer[0]:.1f} times transformers, on utterances {ours[1] / peer[1]:.1f}")
