"""Live captions of single utterances, beside the engines that give a guess while someone speaks."""

import tempfile
from pathlib import Path
from typing import Any

from benchmarks.peers.environments import exported_as_nemo, run_engine
from export.testbed.corpus import clips, wer, write_wav
from speechseq.defaults import DEFAULT_MODEL
from speechseq.runtime.devices import default_threads


def main() -> None:
    chosen = clips("speech/other", "quick.jsonl")[::5]
    rows: dict[str, tuple[str, dict[str, Any]]] = {
        "speechseq": ("speechseq", {"model": DEFAULT_MODEL, "partials": True}),
        "speechseq `--no-partials`": ("speechseq", {"model": DEFAULT_MODEL, "partials": False}),
        "sherpa-onnx, int8": ("sherpa-onnx", {"model": exported_as_nemo()}),
        "PocketSphinx": ("PocketSphinx", {"model": ""}),
    }
    seconds = sum(clip.duration for clip in chosen)
    print(f"{len(chosen)} utterances, {seconds:.0f} s\n| | WER | share of real time | peak memory |")
    with tempfile.TemporaryDirectory() as scratch:
        files = [write_wav(Path(scratch, f"{n}.wav"), [clip.samples()]) for n, clip in enumerate(chosen)]
        for name, (engine, job) in rows.items():
            result = run_engine("captioners", engine, files=files, threads=default_threads(), **job)
            errors, share = wer([clip.text for clip in chosen], result["texts"]), result["seconds"] / seconds
            print(f"| {name} | {errors:.2f} | {share:.2f} | {result['memory'] / 1e9:.2f} GB |", flush=True)


if __name__ == "__main__":
    main()
