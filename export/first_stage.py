"""Trains the wake word's first stage on from the phoneme network, for rooms, music and a second talker.

    python -m export.first_stage FOLDER [MINUTES [START.onnx]]

FOLDER holds what `export.transcripts` and `export.wake_speech` wrote, and the checkpoint that a run goes on
from. Run `export.verifier` afterwards.
"""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor

from export.music import synthetic_music
from export.networks import PhonemeNet, muon_and_adam
from export.phoneme_network import mask_features, sounds_of, training_noises, write
from export.snippets import Aligned, align
from export.testbed.corpus import DATA as CORPUS
from export.testbed.corpus import Clip, clips
from export.transcripts import read_transcripts
from export.wake_speech import read_powers, split_speech, spoken_words
from speechseq.arrays import Floats
from speechseq.audio.spectrogram import mel_power
from speechseq.decoding.g2p import PHONEMES, Sounds
from speechseq.models.phonemes.features import HOPS_PER_TICK
from speechseq.models.phonemes.model import PHONEMES_FILE
from speechseq.training.loop import Budget, Report, half_precision_on, train
from speechseq.training.wake.augmentation import Augmenter, power_of
from speechseq.wake.first_stage import BANDS, FIRST_STAGE_FILE

BATCH_HOPS, LENGTH_STEP, LONGEST_HOPS = 12_000, 32, 900
PEAK_RATE = 2e-3
TAIL_HOPS = 24  # for the network's lookahead
# The phoneme network knows the read speech already, and has heard none of the other microphones.
NEW_SPEECH_WEIGHT = 2.0


class Utterance(NamedTuple):
    powers: Floats  # [dry or in a room, hops, bands]
    aligned: Aligned
    weight: float


class Example(NamedTuple):
    features: Floats
    sounds: Sounds
    # Until the voice begins, nothing tells a second talker from it, so those ticks have no target.
    first_tick: int


class Scenes:
    def __init__(self, utterances: list[Utterance], seed: int) -> None:
        self._utterances = utterances
        self._talkers = [power for utterance in utterances for power in utterance.powers]
        rooms = [power_of(path) for path in sorted((CORPUS / "noise/rooms").glob("*.flac"))]
        noises = [power_of(clip.path) for clip in training_noises()]
        self._augmenter = Augmenter(seed, noises, self._talkers, rooms)
        self._random = self._augmenter.random
        self._music = 15 * [power_of(clip.path) for clip in clips("noise/music")]
        self._music += [mel_power(synthetic_music(12, self._random), BANDS) for _ in range(60)]

    def batches(self) -> Iterator[list[Example]]:
        """Examples wait in buckets by length."""
        weights = np.array([utterance.weight for utterance in self._utterances])
        waiting = dict[int, list[Example]]()
        while True:
            for index in self._random.choice(len(weights), 1000, p=weights / weights.sum()):
                example = self._example(self._utterances[index])
                bucket = waiting.setdefault(hops := len(example.features), [])
                bucket.append(example)
                if (len(bucket) + 1) * hops > BATCH_HOPS:
                    yield waiting.pop(hops)

    def _example(self, utterance: Utterance) -> Example:
        random, augmenter, aligned = self._random, self._augmenter, utterance.aligned
        is_call = random.random() < 0.5  # a few words on their own, and slowly
        first, last = self._run_in(aligned, int(random.choice([1, 2, 3, 4])) if is_call else 18)
        in_room = not is_call and random.random() < 0.5
        end = aligned.cuts[last] if last < len(aligned.words) or is_call else None
        power = utterance.powers[int(in_room), aligned.cuts[first] : end][: LONGEST_HOPS * 2]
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

    def _run_in(self, aligned: Aligned, count: int) -> tuple[int, int]:
        """About `count` words, cut where the gaps are wide."""
        first = int(self._random.integers(max(len(aligned.words) - count, 0) + 1))
        earliest = max(first - 2, 0)
        first = earliest + int(aligned.gaps[earliest : first + 1].argmax())
        return first, aligned.end_of_run(first, count)


def utterances_of(folder: Path, chosen: list[Clip]) -> list[Utterance]:
    transcripts, utterances = read_transcripts(folder), []
    for clip in chosen:
        if words := spoken_words(clip.text or transcripts.get(clip.path, "")):
            powers = read_powers(folder, clip)
            weight = max(len(words) / 18, 1) * (NEW_SPEECH_WEIGHT if "train-more" in clip.path.parts else 1)
            with suppress(RuntimeError):
                utterances.append(Utterance(powers, align(powers[0], list(map(sounds_of, words))), weight))
    return utterances


def ctc_loss(network: PhonemeNet, batch: list[Example]) -> Tensor:
    features = torch.from_numpy(np.stack([example.features for example in batch]))
    log_probs = network(features, *network.initial_state(len(batch)))[0][:, network.LOOKAHEAD :]
    firsts, ticks = torch.tensor([example.first_tick for example in batch]), log_probs.shape[1]
    shifted = log_probs[
        torch.arange(len(batch)), (torch.arange(ticks)[:, None] + firsts).clamp(max=ticks - 1)
    ]
    targets = torch.tensor([sound for example in batch for sound in example.sounds])
    lengths = ticks - firsts, torch.tensor([len(example.sounds) for example in batch])
    total = torch.nn.functional.ctc_loss(shifted, targets, *lengths, reduction="sum", zero_infinity=True)
    return total / len(targets)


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


def main(folder: str, minutes: str = "140", start: str | Path = PHONEMES_FILE) -> None:
    training, held_out = (utterances_of(Path(folder), part) for part in split_speech())
    checks = Scenes(held_out, seed=0).batches()
    check_batches, network = [next(checks) for _ in range(10)], read_network(Path(start))

    @torch.no_grad()
    def report(progress: Report) -> None:
        loss = np.mean([ctc_loss(network, batch) for batch in check_batches])
        print(f"{progress.done:.0%}, step {progress.steps}: loss {progress.loss:.3f}, held out {loss:.3f}")

    print(f"{sum(utterance.powers.shape[1] for utterance in training) / 360_000:.1f} hours")
    report(Report(0, 0, np.nan))
    half = half_precision_on(torch.device("cpu"))
    train(
        network,
        muon_and_adam(network, PEAK_RATE, half),
        lambda steps: Scenes(training, seed=1 + steps).batches(),
        lambda batch: ctc_loss(network, batch),
        Budget(60 * float(minutes)),
        report=report,
        report_seconds=180,
        checkpoint=Path(folder) / "first-stage.safetensors",
        half=half,
    )
    write(network, FIRST_STAGE_FILE)


if __name__ == "__main__":
    main(*sys.argv[1:])
