"""Fine-tunes on non-native speakers, and measures the result on others of them and on clean speech.

    python -m benchmarks.training.finetune FOLDER [FLAGS OF speechseq train]

With `before` or `after` in place of the flags, it only measures that model.
"""

import json
import subprocess
import sys
from pathlib import Path

import speechseq
from export.testbed.corpus import Clip, clips, wer
from speechseq.defaults import DEFAULT_MODEL


def speakers_apart() -> tuple[list[Clip], list[Clip]]:
    """For training, and every fifth speaker."""
    learners = [clip for clip in clips("speech/train") if clip.speaker.startswith("so")]
    held_out = sorted({clip.speaker for clip in learners})[4::5]
    return [c for c in learners if c.speaker not in held_out], [c for c in learners if c.speaker in held_out]


def train(folder: Path, flags: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    lines = (json.dumps({"audio": str(c.path.resolve()), "text": c.text}) + "\n" for c in speakers_apart()[0])
    (manifest := folder / "training.jsonl").write_text("".join(lines), encoding="utf-8")
    command = ["train", "--data", str(manifest), "-o", str(folder / "model"), *flags]
    subprocess.run([sys.executable, "-m", "speechseq", *command], check=True)


def measure(model: str) -> None:
    recognizer = speechseq.load(model, device="cpu", plain=True, threads=1)
    for name, part in (("held-out speakers", speakers_apart()[1]), ("speech/clean", clips("speech/clean"))):
        outputs = [recognizer.transcribe(clip.path).text for clip in part]
        print(
            f"{model}, {name}: WER {wer([c.text for c in part], outputs):.2f} on {len(part)} clips",
            flush=True,
        )


def main(folder: str, *flags: str) -> None:
    models = {"before": DEFAULT_MODEL, "after": f"{folder}/model"}
    if not (chosen := [models[flag] for flag in flags if flag in models]):
        train(Path(folder), list(flags))
    for model in chosen or models.values():
        measure(model)


if __name__ == "__main__":
    main(*sys.argv[1:])
