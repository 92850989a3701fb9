"""Trains `speechseq caption` on drawn scenes, and counts its exact captions of other scenes.

    python -m benchmarks.seq2seq.caption FOLDER

It goes on from what FOLDER holds.
"""

import json
import sys
from pathlib import Path

from benchmarks.seq2seq.multi30k import speechseq
from export.testbed.drawn_scenes import write_scenes
from speechseq.seq2seq.training.captioned_images import read_captioned


def main(folder: Path) -> None:
    for seed, (name, count) in enumerate([("train", 8000), ("test", 1000)]):
        if not (folder / name).exists():
            write_scenes(folder / name, count, seed)
    training, model = folder / "train" / "manifest.jsonl", folder / "model"
    if not (model / "attention.json").exists():
        print(speechseq("train", "--task", "caption", "--data", training, "-o", model, "--threads", 1))
    test = dict(read_captioned(folder / "test" / "manifest.jsonl"))
    printed = speechseq("caption", "--model", model, "--json", *test).splitlines()
    pairs = [(text, json.loads(line)["text"]) for text, line in zip(test.values(), printed, strict=True)]
    known = {text for _, text in read_captioned(training)}
    for name, part in (("all", pairs), ("caption never trained on", [p for p in pairs if p[0] not in known])):
        print(f"{name}: {sum(wanted == got for wanted, got in part)} of {len(part)} exact")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
