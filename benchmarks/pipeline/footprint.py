"""What the command costs: the first conversion, `--help`, time to the first words, and peak memory."""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from export.testbed.corpus import joined, passages, write_wav
from speechseq.audio.units import SAMPLE_RATE
from speechseq.store.disk import cache_folder
from speechseq.store.downloads import ORIGINALS

COMMAND = [sys.executable, "-m", "speechseq"]
SHORT_CLIP = Path(__file__).parents[2] / "recordings" / "hello.wav"


def report_time_and_memory(title: str, *arguments: str | Path) -> None:
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([*COMMAND, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    if process.returncode:
        raise SystemExit(f"{title} failed")
    print(f"{title}: {time.perf_counter() - started:.1f} s, peak {peak / 1e9:.2f} GB")


def seconds_to_first_line(*arguments: str | Path) -> float:
    started = time.perf_counter()
    with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.PIPE) as process:
        assert process.stdout and process.stdout.readline()
        elapsed = time.perf_counter() - started
        process.terminate()
    return elapsed


def main() -> None:
    samples, _ = joined(passages("speech/clean", 640))
    minutes = [samples[start * 60 * SAMPLE_RATE :][: 60 * SAMPLE_RATE] for start in range(10)]
    subprocess.run([*COMMAND, "models", "fetch", "--keep-download"], check=True, stdout=subprocess.DEVNULL)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, ORIGINALS).symlink_to(cache_folder() / ORIGINALS)
        os.environ["SPEECHSEQ_CACHE"] = scratch
        # As after `pip install`, Python's own compiling is done once and kept.
        os.environ["PYTHONPYCACHEPREFIX"] = f"{scratch}/.bytecode"
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        report_time_and_memory("conversion", "models", "fetch")
        files = {n: write_wav(Path(scratch) / f"{n}.wav", minutes[:n]) for n in (1, 10)}
        for title, path in (("a short clip", SHORT_CLIP), ("a long file", files[10])):
            wait = statistics.median(seconds_to_first_line("transcribe", "--plain", path) for _ in range(5))
            print(f"first words of {title}: {wait:.1f} s")
        for count, path in files.items():
            report_time_and_memory(f"transcribe, {count} min", "transcribe", "--plain", "-f", "json", path)
        report_time_and_memory("listen, 1 min", "listen", "--plain", "--input", files[1])
        print(f"--help: {statistics.median(seconds_to_first_line('--help') for _ in range(9)):.2f} s")


if __name__ == "__main__":
    main()
