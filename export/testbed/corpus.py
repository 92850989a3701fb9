"""The evaluation audio, and word error rate."""

import json
import os
import wave
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.decoding import AudioFile
from speechseq.audio.samples import as_pcm
from speechseq.audio.units import SAMPLE_RATE
from speechseq.results import Turn

DATA = Path(os.environ.get("SPEECHSEQ_DATA") or Path(__file__).parents[3] / "shared" / "data")


@dataclass(frozen=True)
class Clip:
    path: Path
    duration: float
    text: str
    speaker: str

    def samples(self) -> Floats:
        return decode(self.path)


def decode(path: Path) -> Floats:
    return np.concatenate(list(AudioFile(path)))


def clips(folder: str, manifest: str = "manifest.jsonl") -> list[Clip]:
    entries = map(json.loads, (DATA / folder / manifest).read_text(encoding="utf-8").splitlines())
    return [
        Clip(DATA / folder / e["audio"], e["duration"], e.get("text", ""), e.get("speaker", ""))
        for e in entries
    ]


def read_conversations() -> dict[Path, list[Turn]]:
    folder = DATA / "speech/conversations"
    entries = map(json.loads, (folder / "manifest.jsonl").read_text(encoding="utf-8").splitlines())
    return {folder / entry["audio"]: [Turn(*turn[:3]) for turn in entry["turns"]] for entry in entries}


def passages(folder: str, seconds: float) -> list[Clip]:
    """About `seconds` in all: the same share of consecutive utterances from each speaker."""
    everything = clips(folder)
    heard = dict.fromkeys((clip.speaker for clip in everything), 0.0)
    chosen = []
    for clip in everything:
        if heard[clip.speaker] + clip.duration / 2 < seconds / len(heard):
            chosen.append(clip)
        heard[clip.speaker] += clip.duration
    return chosen


def joined(parts: Sequence[Clip]) -> tuple[Floats, str]:
    return np.concatenate([clip.samples() for clip in parts]), " ".join(clip.text for clip in parts)


def write_wav(path: Path, blocks: Iterable[Floats]) -> Path:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        for block in blocks:
            file.writeframes(as_pcm(block))
    return path


def with_noise(speech: Floats, noise: Floats, decibels: float) -> Floats:
    """The loudest 2048 samples of the speech lie `decibels` above those of the noise."""

    def loudest(samples: Floats) -> float:
        frames = np.pad(samples, (0, -len(samples) % 2048)).reshape(-1, 2048)
        return float((frames**2).sum(axis=1).max())

    return speech + noise * np.float32((loudest(speech) / loudest(noise) / 10 ** (decibels / 10)) ** 0.5)


def wer(references: Sequence[str], outputs: Sequence[str]) -> float:
    """In percent, over the corpus, after Whisper's English normaliser on both sides."""
    from speechseq.evaluation.scores.edits import word_error_rate
    from speechseq.evaluation.scores.normalising import TYPOGRAPHY

    # Whisper's own rules read a curly apostrophe as a space, and the figures are measured by them.
    table = TYPOGRAPHY | {0x2019: ord(" ")}
    meant, heard = ([text.translate(table) for text in texts] for texts in (references, outputs))
    return word_error_rate(meant, heard, "whisper")
