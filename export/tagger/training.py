"""Trains the tagger on prose, and then fits it to speech as the recogniser hears it."""

import gc
from collections.abc import Iterator, Sequence
from itertools import count, islice
from pathlib import Path
from random import Random

import torch

from export.networks import training_device
from export.tagger.examples import Example, Examples, batch, measure_loss
from export.tagger.network import TaggerNetwork
from export.tagger.prose import Document
from speechseq.training.loop import Budget, train

PROSE_STEPS = 4700  # a little over two passes
FITTING_STEPS, FITTING_RATE_SHARE = 90, 0.3
# Of the windows while it is fitted. The rest are prose, so that nothing is forgotten.
INTERVIEW_SHARE, READER_SHARE = 0.3, 0.3
_RATE, _ADDED_RATE = 2e-4, 2e-3


def train_on_prose(network: TaggerNetwork, examples: Examples, prose: Sequence[Document], work: Path) -> None:
    run_steps(network, _repeat(examples, prose, Random(0)), PROSE_STEPS, 1.0, work / "prose.safetensors")


def fit_to_speech(
    network: TaggerNetwork,
    examples: Examples,
    prose: Sequence[Document],
    interviews: Sequence[Document],
    readers: Sequence[Document],
    work: Path,
) -> None:
    chance = Random(1)
    sources = {
        _repeat(examples, interviews, chance, is_heard=True): INTERVIEW_SHARE,
        _repeat(examples, readers, chance, is_heard=True): READER_SHARE,
        _repeat(examples, [one for one in prose if not one.style], chance): 1
        - INTERVIEW_SHARE
        - READER_SHARE,
    }
    mixed = (next(*chance.choices(list(sources), list(sources.values()))) for _ in count())
    run_steps(network, mixed, FITTING_STEPS, FITTING_RATE_SHARE, work / "fitted.safetensors")


def _repeat(
    examples: Examples, documents: Sequence[Document], chance: Random, is_heard: bool = False
) -> Iterator[Example]:
    while True:
        yield from examples.draw(documents, chance, is_heard)


def run_steps(
    network: TaggerNetwork, examples: Iterator[Example], steps: int, rate_share: float, checkpoint: Path
) -> None:
    gc.freeze()  # the corpus is millions of objects
    network.to(training_device())
    groups = [
        {"params": [*network.layers.parameters(), *network.norm.parameters()], "lr": rate_share * _RATE},
        {"params": list(network.added.parameters()), "lr": rate_share * _ADDED_RATE},
    ]
    train(
        network,
        [torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)],
        lambda done: islice(batch(examples), done, None),
        lambda windows: measure_loss(network, windows),
        Budget(float("inf"), steps),
        report=lambda report: print(f"step {report.steps}: loss {report.loss:.4f}", flush=True),
        report_seconds=120,
        checkpoint=checkpoint,
    )
    network.cpu()
