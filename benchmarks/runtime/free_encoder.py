"""The work around the encoder, on an hour of interviews, beside an earlier commit. It needs `ffmpeg`.

The first run makes the files and the encoder's outputs, and keeps them in the cache folder.
"""

import argparse
import io
import json
import os
import subprocess
import sys
import tarfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import SequenceMatcher
from itertools import islice
from pathlib import Path
from typing import Any

from export.testbed.campplus import export_campplus
from export.testbed.corpus import clips, write_wav
from speechseq.audio.decoding import AudioFile
from speechseq.defaults import DEFAULT_MODEL, TRANSDUCER_MODEL
from speechseq.store.disk import cache_folder

ROOT = Path(__file__).parents[2]
FOLDER = cache_folder() / ".benchmarks" / "free-encoder"
EXCERPT_S = 300
_STEREO = ["-ar", "44100", "-ac", "2", "-b:a", "128k"]
_PICTURE = ["-f", "lavfi", "-i", "color=size=32x32:rate=25", "-c:v", "mpeg4", "-shortest"]
_ENCODINGS = {
    "hour.mp3": [*_STEREO, "-compression_level", "9"],
    "hour.mp4": [*_PICTURE, *_STEREO, "-aac_coder", "fast"],
}
# A file, and the settings besides `plain`. The earlier commit runs the plain ones.
JOBS: dict[str, tuple[str, dict[str, Any]]] = {
    "WAV": ("hour.wav", {}),
    "WAV, language given": ("hour.wav", {"language": "en"}),
    "MP3": ("hour.mp3", {}),
    "MP4": ("hour.mp4", {}),
    "readable": ("hour.wav", {"plain": False}),
    "speakers": ("excerpt.wav", {"plain": False, "speakers": "auto"}),
}

Result = dict[str, Any]


def make_files() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    if not (hour := FOLDER / "hour.wav").exists():
        write_wav(FOLDER / "new.wav", (clip.samples() for clip in clips("speech/interviews"))).rename(hour)
    write_wav(FOLDER / "excerpt.wav", islice(AudioFile(hour, block_seconds=1.024), round(EXCERPT_S / 1.024)))
    for name, options in _ENCODINGS.items():
        if not (FOLDER / name).exists():
            measure(["ffmpeg", "-y", "-v", "error", "-i", hour, *options, new := FOLDER / f"new-{name}"])
            new.rename(FOLDER / name)


def check_out(commit: str) -> Path:
    if not (folder := FOLDER / commit).exists():
        archive = subprocess.check_output(["git", "archive", commit, "speechseq"], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
    return folder


def measure(command: list[Any], checkout: Path = ROOT) -> Result:
    began = time.perf_counter()
    with subprocess.Popen(
        command, cwd=checkout, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    ) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return {
        "cpu": usage.ru_utime + usage.ru_stime,
        "wall": time.perf_counter() - began,
        "kB": usage.ru_maxrss,
    }


class Worker:
    """`replay.py`, in one checkout."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self._process = process

    def run(self, job: str, profile: bool = False) -> Result:
        """A run in which the real encoder was needed is made again."""
        file, settings = JOBS[job]
        if "speakers" in settings:
            settings = settings | {"speaker_model": str(export_campplus())}
        while (result := self._ask(file, settings, profile))["misses"]:
            print(f"{job}: {result['misses']} chunks were encoded and kept", file=sys.stderr)
        return result

    def warm_up(self, plain: bool) -> None:
        self._ask("excerpt.wav", {"plain": plain}, False)

    def _ask(self, file: str, settings: dict[str, Any], profile: bool) -> Result:
        assert self._process.stdin and self._process.stdout
        job = {"file": str(FOLDER / file), "settings": settings, "profile": profile}
        print(json.dumps(job), file=self._process.stdin, flush=True)
        return dict(json.loads(self._process.stdout.readline()))


@contextmanager
def working(checkout: Path, threads: int, plain: bool) -> Iterator[Worker]:
    command = [
        sys.executable,
        "-P",
        str(Path(__file__).with_name("replay.py")),
        str(FOLDER / "outputs"),
        str(threads),
    ]
    env = os.environ | {"PYTHONPATH": str(checkout)}
    with subprocess.Popen(
        command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        (worker := Worker(process)).warm_up(plain)
        yield worker


def best_of(results: list[Result], clock: str) -> Result:
    return min(results, key=lambda result: result[clock])


def count_changed_words(before: str, after: str) -> int:
    edits = SequenceMatcher(None, before.split(), after.split(), autojunk=False).get_opcodes()
    return sum(max(b - a, d - c) for kind, a, b, c, d in edits if kind != "equal")


def report_one_core(earlier: Path, jobs: list[str], rounds: int) -> dict[str, Result]:
    hour_s, found = sum(clip.duration for clip in clips("speech/interviews")), dict[str, Result]()
    with working(earlier, 1, plain=True) as old, working(ROOT, 1, "readable" not in jobs) as new:
        for job in jobs:
            file, settings = JOBS[job]
            stages = new.run(job, profile=True)["stages"]  # first, since it loads what the job needs
            workers = [new, old] if settings.get("plain", True) else [new]
            runs = [[worker.run(job) for worker in workers] for _ in range(rounds if job == "WAV" else 1)]
            found[job], *before = (best_of(list(results), "cpu") for results in zip(*runs, strict=True))
            cpu, seconds = found[job]["cpu"], hour_s if file.startswith("hour") else EXCERPT_S
            print(f"{job}: {cpu:.2f} s of CPU, {seconds / cpu:.0f} times real time")
            for then in before:
                changed = count_changed_words(then["text"], found[job]["text"])
                print(
                    f"    {cpu / then['cpu']:.2f} of the {then['cpu']:.2f} s before; {changed} words changed"
                )
            if file in _ENCODINGS and "WAV" in found:
                theirs, more = time_ffmpeg(FOLDER / file), cpu - found["WAV"]["cpu"]
                print(f"    {more:.2f} s more than WAV: {more / theirs:.2f} times ffmpeg's {theirs:.2f} s")
            report_stages(stages, seconds / cpu)
    return found


def time_ffmpeg(file: Path) -> float:
    decoding = ["-threads", "1", "-i", file, "-vn", "-ac", "1", "-ar", "16000", "-f", "null", "-"]
    return float(measure(["ffmpeg", "-v", "error", *decoding])["cpu"])


def report_stages(seconds: dict[str, float], speed: float) -> None:
    shares = Counter({stage: spent / sum(seconds.values()) for stage, spent in seconds.items()})
    print("    " + ", ".join(f"{stage} {share:.0%}" for stage, share in shares.most_common()))
    reader = shares["reading"] + shares["spectrogram and chunks"]
    on_cpu = 1 - shares["language check"] - shares["marks"]
    if shares["speakers"] < 0.01:  # whose work is only in part a network's
        least, most = speed / on_cpu, speed / max(reader, on_cpu - reader)
        print(f"    calculated, with all networks free: {least:.0f} without overlap, {most:.0f} with it")


def report_two_cores(one_core: dict[str, Result], rounds: int) -> None:
    jobs = [job for job in one_core if job not in ("MP4", "speakers")]
    with working(ROOT, 2, plain="readable" not in jobs) as worker:
        for job in jobs:
            wall = best_of([worker.run(job) for _ in range(rounds if job == "WAV" else 1)], "wall")["wall"]
            print(f"{job}, two cores against one: {one_core[job]['wall'] / wall:.2f} times")


def report_real_encoder(earlier: Path) -> None:
    """With loading."""
    command = [sys.executable, "-m", "speechseq", "transcribe", "--plain", "--device", "cpu"]
    for model, threads in (DEFAULT_MODEL, "2"), (TRANSDUCER_MODEL, "2"), (DEFAULT_MODEL, "1"):
        for when, checkout in [("before", earlier), ("now", ROOT)][threads == "1" :]:
            result = measure(
                [*command, "--model", model, "--threads", threads, FOLDER / "excerpt.wav"], checkout
            )
            speed, gigabytes = EXCERPT_S / result["wall"], result["kB"] * 1024 / 1e9
            print(
                f"real {model}, --threads {threads}, {when}: {speed:.1f} times real time, {gigabytes:.2f} GB"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default="8fb1957", metavar="COMMIT")
    parser.add_argument("--jobs", nargs="+", choices=list(JOBS), default=list(JOBS))
    parser.add_argument("--rounds", type=int, default=2, help="of the first job")
    parser.add_argument("--one-core", action="store_true", help="leave out what needs an idle machine")
    arguments = parser.parse_args()
    make_files()
    found = report_one_core(earlier := check_out(arguments.against), arguments.jobs, arguments.rounds)
    if not arguments.one_core:
        report_two_cores(found, arguments.rounds)
        report_real_encoder(earlier)


if __name__ == "__main__":
    main()
