"""What the probe learns from: the recogniser's layers, for short phrases in rooms, noise, music and talk.

    python -m export.probe_examples FOLDER [MINUTES]

FOLDER holds what `export.synthetic_phrases` wrote. Each run adds new examples to it.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import soxr
from numpy.typing import NDArray

from export.snippets import Spoken, slowed, snippets_of, training_surroundings
from export.synthetic_phrases import read_phrases
from export.testbed.conditions import Surroundings, trim
from export.testbed.corpus import with_noise
from export.testbed.rooms import reverberated
from export.wake_speech import some_room, split_speech, spoken_words
from speechseq.arrays import Floats
from speechseq.audio.spectrogram import mel_power
from speechseq.audio.units import FRAME, HOPS_PER_FRAME, SAMPLE_RATE
from speechseq.decoding.g2p import Sounds, names_of, sounds_from
from speechseq.models.parakeet.encoder import FastConformerEncoder
from speechseq.models.parakeet.features import excerpt_features
from speechseq.pipeline.loading import load_pipeline
from speechseq.wake.first_stage import BANDS
from speechseq.wake.probe import LAYERS

BATCH_CLIPS = 8
SYNTHETIC_SHARE = 0.33
_LONGEST_SECONDS, _CALL_SECONDS = 3, 1.3
_SHORTEST_FRAMES = 25


class Batch(NamedTuple):
    values: NDArray[np.float16]
    sounds: list[Sounds]


def read_batches(folder: Path) -> Iterator[Batch]:
    for path in sorted((folder / "probe").glob("*.npz")):
        with np.load(path) as stored:
            yield Batch(stored["values"], list(map(sounds_from, stored["sounds"])))


def draw_real_speech(chance: np.random.Generator) -> Iterator[Spoken]:
    """A few snippets of each clip, so that there are many voices. Common Voice has the most microphones."""
    told = [clip for clip in split_speech()[0] if spoken_words(clip.text)]
    weights = np.array(
        [3.0 if "train-more" in clip.path.parts else min(clip.duration / 5, 2) for clip in told]
    )
    while True:
        with suppress(RuntimeError):
            found = list(snippets_of(told[chance.choice(len(told), p=weights / weights.sum())], chance))
            for at in chance.permutation(len(found))[:4]:
                if SAMPLE_RATE // 4 < len(found[at].samples) < _LONGEST_SECONDS * SAMPLE_RATE:
                    yield found[at]._replace(samples=trim(found[at].samples))


def stage_call(call: Spoken, before: Spoken | None, chance: np.random.Generator) -> Floats:
    """In a higher or lower voice, with 2 s of silence before it and 1 s after."""
    speech = soxr.resample(call.samples, SAMPLE_RATE, round(chance.uniform(0.86, 1.14) * SAMPLE_RATE))
    if before:
        earlier = np.pad(before.samples, (0, round(chance.exponential(0.1) * SAMPLE_RATE)))
        padded = np.pad(speech, (len(earlier), 0)), np.pad(earlier, (0, len(speech)))
        speech = with_noise(*padded, chance.normal(0, 3))
    return np.pad(speech, (2 * SAMPLE_RATE, SAMPLE_RATE))


def surround(scene: Floats, around: Surroundings, chance: np.random.Generator) -> Floats:
    """The probe learns to pass over a second talker who is clearly fainter."""

    def add(sound: Floats, decibels: float) -> Floats:
        rate = round(chance.uniform(0.8, 1.2) * SAMPLE_RATE)
        excerpt = sound.take(chance.integers(len(sound)) + np.arange(len(scene) * 4 // 3), mode="wrap")
        return with_noise(scene, soxr.resample(excerpt, SAMPLE_RATE, rate)[: len(scene)] + 1e-6, decibels)

    kind = chance.choice(["quiet", "noise", "far", "music", "talker"], p=[0.1, 0.22, 0.28, 0.2, 0.2])
    if kind == "far":
        scene = reverberated(scene, some_room(chance))
    if kind == "music":
        scene = add(around.music, chance.uniform(1, 12))
    if kind == "talker":
        scene = add(around.talk, chance.uniform(6, 16))
    return add(around.noise, chance.uniform(*{"noise": (4, 16), "far": (12, 32)}.get(kind, (28, 50))))


def draw_examples(folder: Path, chance: np.random.Generator) -> Iterator[tuple[Floats, Sounds]]:
    """Features, cut as the second stage cuts them, and their phonemes."""
    around, real, names = (
        training_surroundings(chance),
        draw_real_speech(chance),
        list(read_phrases(folder, False)),
    )
    synthetic = cycle(names[at] for at in chance.permutation(len(names)))
    while True:
        call = next(synthetic if (is_synthetic := chance.random() < SYNTHETIC_SHARE) else real)
        is_short = len(call.samples) < _CALL_SECONDS * SAMPLE_RATE
        if is_short and not is_synthetic and chance.random() < 0.6:
            call = call._replace(samples=slowed(call.samples, chance.uniform(1, 1.6)))
        before = (
            next(s for s in real if len(s.samples) < SAMPLE_RATE)
            if is_short and chance.random() < 0.25
            else None
        )
        scene = surround(stage_call(call, before, chance), around, chance)
        end = len(scene) - round(chance.uniform(0.55, 0.95) * SAMPLE_RATE)
        lead = chance.uniform(0.35, 0.75) if is_short and not before else chance.uniform(0, 0.2)
        frames = max(-(-round(end - (2 - lead) * SAMPLE_RATE) // FRAME), _SHORTEST_FRAMES)
        power = mel_power(scene[end - frames * FRAME : end], BANDS)[: frames * HOPS_PER_FRAME]
        yield excerpt_features(power, lead=0), (before.sounds if before else ()) + call.sounds


def main(folder: str, minutes: str = "40") -> None:
    """Examples wait in buckets by length, and those that fill none are left out."""
    (target := Path(folder) / "probe").mkdir(exist_ok=True)
    written, deadline = len(list(target.iterdir())), time.monotonic() + 60 * float(minutes)
    model = load_pipeline(device="cpu", plain=True, threads=1).model.ctc("be read by a probe")
    waiting = dict[int, list[tuple[Floats, Sounds]]]()
    for example in draw_examples(Path(folder), np.random.default_rng(written)):
        (bucket := waiting.setdefault(len(example[0]), [])).append(example)
        if len(bucket) == BATCH_CLIPS:
            features, sounds = zip(*waiting.pop(len(example[0])), strict=True)
            _, values = cast(FastConformerEncoder, model.encoder).encode_with_values(
                np.stack(features), LAYERS
            )
            names = list(map(names_of, sounds))
            np.savez(target / f"{written:05}.npz", values=values.astype(np.float16), sounds=names)
            written += 1
        if time.monotonic() > deadline:
            return


if __name__ == "__main__":
    main(*sys.argv[1:])
