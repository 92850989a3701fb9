"""`speechseq record --prompts`: shows sentences one by one, and saves each reading into a manifest."""

import io
import itertools
import json
import queue
import shlex
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.samples import as_pcm
from speechseq.audio.units import SAMPLE_RATE
from speechseq.audio.wav import wav_writer
from speechseq.cli.common import console
from speechseq.cli.common.live_input import choose_source, closing_on_interrupt
from speechseq.errors import SpeechseqError
from speechseq.evaluation.manifests import read_manifest
from speechseq.evaluation.scores.normalising import composed
from speechseq.files import name_of, prepare_folder, write_atomically
from speechseq.text.markup import read_lines
from speechseq.training.utterances import LONGEST_SECONDS

_KEYS = "Read each line aloud, then press Enter. Type r first to read it again, or s to skip it"
# People press the key during their last word, and the driver holds some audio back.
_TAIL_SECONDS = 0.4
# In speech, the loudest 50 ms have at least this many times the amplitude of the quiet ones.
_LEAST_RISE = 3


def collect(file: Path, folder: Path, mic: str | None) -> None:
    if not (prompts := [text for line in read_lines(file) if (text := composed(line))]):
        raise SpeechseqError(f"{name_of(file)} is empty; write a sentence on each line")
    manifest = folder / "manifest.jsonl"
    entries = [entry for _, entry in read_manifest(manifest)] if manifest.exists() else []
    if manifest.exists() and "".join(read_lines(manifest)).lstrip().startswith("["):
        raise SpeechseqError(f"{manifest} is a JSON array, and readings are added as lines; give -o another")
    listed = [(folder / str(entry.get("audio")), composed(str(entry.get("text")))) for entry in entries]
    left = list((Counter(prompts) - Counter(text for path, text in listed if path.is_file())).elements())
    # A name stays taken once its file is deleted, because its line still gives the old text.
    taken = {path for path, _ in listed}
    names = (
        path
        for n in itertools.count(1)
        if (path := folder / f"{n:04}.wav") not in taken and not path.exists()
    )
    done = len(prompts) - len(left)
    if left:
        microphone = choose_source(mic, None)
        prepare_folder(folder)  # fails before the user has spoken
        with closing_on_interrupt(microphone, _KEYS):
            for text, samples in _readings(left, done, iter(microphone), _typed_lines()):
                _save(manifest, next(names), text, samples)
                done += 1
    console.say(f"{done} of {len(prompts)} prompts are recorded.")
    if done:
        console.say(f"Train with: speechseq train --data {shlex.quote(str(manifest))} -o my-voice")


def _readings(
    prompts: list[str], before: int, blocks: Iterator[Floats], typed: queue.Queue[str | None]
) -> Iterator[tuple[str, Floats]]:
    next(blocks, None)  # the device is open before the first prompt is shown
    for number, text in enumerate(prompts, before + 1):
        while True:
            console.say(f"[{number}/{before + len(prompts)}] {text}")
            if not (take := _take(blocks, typed)):
                return
            key, samples = take
            if key == "s":
                break
            if key:
                continue
            if not (flaw := _flaw_of(samples)):
                yield text, samples
                break
            console.say(f"{flaw}; please read it again.")


def _take(blocks: Iterator[Floats], typed: queue.Queue[str | None]) -> tuple[str, Floats] | None:
    """What was typed, and the audio until then. None at Ctrl-C, or where the input ends."""
    kept, count, key, end = list[Floats](), 0, None, 0.0
    for block in blocks:
        if count <= LONGEST_SECONDS * SAMPLE_RATE:
            kept.append(block)
        count += len(block)
        if key is None and not typed.empty():
            if (key := typed.get()) is None:
                return None
            end = count + (0 if key else _TAIL_SECONDS * SAMPLE_RATE)
        if key is not None and count >= end:
            break
    return None if key is None else (key, np.concatenate(kept))


def _flaw_of(samples: Floats) -> str | None:
    if len(samples) > LONGEST_SECONDS * SAMPLE_RATE:
        return f"That was longer than {LONGEST_SECONDS} s"
    width = SAMPLE_RATE // 20
    levels = samples[: len(samples) // width * width].reshape(-1, width).std(axis=1)
    if len(samples) < SAMPLE_RATE * 0.75 or levels.max() <= _LEAST_RISE * np.percentile(levels, 10):
        return "No speech was heard ('speechseq doctor' checks the microphone)"
    return None


def _typed_lines() -> queue.Queue[str | None]:
    lines = queue.Queue[str | None]()

    def read() -> None:
        # Unbuffered, since a thread that waits inside sys.stdin stops Python from exiting cleanly.
        for line in io.FileIO(sys.stdin.fileno(), closefd=False) if sys.stdin else ():
            lines.put(line.decode(errors="replace").strip().lower())
        lines.put(None)

    threading.Thread(target=read, daemon=True).start()
    return lines


def _save(manifest: Path, path: Path, text: str, samples: Floats) -> None:
    with wav_writer(sound := io.BytesIO()) as clip:
        clip.writeframes(as_pcm(samples))
    write_atomically(path, sound.getvalue())
    entry = {"audio": path.name, "duration": round(len(samples) / SAMPLE_RATE, 2), "text": text}
    lines = read_lines(manifest) if manifest.exists() else []
    write_atomically(manifest.resolve(), "\n".join([*lines, json.dumps(entry, ensure_ascii=False), ""]))
