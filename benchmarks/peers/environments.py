"""Runs an engine in a process of its own, and each peer in an environment of its own."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from speechseq.store.disk import cache_folder

_PACKAGES = {
    "faster-whisper": ["faster-whisper"],
    "transformers": ["transformers>=5", "torch", "librosa"],
    "pyctcdecode": ["pyctcdecode", "kenlm"],
    "openWakeWord": ["pyopen-wakeword"],
    "microWakeWord": ["pymicro-wakeword"],
    "PocketSphinx": ["pocketsphinx", "numpy"],
    "onnx-asr": ["onnx-asr[cpu]"],
    "sherpa-onnx": ["sherpa-onnx", "numpy"],
}


def python_of(engine: str) -> list[str]:
    if engine == "speechseq":
        return [sys.executable]
    packages = [f"--with={package}" for package in _PACKAGES[engine]]
    return [sys.executable, "-m", "uv", "run", "--quiet", "--isolated", "--no-project", *packages, "python"]


def run_engine(script: str, engine: str, **job: Any) -> dict[str, Any]:
    """The script's results, with its `start-up` in seconds and its peak `memory` in bytes."""
    given = json.dumps(job | {"engine": engine}, default=str)
    command = [*python_of(engine), "-m", f"benchmarks.peers.{script}"]
    done = subprocess.run(
        command, input=given, stdout=subprocess.PIPE, text=True, check=True, cwd=Path(__file__).parents[2]
    )
    result: dict[str, Any] = json.loads(done.stdout)
    return result


def converted_for_faster_whisper(model: str) -> Path:
    folder = cache_folder() / ".peers" / model.replace("/", "--")
    if not folder.exists():
        options = ["--model", model, "--output_dir", str(folder), "--copy_files", "tokenizer.json"]
        subprocess.run([sys.executable, "-m", "ctranslate2.converters.transformers", *options], check=True)
    return folder


def exported_as_nemo() -> Path:
    """The default model. It takes minutes and 3 GB, once."""
    folder = cache_folder() / ".peers" / "nemo-ctc"
    if not (folder / "vocab.txt").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        command = [sys.executable, "-m", "benchmarks.peers.nemo_export", str(folder)]
        subprocess.run(command, check=True, cwd=Path(__file__).parents[2])
    return folder
