"""The calls and meetings through sherpa-onnx's diarization and ours, with the same two networks and words."""

import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import onnx

from benchmarks.peers.environments import run_engine
from benchmarks.pipeline.speakers import Counts, format_row, kind_of, measure_real
from export.testbed.campplus import export_campplus
from export.testbed.corpus import decode, read_conversations, write_wav
from speechseq.audio.units import SAMPLE_RATE
from speechseq.evaluation.scores.diarization import count_errors
from speechseq.models.speakers.loading import SEGMENTATION
from speechseq.progress import no_progress
from speechseq.results import Turn, Word
from speechseq.store.downloads import fetch_file

# sherpa-onnx's default, and one that joins more.
THRESHOLDS = (0.5, 0.75)
# What sherpa-onnx reads from its own export of the same network.
_METADATA = {
    "num_speakers": "3",
    "powerset_max_classes": "2",
    "num_classes": "7",
    "sample_rate": "16000",
    "window_size": "160000",
    "receptive_field_size": "991",
    "receptive_field_shift": "270",
}


def attribute(word: Word, turns: Sequence[Turn]) -> Word:
    """The same rule for both: the nearest turn, and of two at once the longer."""
    middle = (word.start + word.end) / 2
    fits = [
        (max(turn.start - middle, middle - turn.end, 0), turn.start - turn.end, turn.speaker)
        for turn in turns
    ]
    return replace(word, speaker=min(fits)[2] if fits else "")


def main() -> None:
    conversations, words = read_conversations(), measure_real()
    audio = list(map(decode, conversations))
    with tempfile.TemporaryDirectory() as scratch:
        files = [write_wav(Path(scratch, f"{number}.wav"), [samples]) for number, samples in enumerate(audio)]
        model = onnx.load(fetch_file(SEGMENTATION, no_progress))
        onnx.helper.set_model_props(model, _METADATA)
        onnx.save(model, segmentation := Path(scratch, "segmentation.onnx"))

        def measure(name: str, engine: str, **job: Any) -> None:
            result = run_engine(
                "diarizers", engine, files=files, embedder=export_campplus(), threads=1, **job
            )
            counts = defaultdict[str, list[Counts]](list)
            for index, (path, reference) in enumerate(conversations.items()):
                turns = [Turn(*turn) for turn in result["turns"][index]]
                attributed = [attribute(word, turns) for word in words[index]]
                counts[kind_of(path)].append(
                    count_errors(reference, turns, attributed, len(audio[index]) / SAMPLE_RATE)
                )
            print(*(format_row(f"{name}, {kind}", found) for kind, found in counts.items()), sep="\n")
            print(f"{name}: {result['cpu']:.0f} s of CPU, {result['memory'] / 1e6:.0f} MB", flush=True)

        measure("speechseq", "speechseq")
        for threshold in THRESHOLDS:
            measure(
                f"sherpa-onnx at {threshold}", "sherpa-onnx", segmentation=segmentation, threshold=threshold
            )
