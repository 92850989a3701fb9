"""Trains the small network that reads phonemes from inside the recogniser.

    python -m export.probe FOLDER [EPOCHS]

FOLDER holds what `export.probe_examples` wrote. Run `export.verifier` afterwards.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from export.networks import ToPhonemes, loss_per_sound, muon_and_adam
from export.probe_examples import Batch, read_batches
from speechseq.decoding.g2p import PHONEMES
from speechseq.defaults import DEFAULT_MODEL
from speechseq.models.families import STORE
from speechseq.runtime.small_export import small_graph
from speechseq.training.loop import Budget, Report, half_precision_on, train
from speechseq.wake import DATA
from speechseq.wake.probe import LAYERS, WEIGHTS_KEY

WIDTH, BLOCKS = 256, 4
JOINED_BATCHES = 5
PEAK_RATE = 2e-3


class Embedding(nn.Module):
    """Whole layers are dropped in training. Else it leans on the top one, which has already chosen words."""

    def __init__(self, examples: Tensor) -> None:
        super().__init__()
        self.mean, self.scale = nn.Buffer(examples.mean(0)), nn.Buffer(1 / examples.std(0))
        self.project, self.dropout = nn.Linear(examples.shape[1], WIDTH), nn.Dropout(0.2)

    def forward(self, values: Tensor) -> Tensor:
        scale: Tensor = self.scale
        if self.training:
            layers = nn.functional.dropout(torch.ones(len(values), 1, len(LAYERS), 1), 0.25)
            features = nn.functional.dropout(torch.ones(len(values), 1, len(scale)), 0.2)
            scale = scale * (features.view(len(values), 1, len(LAYERS), -1) * layers).flatten(2)
        # Scaled down, so that one learning rate suits this wide layer and the narrow ones.
        embedded: Tensor = self.dropout(self.project((values - self.mean) * scale) / 4)
        return embedded


def ctc_loss(network: nn.Module, batches: list[Batch]) -> Tensor:
    values, sounds = np.concatenate([b.values for b in batches]), [s for b in batches for s in b.sounds]
    return loss_per_sound(network(torch.from_numpy(values).float()).transpose(0, 1), sounds)


def shuffle(batches: list[Batch]) -> Iterator[list[Batch]]:
    """Without end, joined by length."""
    waiting = dict[int, list[Batch]]()
    while True:
        for at in torch.randperm(len(batches)).tolist():
            (bucket := waiting.setdefault(frames := batches[at].values.shape[1], [])).append(batches[at])
            if len(bucket) == JOINED_BATCHES:
                yield waiting.pop(frames)


def fit(batches: list[Batch], epochs: float, checkpoint: Path) -> nn.Module:
    torch.manual_seed(0)
    validation, training = batches[::50], [batch for n, batch in enumerate(batches) if n % 50]
    examples = torch.cat([torch.from_numpy(batch.values).flatten(0, 1) for batch in training[::20]]).float()
    network = ToPhonemes(Embedding(examples), WIDTH, BLOCKS, len(PHONEMES))

    @torch.no_grad()
    def report(progress: Report) -> None:
        loss = np.mean([ctc_loss(network, [batch]) for batch in validation])
        print(f"{progress.done:.0%}: loss {progress.loss:.3f}, held out {loss:.3f}", flush=True)

    half = half_precision_on(torch.device("cpu"))
    train(
        network,
        muon_and_adam(network, PEAK_RATE, half),
        shuffle(training),
        lambda joined: ctc_loss(network, joined),
        Budget(float("inf"), epochs * len(training) / JOINED_BATCHES),
        report=report,
        checkpoint=checkpoint,
        half=half,
    )
    return network


def main(folder: str, epochs: str = "7") -> None:
    batches = list(read_batches(Path(folder)))
    network = fit(batches, float(epochs), Path(folder) / "probe.safetensors")
    inputs = {"values": torch.from_numpy(batches[0].values[:1]).float()}
    metadata = {WEIGHTS_KEY: STORE.pins[DEFAULT_MODEL].weights_sha256}
    (DATA / "probe.onnx").write_bytes(small_graph(network, inputs, ["log_probs"], metadata))


if __name__ == "__main__":
    main(*sys.argv[1:])
