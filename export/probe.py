"""Trains the small network that reads phonemes from the recogniser's upper layers.

    python -m export.probe

Run `export.calibration` afterwards.
"""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import NamedTuple, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from export.networks import ToPhonemes
from export.phoneme_network import split_by_speaker, training_noises
from export.snippets import in_some_room, snippets_of
from export.testbed.corpus import Clip, clips
from speechseq.arrays import Floats
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import SAMPLE_RATE
from speechseq.decoding.g2p import PHONEMES, Sounds
from speechseq.defaults import DEFAULT_MODEL
from speechseq.models.families import STORE
from speechseq.models.parakeet.encoder import FastConformerEncoder
from speechseq.models.parakeet.features import excerpt_features
from speechseq.pipeline.loading import load_pipeline
from speechseq.runtime.small_export import small_graph
from speechseq.training.loop import Budget, Report, half_precision_on, train
from speechseq.wake import DATA
from speechseq.wake.probe import LAYERS, WEIGHTS_KEY

CORES = 2
UTTERANCE_SHARE = 0.45
BATCH_HOPS = 2400
WIDTH, BLOCKS, EPOCHS = 160, 2, 6


class Batch(NamedTuple):
    values: NDArray[np.float16]
    sounds: list[Sounds]


class Standardise(nn.Module):
    def __init__(self, examples: Tensor) -> None:
        super().__init__()
        self.mean = nn.Parameter(examples.mean(0), requires_grad=False)
        self.scale = nn.Parameter(1 / examples.std(0), requires_grad=False)

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean) * self.scale


def read(utterances: list[Clip], seed: int) -> list[Batch]:
    """Snippets wait in buckets by length, and those that fill none are left out."""
    torch.set_num_threads(1)
    model, chance = (
        load_pipeline(device="cpu", plain=True, threads=1).model.ctc("be measured"),
        np.random.default_rng(seed),
    )
    noises = [clip.samples() for clip in training_noises()] + 5 * [c.samples() for c in clips("noise/music")]
    waiting, batches = dict[int, list[tuple[Floats, Sounds]]](), []
    for speech, sounds in (snippet for clip in utterances for snippet in snippets_of(clip, chance)):
        if SAMPLE_RATE // 8 < len(speech) < 5 * SAMPLE_RATE:
            (timeline := Timeline(model.chunking.mel_bands)).feed(in_some_room(speech, noises, chance))
            hops = len(features := excerpt_features(timeline.power(0, timeline.end), lead=0))
            waiting.setdefault(hops, []).append((features, sounds))
            if len(waiting[hops]) * hops > BATCH_HOPS:
                chunks, targets = zip(*waiting.pop(hops), strict=True)
                _, values = cast(FastConformerEncoder, model.encoder).encode_with_values(
                    np.stack(chunks), LAYERS
                )
                batches.append(Batch(values.astype(np.float16), list(targets)))
    return batches


def ctc_loss(network: nn.Module, batch: Batch) -> Tensor:
    with torch.autocast("cpu", torch.bfloat16, enabled=half_precision_on(torch.device("cpu")) is not None):
        log_probs = network(torch.from_numpy(batch.values).float()).transpose(0, 1)
    targets = torch.tensor([sound for sounds in batch.sounds for sound in sounds])
    lengths = torch.full([len(batch.sounds)], len(log_probs)), torch.tensor(list(map(len, batch.sounds)))
    total = nn.functional.ctc_loss(log_probs, targets, *lengths, reduction="sum", zero_infinity=True)
    return total / len(targets)


def fit(batches: list[Batch]) -> nn.Module:
    torch.manual_seed(0)
    validation, training = batches[::30], [batch for n, batch in enumerate(batches) if n % 30]
    examples = torch.cat([torch.from_numpy(batch.values).flatten(0, 1) for batch in training[::10]]).float()
    embedding = nn.Sequential(Standardise(examples), nn.Dropout(0.25), nn.Linear(examples.shape[1], WIDTH))
    network = ToPhonemes(embedding, WIDTH, BLOCKS, len(PHONEMES))

    def shuffled() -> Iterator[Batch]:
        while True:
            yield from (training[n] for n in torch.randperm(len(training)).tolist())

    @torch.no_grad()
    def report(progress: Report) -> None:
        loss = np.mean([ctc_loss(network, batch) for batch in validation])
        print(f"{progress.done:.0%}: loss {progress.loss:.3f}, held out {loss:.3f}")

    optimizer = torch.optim.AdamW(network.parameters(), 1.5e-3, weight_decay=0.1, fused=True)
    budget = Budget(float("inf"), EPOCHS * len(training))
    train(network, [optimizer], shuffled(), lambda b: ctc_loss(network, b), budget, report=report)
    return network


def main() -> None:
    chance = np.random.default_rng(0)
    utterances = [clip for clip in split_by_speaker()[0] if chance.random() < UTTERANCE_SHARE]
    with ProcessPoolExecutor(CORES, get_context("spawn")) as pool:
        shares = pool.map(read, [utterances[core::CORES] for core in range(CORES)], range(CORES))
        batches = [batch for share in shares for batch in share]
    inputs = {"values": torch.from_numpy(batches[0].values[:1]).float()}
    metadata = {WEIGHTS_KEY: STORE.pins[DEFAULT_MODEL].weights_sha256}
    (DATA / "probe.onnx").write_bytes(small_graph(fit(batches), inputs, ["log_probs"], metadata))


if __name__ == "__main__":
    main()
