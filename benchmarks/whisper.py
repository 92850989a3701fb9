"""Whisper beside faster-whisper, both int8, on the same weights, beam and threads.

python -m benchmarks.whisper [MODEL] [SECONDS]
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import speechseq
from benchmarks.corpus import joined, passages, wer, write_wav
from speechseq.audio.units import SAMPLE_RATE
from speechseq.runtime.devices import default_threads
from speechseq.runtime.store import cache_folder

BEAM = 5
# It gets an environment of its own, for its pins.
PEER = [
    sys.executable,
    "-m",
    "uv",
    "run",
    "--quiet",
    "--isolated",
    "--no-project",
    "--with",
    "faster-whisper",
]


def converted_for_peer(model: str) -> Path:
    folder = cache_folder() / ".peers" / model.replace("/", "--")
    if not folder.exists():
        options = ["--model", model, "--output_dir", str(folder), "--copy_files", "tokenizer.json"]
        subprocess.run([sys.executable, "-m", "ctranslate2.converters.transformers", *options], check=True)
    return folder


def theirs(model: str, files: list[Path]) -> tuple[list[str], float]:
    script = Path(__file__).with_name("faster_whisper_peer.py")
    arguments = map(str, [script, converted_for_peer(model), BEAM, default_threads(), *files])
    result = json.loads(
        subprocess.run([*PEER, "python", *arguments], check=True, stdout=subprocess.PIPE).stdout
    )
    return result["texts"], result["seconds"]


def ours(model: str, files: list[Path]) -> tuple[list[str], float]:
    recognizer = speechseq.load(model, device="cpu", beam=BEAM, language="en")
    started = time.perf_counter()
    return [recognizer.transcribe(file).text for file in files], time.perf_counter() - started


def main(model: str = "openai/whisper-base", seconds: str = "600") -> None:
    sounds, texts = zip(
        *(joined(passages(f"speech/{name}", float(seconds) / 2)) for name in ("clean", "other")), strict=True
    )
    duration = sum(map(len, sounds)) / SAMPLE_RATE
    print(
        f"{model}: a clean and a hard file, {duration:.0f} s and {sum(len(t.split()) for t in texts)} words"
    )
    with tempfile.TemporaryDirectory() as scratch:
        files = [write_wav(Path(scratch, f"{number}.wav"), [sound]) for number, sound in enumerate(sounds)]
        for name, run in (("speechseq", ours), ("faster-whisper", theirs)):
            outputs, taken = run(model, files)
            print(
                f"{name}: WER {wer(texts, outputs):.2f}, {duration / taken:.1f} times real time", flush=True
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
