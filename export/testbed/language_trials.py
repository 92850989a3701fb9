"""Audio for the language check, in two halves that share no speaker. It is fitted on one."""

import json
import zlib
from collections.abc import Sequence
from typing import Literal, NamedTuple

import jiwer
import numpy as np

from export.testbed.corpus import DATA, Clip, clips, decode, with_noise
from speechseq.arrays import Floats
from speechseq.audio.units import SAMPLE_RATE
from speechseq.evaluation.scores.normalising import normalised

Half = Literal["fitted", "held-out"]


class Trial(NamedTuple):
    samples: Floats
    text: str = ""
    language: str = "en"


def list_foreign(half: Half) -> list[Trial]:
    """Clips of about 5 s."""
    lines = (DATA / "speech/languages/manifest.jsonl").read_text(encoding="utf-8").splitlines()
    languages = [json.loads(line)["language"][:2] for line in lines]
    pairs = zip(clips("speech/languages"), languages, strict=True)
    return [Trial(clip.samples(), clip.text, code) for clip, code in pairs if _is_in(half, clip)]


def list_english(half: Half) -> dict[str, list[Trial]]:
    """All that must stay with the English model, by kind."""
    learners = [clip for clip in _select(half, "speech/train") if clip.speaker.startswith("so")]
    voices = [clip for clip in _select(half, "speech/train-more") if clip.speaker.startswith("cv")]
    digits, words = _select(half, "speech/digits"), _select(half, "speech/short-words")
    speakers = sorted({clip.speaker for clip in learners})[::6]
    noisy = zip(_sample(voices[1:], 25) + _sample(learners[1:], 25), _sample_noises(half, 50), strict=True)
    return {
        "learners": _sample(learners, 150),
        "learners, joined": [join(_sample([c for c in learners if c.speaker == s], 8)) for s in speakers],
        "Common Voice": _sample(voices, 60),
        "in noise at 0 dB": [
            Trial(with_noise(trial.samples, np.resize(noise, len(trial.samples)), 0))
            for trial, noise in noisy
        ],
        "strings of digits": [join(_sample(digits[start:], 7), pause_s=0.15) for start in range(15)],
        "short words": _sample(words, 30) + _sample(digits, 10),
        "calls and meetings": _sample(_select(half, "speech/conversations"), 7),
        "noise and music": _sample(_select(half, "noise/events"), 20)
        + _sample(_select(half, "noise/music"), 4),
    }


def join(trials: Sequence[Trial], pause_s: float = 0.3) -> Trial:
    pause = np.zeros(round(pause_s * SAMPLE_RATE), np.float32)
    samples = np.concatenate([part for trial in trials for part in (trial.samples, pause)])
    return Trial(samples, " ".join(trial.text for trial in trials), trials[0].language)


def letter_error_rate(references: Sequence[str], outputs: Sequence[str]) -> float:
    """In percent, without spaces, case or marks."""
    meant, heard = (
        ["".join(normalised(text, "basic").split()) for text in each] for each in (references, outputs)
    )
    return 100 * float(jiwer.cer(meant, heard))


def _is_in(half: Half, clip: Clip) -> bool:
    return zlib.crc32((clip.speaker or clip.path.name).encode()) // 2 % 2 == (half == "held-out")


def _select(half: Half, folder: str) -> list[Clip]:
    return [clip for clip in clips(folder) if _is_in(half, clip)]


def _sample(every: Sequence[Clip], count: int) -> list[Trial]:
    return [Trial(clip.samples(), clip.text) for clip in every[:: max(len(every) // count, 1)][:count]]


def _sample_noises(half: Half, count: int) -> list[Floats]:
    names = ("doing_the_dishes", "exercise_bike") if half == "held-out" else ("running_tap", "dude_miaowing")
    noises = [decode(DATA / f"noise/household/{name}.opus") for name in names]
    return [np.roll(noises[at % 2], -at * SAMPLE_RATE)[: 15 * SAMPLE_RATE] for at in range(count)]
