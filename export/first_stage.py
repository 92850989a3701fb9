"""Trains the wake word's first stage further, for rooms, music and a second talker.

    python -m export.first_stage FOLDER [MINUTES [START.onnx]]

FOLDER holds what `export.transcripts` and `export.wake_speech` wrote, and the checkpoint that a run goes on
from. Run `export.verifier` afterwards.
"""

import sys
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor

from export.aligned_speech import Utterance, align_speech, draw_utterances
from export.music import synthetic_music
from export.networks import PhonemeNet, loss_per_sound, muon_and_adam, training_device
from export.phoneme_network import mask_features, training_noises, write
from export.testbed.corpus import DATA as CORPUS
from export.testbed.corpus import clips
from export.wake_speech import read_music, read_powers, split_speech
from export.workers import draw_on_spare_cores
from speechseq.arrays import Floats
from speechseq.audio.spectrogram import mel_power
from speechseq.decoding.g2p import PHONEMES, Sounds
from speechseq.models.phonemes.features import HOPS_PER_TICK
from speechseq.training.loop import Budget, Report, half_precision_on, train
from speechseq.training.wake.augmentation import Augmenter, power_of
from speechseq.wake.first_stage import BANDS, FIRST_STAGE_FILE

BATCH_HOPS, LENGTH_STEP, LONGEST_HOPS = 12_000, 32, 900
PEAK_RATE = 1e-3
TAIL_HOPS = 24  # for the network's lookahead


class Example(NamedTuple):
    features: Floats
    sounds: Sounds
    # Until the voice begins, nothing tells a second talker from it, so those ticks have no target.
    first_tick: int


class Batch(NamedTuple):
    features: Floats
    sounds: Sequence[Sounds]
    first_ticks: Sequence[int]


class Scenes:
    def __init__(self, folder: Path, utterances: list[Utterance]) -> None:
        self._utterances, self._powers = (
            utterances,
            {clip: read_powers(folder, clip) for clip, _ in utterances},
        )
        self._talkers = [power for powers in self._powers.values() for power in powers]
        self._rooms = [power_of(path) for path in sorted((CORPUS / "noise/rooms").glob("*.flac"))]
        self._noises, chance = [power_of(clip.path) for clip in training_noises()], np.random.default_rng(0)
        pieces = read_music(folder) + [synthetic_music(12, chance) for _ in range(60)]
        self._music = 40 * [power_of(clip.path) for clip in clips("noise/music")]
        self._music += [mel_power(piece, BANDS) for piece in pieces]

    def batches(self, seed: int) -> Iterator[Batch]:
        """Examples wait in buckets by length."""
        augmenter, waiting = (
            Augmenter(seed, self._noises, self._talkers, self._rooms),
            dict[int, list[Example]](),
        )
        for utterance in draw_utterances(self._utterances, augmenter.random):
            example = self._example(utterance, augmenter)
            (bucket := waiting.setdefault(hops := len(example.features), [])).append(example)
            if (len(bucket) + 1) * hops > BATCH_HOPS:
                features, sounds, first_ticks = zip(*waiting.pop(hops), strict=True)
                yield Batch(np.stack(features), sounds, first_ticks)

    def _example(self, utterance: Utterance, augmenter: Augmenter) -> Example:
        random, aligned = augmenter.random, utterance.aligned
        is_call = random.random() < 0.5  # a few words on their own, and slowly
        first, last = aligned.pick_run(int(random.choice([1, 2, 3, 4])) if is_call else 18, random)
        in_room = not is_call and random.random() < 0.5
        end = aligned.cuts[last] if last < len(aligned.words) or is_call else None
        power = self._powers[utterance.clip][int(in_room), aligned.cuts[first] : end][: LONGEST_HOPS * 2]
        voice = augmenter.voice(
            power, float(np.exp(random.uniform(*((-0.1, 0.5) if is_call else (-0.2, 0.25)))))
        )
        lead = int(random.integers(40))
        hops = -(-(lead + len(voice) + TAIL_HOPS) // LENGTH_STEP) * LENGTH_STEP
        speech, kind = np.pad(voice, ((lead, hops - lead - len(voice)), (0, 0))), random.random()
        if has_talker := kind < 0.25:
            speech = augmenter.over(speech, self._talkers, (5, 20))
        if 0.22 < kind < 0.45:
            speech = augmenter.over(speech, self._music, (0, 16))
        rooms = 0 if in_room else 0.4 if is_call else 0.1
        features = augmenter.scene(speech, (14, 45) if kind < 0.45 or in_room else (2, 35), rooms)
        return Example(
            mask_features(features, augmenter.random),
            aligned.sounds(first, last),
            lead // HOPS_PER_TICK * has_talker,
        )


def ctc_loss(network: PhonemeNet, batch: Batch) -> Tensor:
    device, size = network.head.weight.device, len(batch.sounds)
    inputs = (part.to(device) for part in (torch.from_numpy(batch.features), *network.initial_state(size)))
    log_probs = network(*inputs)[0][:, network.LOOKAHEAD :]
    firsts, ticks = torch.tensor(batch.first_ticks), log_probs.shape[1]
    shifted = log_probs[torch.arange(size), (torch.arange(ticks)[:, None] + firsts).clamp(max=ticks - 1)]
    return loss_per_sound(shifted, batch.sounds, ticks - firsts)


def read_network(path: Path) -> PhonemeNet:
    """The exporter renames and turns the matrices and filters, but names each node for its module."""
    graph, network = onnx.load(path).graph, PhonemeNet(len(PHONEMES))
    weights = {
        weight.name.removesuffix(".half"): torch.tensor(numpy_helper.to_array(weight)).float()
        for weight in graph.initializer
    }
    for node in graph.node:
        if node.op_type in ("MatMul", "Conv") and node.input[1].startswith("onnx::"):
            module, weight = ".".join(node.name.split("/")[1:-1]), weights.pop(node.input[1])
            if node.op_type == "MatMul":
                weights[f"{module}.weight"] = weight.T
            else:
                weights[f"{module}.taps"] = weight[..., 0].permute(2, 1, 0)
    network.load_state_dict(weights)
    return network.to(memory_format=torch.channels_last)


def main(folder: str, minutes: str = "33", start: str | Path = FIRST_STAGE_FILE) -> None:
    training, held_out = (Scenes(Path(folder), align_speech(Path(folder), part)) for part in split_speech())
    check_batches, device = list(islice(held_out.batches(seed=0), 20)), training_device()
    network = read_network(Path(start)).to(device)

    @torch.no_grad()
    def report(progress: Report) -> None:
        loss = np.mean([float(ctc_loss(network, batch)) for batch in check_batches])
        print(f"{progress.done:.0%}, step {progress.steps}: loss {progress.loss:.3f}, held out {loss:.3f}")

    report(Report(0, 0, np.nan))
    half = half_precision_on(device)
    train(
        network,
        muon_and_adam(network, PEAK_RATE, half),
        lambda steps: draw_on_spare_cores(training.batches, seed=1 + steps),
        lambda batch: ctc_loss(network, batch),
        Budget(60 * float(minutes)),
        report=report,
        checkpoint=Path(folder) / "first-stage.safetensors",
        half=half,
    )
    write(network.cpu(), FIRST_STAGE_FILE)


if __name__ == "__main__":
    main(*sys.argv[1:])
