"""Short transcribed sentences, in quiet and in noise, as the recogniser hears a command."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from export.phoneme_network import training_noises
from export.snippets import some_noise
from export.testbed.corpus import Clip, clips, with_noise
from export.testbed.rooms import decaying_noise, reverberated
from speechseq.arrays import Floats
from speechseq.audio.chunking import chunk_of
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import FRAME
from speechseq.models.protocol import FrameModel

LONGEST_SECONDS = 5


class Encoded(NamedTuple):
    log_probs: Floats
    snr: float


class Scene(NamedTuple):
    text: str
    speaker: str
    condition: str
    encoded: Encoded


def trim(samples: Floats) -> Floats:
    """Leaves 0.4 s before the speech, and 0.56 s after it."""
    energies = (samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME) ** 2).sum(axis=1)
    loud = np.flatnonzero(energies > energies.max() / 300)
    return samples[max(loud[0] - 5, 0) * FRAME : (loud[-1] + 8) * FRAME]


def encode_once(model: FrameModel, path: Path, samples: Floats) -> Encoded:
    """The log-probabilities are kept at `path`."""
    (timeline := Timeline(model.chunking.mel_bands)).feed(samples)
    timeline.finish()
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, model.encode(chunk_of(timeline, 0, timeline.end)).astype(np.float16))
    return Encoded(np.asarray(np.load(path), np.float32), timeline.measure_snr(0, timeline.end))


def find_sentences(*folders: str) -> list[Clip]:
    """In a fixed random order. The texts of speechocean are prompts, and not what was said."""
    found = [
        clip
        for folder in folders
        for clip in clips(folder)
        if clip.duration < LONGEST_SECONDS and not clip.speaker.startswith("so")
        if re.fullmatch(r"[A-Za-z' ,.?!;:\"-]+", clip.text)
    ]
    return [found[index] for index in np.random.default_rng(0).permutation(len(found))]


def plain_text(clip: Clip) -> str:
    return " ".join(re.findall(r"[a-z]+(?:'[a-z]+)*", clip.text.lower()))


def training_scenes(model: FrameModel, folder: Path) -> Iterator[Scene]:
    """Every sentence in noise, and two in three as they were recorded."""
    noises = [clip.samples() for clip in training_noises()]
    for index, clip in enumerate(find_sentences("speech/train", "speech/train-more")):
        clean, chance = trim(clip.samples()), np.random.default_rng(index)
        speech = clean
        if chance.random() < 0.3:
            speech = reverberated(
                clean, decaying_noise(chance.uniform(0.2, 0.6), chance.uniform(-10, 2), chance)
            )
        noisy = with_noise(speech, some_noise(len(speech), noises, chance), chance.uniform(2, 12))
        for condition, samples in ({"noise": noisy} | ({"quiet": clean} if index % 3 else {})).items():
            encoded = encode_once(model, folder / f"train-{condition}-{index}.npy", samples)
            yield Scene(plain_text(clip), clip.speaker, condition, encoded)
