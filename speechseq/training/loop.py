"""The one training loop: it runs for a given time, and can be killed and resumed."""

import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from speechseq.errors import ModelError

Batch = TypeVar("Batch")

CHECKPOINT_FORMAT = 1
_WARM_UP, _COOL_DOWN = 0.02, 0.6  # shares of the run


class Budget(NamedTuple):
    """Training ends when either runs out. The learning rate follows whichever is further along."""

    seconds: float
    steps: float = float("inf")


class Report(NamedTuple):
    done: float  # 0 to 1
    steps: int
    loss: float  # the mean since the last report


def train(
    network: nn.Module,
    optimizers: Sequence[Optimizer],
    batches: Iterable[Batch],
    loss_of: Callable[[Batch], Tensor],
    budget: Budget,
    *,
    report: Callable[[Report], None],
    report_seconds: float = 60,
    checkpoint: Path | None = None,
) -> None:
    """With each report, `checkpoint` is saved. If it exists at the start, training goes on from it."""
    groups = [(index, group["lr"]) for index, group in enumerate(_groups(optimizers))]
    steps, spent = _resume(checkpoint, network, optimizers) if checkpoint and checkpoint.exists() else (0, 0)
    started = (reported := time.monotonic()) - spent
    losses: list[float] = []
    for batch in batches:
        done = max((time.monotonic() - started) / budget.seconds, steps / budget.steps)
        if done < 1:
            for index, peak in groups:
                _groups(optimizers)[index]["lr"] = peak * min(done / _WARM_UP, 1, (1 - done) / _COOL_DOWN)
            losses.append(_step(network, optimizers, loss_of, batch))
            steps += 1
        if losses and (done >= 1 or time.monotonic() - reported >= report_seconds):
            network.eval()
            if checkpoint:
                _save(checkpoint, network, optimizers, steps, time.monotonic() - started)
            report(Report(min(done, 1), steps, sum(losses) / len(losses)))
            reported, losses = time.monotonic(), []
        if done >= 1:
            break
    network.eval()


def _groups(optimizers: Sequence[Optimizer]) -> list[dict[str, float]]:
    return [group for optimizer in optimizers for group in optimizer.param_groups]


def _step(
    network: nn.Module, optimizers: Sequence[Optimizer], loss_of: Callable[[Batch], Tensor], batch: Batch
) -> float:
    network.train()
    network.zero_grad()
    loss = loss_of(batch)
    loss.backward()  # type: ignore[no-untyped-call]
    if nn.utils.clip_grad_norm_(network.parameters(), 1.0).isfinite():
        for optimizer in optimizers:
            optimizer.step()
    return loss.item()


def _save(path: Path, network: nn.Module, optimizers: Sequence[Optimizer], steps: int, spent: float) -> None:
    saved = {
        "format": CHECKPOINT_FORMAT,
        "network": network.state_dict(),
        "optimizers": [optimizer.state_dict() for optimizer in optimizers],
        "steps": steps,
        "seconds": spent,
    }
    torch.save(saved, scratch := path.with_name(f".{path.name}.partial"))
    scratch.replace(path)


def _resume(path: Path, network: nn.Module, optimizers: Sequence[Optimizer]) -> tuple[int, float]:
    saved = torch.load(path, weights_only=True)
    if saved["format"] > CHECKPOINT_FORMAT:
        raise ModelError(f"{path} has format {saved['format']}, from a newer speechseq: upgrade")
    network.load_state_dict(saved["network"])
    for optimizer, state in zip(optimizers, saved["optimizers"], strict=True):
        optimizer.load_state_dict(state)
    return saved["steps"], saved["seconds"]
