"""Real speech in other languages: the default model's warning, or a model's error rate.

python -m benchmarks.languages warning [ENGLISH CLIPS OF EACH SET]
python -m benchmarks.languages MODEL|faster-whisper CODE...
"""

import json
import logging
import sys
from pathlib import Path

import jiwer

import speechseq
from benchmarks.conversations import transcribe
from benchmarks.corpus import DATA, clips
from speechseq.evaluation.scores.normalising import normalised
from speechseq.languages import WITHOUT_SPACES

FOLDER = DATA / "speech/languages"


def foreign_clips() -> list[dict[str, str]]:
    return list(map(json.loads, (FOLDER / "manifest.jsonl").read_text(encoding="utf-8").splitlines()))


def warning(english: str = "100") -> None:
    """On every second foreign clip, since the rule was fitted on the others."""
    recognizer = speechseq.load(device="cpu")
    logging.disable()

    def warning_for(path: Path) -> str:
        return "".join(text for text in recognizer.transcribe(path).warnings if "--language" in text)

    found = [(clip["language"], warning_for(FOLDER / clip["audio"])) for clip in foreign_clips()[1::2]]
    named = sum(f"--language {code[:2]}'" in text for code, text in found)
    print(
        f"foreign: {sum(bool(text) for _, text in found)} of {len(found)} warned, {named} with their language"
    )
    learners = [clip for clip in clips("speech/train") if clip.speaker.startswith("so")]
    sets = {"commonvoice": clips("speech/commonvoice"), "other": clips("speech/other"), "learners": learners}
    for name, every in sets.items():
        sample = every[:: max(len(every) // int(english), 1)][: int(english)]
        print(f"{name}: {sum(bool(warning_for(clip.path)) for clip in sample)} of {len(sample)} warned")


def error_rates(model: str, *codes: str) -> None:
    for code in codes:
        chosen = [clip for clip in foreign_clips() if clip["language"] == code]
        texts = transcribe(model, [FOLDER / clip["audio"] for clip in chosen], code)
        outputs = [normalised(text, "basic") for text in texts]
        references = [normalised(clip["text"], "basic") for clip in chosen]
        name, rate = ("CER", jiwer.cer) if code[:2] in WITHOUT_SPACES else ("WER", jiwer.wer)
        print(f"{code}: {name} {100 * rate(references, outputs):.1f}", flush=True)


if __name__ == "__main__":
    warning(*sys.argv[2:]) if sys.argv[1] == "warning" else error_rates(*sys.argv[1:])
