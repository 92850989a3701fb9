"""Trains the attention recogniser, and compares it alone and as a rescorer with CTC.

    python -m benchmarks.training.attention_speech FOLDER

It goes on from what FOLDER holds. The CTC weight is chosen on other speakers of speech/train.
"""

import json
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from benchmarks.seq2seq import multi30k
from export.testbed.corpus import Clip, clips, wer
from speechseq.evaluation.datasets import Utterance
from speechseq.evaluation.sweep import Trial, sweep
from speechseq.models.protocol import AnyModel
from speechseq.pipeline.loading import load_pipeline
from speechseq.pipeline.stages import Pipeline

SPEAKERS, VALIDATION_SPEAKERS, SECONDS_EACH = 33, 25, 200
CTC_WEIGHTS = (0.5, 0.7, 0.8, 0.9)


def training_and_validation() -> tuple[list[Clip], list[Clip]]:
    """The first minutes of the first LibriSpeech speakers."""
    heard, chosen = Counter[str](), []
    for clip in clips("speech/train"):
        if not clip.speaker.startswith("so") and heard[clip.speaker] < 100 * SECONDS_EACH:
            heard[clip.speaker] += round(100 * clip.duration)
            chosen.append(clip)
    first, others = list(heard)[:SPEAKERS], list(heard)[SPEAKERS:][:VALIDATION_SPEAKERS]
    return [c for c in chosen if c.speaker in first], [c for c in chosen if c.speaker in others]


def measure(name: str, part: Sequence[Clip], models: dict[str, AnyModel]) -> dict[str, float]:
    sweep(
        trials := [Trial(Pipeline(model)) for model in models.values()],
        [Utterance(c.path, c.text) for c in part],
    )
    rates = {}
    for system, trial in zip(models, trials, strict=True):
        rates[system] = wer([c.text for c in part], [outcome.text for outcome in trial.run.outcomes])
        print(f"{name}, {len(part)} clips, {system}: WER {rates[system]:.3f}", flush=True)
    return rates


def main(folder: Path) -> None:
    training, validation = training_and_validation()
    if not ((model := folder / "model") / "attention.json").exists():
        folder.mkdir(exist_ok=True)
        lines = (
            json.dumps({"audio": str(clip.path.resolve()), "text": clip.text}) + "\n" for clip in training
        )
        (manifest := folder / "training.jsonl").write_text("".join(lines), encoding="utf-8")
        print(multi30k.speechseq("train", "--task=attention", "--data", manifest, "-o", model, "--threads=1"))
    pipeline = load_pipeline(model, device="cpu", plain=True, threads=1)
    alone = pipeline.model
    both: dict[str, AnyModel] = {
        "CTC": alone.ctc("be compared"),
        "attention alone": alone,
    }
    rescorers = {f"rescoring at {w}": pipeline.changed(ctc_weight=w).model for w in reversed(CTC_WEIGHTS)}
    best = min(rescorers, key=measure("validation", validation, both | rescorers).__getitem__)
    measure("speech/clean", clips("speech/clean"), both | {best: rescorers[best]})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
