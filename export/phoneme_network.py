"""Trains the wake word's first stage, with CTC on phonemes.

    python -m export.phoneme_network CHECKPOINT [MINUTES]

It goes on from CHECKPOINT if that exists. Run `export.calibration` afterwards.
"""

import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from export.networks import PhonemeNet, loss_per_sound, muon_and_adam
from export.testbed.corpus import DATA as CORPUS
from export.testbed.corpus import Clip, clips
from speechseq.arrays import Floats
from speechseq.decoding.g2p import PHONEMES, Sounds, guessed, looked_up
from speechseq.models.phonemes.features import HOPS_PER_TICK, WAKE_BANDS
from speechseq.models.phonemes.model import PHONEMES_FILE
from speechseq.runtime.small_export import small_graph
from speechseq.training.loop import Budget, Report, half_precision_on, train
from speechseq.training.wake.augmentation import Augmenter, power_of

BATCH_HOPS = 12_000
# Lengths are rounded up to this, so that the kernels meet few shapes.
LENGTH_STEP = 64


class Utterance(NamedTuple):
    power: Floats
    sounds: Sounds


class Batch(NamedTuple):
    features: Tensor
    sounds: list[Sounds]


def mask_features(features: Floats, random: np.random.Generator) -> Floats:
    """SpecAugment, in place."""
    for _ in range(random.integers(3)):
        low = random.integers(WAKE_BANDS)
        band = features[:, low : low + random.integers(1, 6)]
        band[:] = band.mean()
    for start in random.integers(len(features), size=len(features) // 200):
        features[start : start + random.integers(1, 8)] = features.mean(axis=0)
    return features


def split_by_speaker() -> tuple[list[Clip], list[Clip]]:
    """For training, and held out for watching it and for calibration."""
    everything = clips("speech/train")
    held_out = sorted({clip.speaker for clip in everything})[7::14]
    return (
        [clip for clip in everything if clip.speaker not in held_out],
        [clip for clip in everything if clip.speaker in held_out],
    )


def training_noises() -> list[Clip]:
    return [clip for clip in clips("noise/events") if not clip.path.name.startswith("5-")]


@cache
def sounds_of(word: str) -> Sounds:
    return (looked_up(word) or guessed(word))[0]


def utterance_of(clip: Clip) -> Utterance:
    sounds = tuple(sound for word in clip.text.lower().split() for sound in sounds_of(word))
    return Utterance(power_of(clip.path), sounds)


def batches(utterances: list[Utterance], augmenter: Augmenter) -> Iterator[Batch]:
    """Utterances wait in buckets by length. People say a wake phrase slowly, so stretching leans that way."""
    random, waiting = augmenter.random, dict[int, list[tuple[Floats, Sounds]]]()
    while True:
        for index in random.permutation(len(utterances)):
            power, sounds = utterances[index]
            voice = augmenter.voice(power, stretch=float(np.exp(random.uniform(-0.2, 0.3))))
            hops = (len(voice) + 24) // LENGTH_STEP * LENGTH_STEP + LENGTH_STEP
            before = int(random.integers(hops - len(voice) - 23))
            scene = augmenter.scene(np.pad(voice, ((before, hops - len(voice) - before), (0, 0))))
            bucket = waiting.setdefault(hops, [])
            bucket.append((mask_features(scene, augmenter.random), sounds))
            if (len(bucket) + 1) * hops > BATCH_HOPS:
                features, targets = zip(*waiting.pop(hops), strict=True)
                yield Batch(torch.from_numpy(np.stack(features)), list(targets))


def ctc_loss(network: PhonemeNet, batch: Batch) -> Tensor:
    with torch.autocast("cpu", torch.bfloat16, enabled=half_precision_on(torch.device("cpu")) is not None):
        log_probs = network(batch.features, *network.initial_state(len(batch.sounds)))[0]
    return loss_per_sound(log_probs[:, network.LOOKAHEAD :].transpose(0, 1), batch.sounds)


def write(network: PhonemeNet, path: Path) -> None:
    hops, ticks = network.initial_state(1)
    inputs = {"features": torch.zeros(1, 4 * HOPS_PER_TICK, WAKE_BANDS), "hops": hops, "ticks": ticks}
    outputs = ["log_probs", "embeddings", "next_hops", "next_ticks"]
    path.write_bytes(small_graph(network, inputs, outputs, {}))


def main(checkpoint: str, minutes: str = "140") -> None:
    torch.manual_seed(0)
    training, held_out = ([utterance_of(clip) for clip in part] for part in split_by_speaker())
    noises = [power_of(clip.path) for clip in training_noises()]
    noises += 10 * [power_of(clip.path) for clip in clips("noise/music")]  # few, but long
    rooms = [power_of(path) for path in sorted((CORPUS / "noise/rooms").glob("*.flac"))]
    talkers = [utterance.power for utterance in training]
    checks = batches(held_out, Augmenter(0, noises, talkers, rooms))
    check_batches = [next(checks) for _ in range(8)]
    network = PhonemeNet(len(PHONEMES)).to(memory_format=torch.channels_last)

    @torch.no_grad()
    def report(progress: Report) -> None:
        loss = np.mean([ctc_loss(network, batch) for batch in check_batches])
        print(f"{progress.done:.0%}, step {progress.steps}: loss {progress.loss:.3f}, held out {loss:.3f}")

    train(
        network,
        muon_and_adam(network, 3e-3),
        # Seeded by its length, so that a run which is extended meets new mixtures.
        batches(training, Augmenter(int(minutes), noises, talkers, rooms)),
        lambda batch: ctc_loss(network, batch),
        Budget(60 * int(minutes)),
        report=report,
        report_seconds=120,
        checkpoint=Path(checkpoint),
    )
    write(network, PHONEMES_FILE)


if __name__ == "__main__":
    main(*sys.argv[1:])
