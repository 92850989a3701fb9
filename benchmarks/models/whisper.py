"""Whisper beside faster-whisper, both int8, on the same weights, beam and threads.

python -m benchmarks.models.whisper [MODEL] [SECONDS]
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.peers.environments import converted_for_faster_whisper
from benchmarks.peers.files import WHISPER_BEAM, Task, measure
from export.testbed.corpus import joined, passages, write_wav
from speechseq.audio.units import SAMPLE_RATE


def main(model: str = "openai/whisper-base", seconds: str = "600") -> None:
    parts = [joined(passages(f"speech/{name}", float(seconds) / 2)) for name in ("clean", "other")]
    duration, texts = sum(len(sound) for sound, _ in parts) / SAMPLE_RATE, [text for _, text in parts]
    print(f"{model}: a clean and a hard file, {duration:.0f} s and {len(' '.join(texts).split())} words")
    with tempfile.TemporaryDirectory() as scratch:
        files = [write_wav(Path(scratch, f"{number}.wav"), [part[0]]) for number, part in enumerate(parts)]
        tasks, theirs = [Task(files, texts, duration)], converted_for_faster_whisper(model)
        measure("speechseq", "speechseq", model, tasks, beam=WHISPER_BEAM, language="en")
        measure("faster-whisper", "faster-whisper", theirs, tasks, beam=WHISPER_BEAM)


if __name__ == "__main__":
    main(*sys.argv[1:])
