"""A linear regression through the training loop. As a program, it is what `torchrun` starts."""

import sys
import weakref
from itertools import islice

import numpy as np
import torch

from speechseq.training import processes
from speechseq.training.batching import batches_from
from speechseq.training.loop import Budget, train


def fitted(
    checkpoint=None, steps=200, killed_after=None, dropout=0, spoilt=None, together=1, seed=0, half=None
):
    torch.manual_seed(0)
    network, inputs = (
        torch.nn.Sequential(torch.nn.Dropout(dropout), torch.nn.Linear(3, 1)),
        torch.randn(20, 3),
    )
    targets = inputs @ torch.tensor([[1.0], [-2.0], [0.5]])

    def batches(step):
        every = batches_from(step, [1] * 20, 5, seed)
        return enumerate(islice(zip(*[every] * together, strict=False), killed_after))

    def loss_of(numbered):
        chosen = [index for batch in numbered[1] for index in batch.indices]
        return (network(inputs[chosen]) - targets[chosen]).square().mean() * (
            np.nan if numbered[0] == spoilt else 1
        )

    train(
        network,
        [torch.optim.Adam(network.parameters(), 0.1)],
        batches,
        loss_of,
        Budget(float("inf"), steps),
        report=lambda _: None,
        report_seconds=0 if checkpoint else 60,
        checkpoint=checkpoint,
        seed=seed,
        half=half,
    )
    return network[1].weight.detach()[0].numpy()


if __name__ == "__main__":
    with processes.joining(cuda=False):
        group = weakref.ref(torch.distributed.group.WORLD)
        np.save(f"{sys.argv[1]}/{processes.rank()}.npy", fitted(steps=10))
    assert group() is None, "the process group lives on, and its threads can abort the exit"
