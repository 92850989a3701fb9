"""Calls and meetings: word errors and punctuation, for one of our models or for faster-whisper small.

python -m benchmarks.pipeline.conversations [MODEL|faster-whisper]
"""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.peers.environments import converted_for_faster_whisper, run_engine
from benchmarks.peers.files import WHISPER_BEAM
from export.testbed.corpus import clips, decode, wer, write_wav
from export.testbed.marks import score_marks, written
from speechseq.defaults import DEFAULT_MODEL, WHISPER_MODEL
from speechseq.runtime.devices import default_threads


def transcribe(model: str, paths: Sequence[Path], language: str = "en") -> list[str]:
    engine = model if model == "faster-whisper" else "speechseq"
    job: dict[str, Any] = {"model": model, "threads": default_threads(), "language": language}
    if engine == "faster-whisper":
        job |= {"model": converted_for_faster_whisper(WHISPER_MODEL), "beam": WHISPER_BEAM}
    with tempfile.TemporaryDirectory() as scratch:
        files = [
            write_wav(Path(scratch, f"{number}.wav"), [decode(path)]) for number, path in enumerate(paths)
        ]
        first = write_wav(Path(scratch, "first.wav"), [decode(paths[0])[:16_000]])
        [group] = run_engine("recognisers", engine, first=first, groups=[files], **job)["groups"]
    return list(group["texts"])


def longest_run(text: str) -> int:
    longest = run = 0
    for word in written(text):
        longest, run = max(longest, run + 1), 0 if word.ends_sentence else run + 1
    return longest


def main(model: str = DEFAULT_MODEL) -> None:
    labelled = [clip for clip in clips("speech/conversations") if clip.text]
    outputs = dict(zip(labelled, transcribe(model, [clip.path for clip in labelled]), strict=True))
    for kind in ("call", "meeting"):
        chosen = [clip for clip in labelled if clip.path.name.startswith(kind)]
        print(f"{kind}s: WER {wer([clip.text for clip in chosen], [outputs[clip] for clip in chosen]):.1f}")
    [meeting] = (clip for clip in labelled if clip.path.name.startswith("meeting"))
    print(f"longest run without a sentence end: {max(map(longest_run, outputs.values()))} words")
    print(f"F1 of any mark in the meeting: {score_marks([meeting.text], [outputs[meeting]])['any mark']:.2f}")
    print(outputs[meeting])


if __name__ == "__main__":
    main(*sys.argv[1:])
