"""Real speech in other languages: which model gets it with no options, or a model's error rate.

python -m benchmarks.pipeline.languages routing [CLIPS OF EACH LANGUAGE THAT NEEDS WHISPER]
python -m benchmarks.pipeline.languages MODEL|faster-whisper CODE...
"""

import json
import logging
import sys
from collections.abc import Sequence

import jiwer

import speechseq
from benchmarks.pipeline.conversations import transcribe
from export.testbed.corpus import DATA
from export.testbed.language_trials import Trial, join, letter_error_rate, list_english, list_foreign
from speechseq.audio.units import SAMPLE_RATE
from speechseq.defaults import TRANSDUCER_LANGUAGES
from speechseq.evaluation.scores.normalising import normalised
from speechseq.languages import WITHOUT_SPACES
from speechseq.transcript import Transcript

FOLDER = DATA / "speech/languages"


def foreign_clips() -> list[dict[str, str]]:
    return list(map(json.loads, (FOLDER / "manifest.jsonl").read_text(encoding="utf-8").splitlines()))


def routing(whisper_clips: str = "4") -> None:
    """With no options, on the speakers that the check was not fitted on. Fetch both models first."""
    recognizer = speechseq.load(device="cpu", plain=True)
    logging.disable()

    def transcribe_each(trials: Sequence[Trial]) -> list[Transcript]:
        return [recognizer.transcribe(trial.samples, sample_rate=SAMPLE_RATE) for trial in trials]

    def report(name: str, trials: Sequence[Trial]) -> None:
        results = transcribe_each(trials)
        sent = sum(result.language != "en" for result in results)
        named = sum(result.language == trial.language for result, trial in zip(results, trials, strict=True))
        rate = letter_error_rate([trial.text for trial in trials], [result.text for result in results])
        print(f"{name}: {sent} of {len(trials)} sent, {named} named rightly, CER {rate:.1f}", flush=True)

    foreign, english = list_foreign("held-out"), list_english("held-out")
    by_language = {code: [t for t in foreign if t.language == code] for code in {t.language for t in foreign}}
    european = [by_language[code] for code in sorted(by_language) if code in TRANSDUCER_LANGUAGES]
    others = [by_language[code] for code in sorted(by_language) if code not in TRANSDUCER_LANGUAGES]
    report("European clips", [trial for trials in european for trial in trials])
    for name, trials in english.items():
        results = transcribe_each(trials)
        sent = sum(result.language != "en" for result in results)
        warned = sum("sounds like" in "".join(result.warnings) for result in results)
        print(f"English, {name}: {sent} of {len(trials)} sent, {warned} warned", flush=True)
    for trials in european:
        report(f"{trials[0].language}, joined", [join(trials)])
    voices = iter(english["Common Voice"])
    mixed = [join([*trials[:2], next(voices), *trials[2:4]]) for trials in european if len(trials) >= 4]
    report("European around an English sentence", mixed)
    for trials in others:
        report(f"{trials[0].language}, joined", [join(trials[: int(whisper_clips)])])


def error_rates(model: str, *codes: str) -> None:
    for code in codes:
        chosen = [clip for clip in foreign_clips() if clip["language"] == code]
        texts = transcribe(model, [FOLDER / clip["audio"] for clip in chosen], code)
        outputs = [normalised(text, "basic") for text in texts]
        references = [normalised(clip["text"], "basic") for clip in chosen]
        name, rate = ("CER", jiwer.cer) if code[:2] in WITHOUT_SPACES else ("WER", jiwer.wer)
        print(f"{code}: {name} {100 * rate(references, outputs):.1f}", flush=True)


if __name__ == "__main__":
    routing(*sys.argv[2:]) if sys.argv[1] == "routing" else error_rates(*sys.argv[1:])
