"""The one training loop: it runs for given steps or time, and can be killed and resumed."""

import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from speechseq.runtime.torch_session import half_precision
from speechseq.training import checkpoints, processes

Batch = TypeVar("Batch")

_WARM_UP_SHARE, _COOL_DOWN_SHARE = 0.02, 0.6  # of the run


class Budget(NamedTuple):
    """Training ends when either runs out. The learning rate follows whichever is further along."""

    seconds: float
    steps: float = float("inf")


class Report(NamedTuple):
    done: float  # 0 to 1
    steps: int
    loss: float  # the mean since the last report


def half_precision_on(device: torch.device) -> torch.dtype | None:
    """The 16-bit type that is faster there than float32, if there is one."""
    if device.type == "cuda":
        return half_precision()
    return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else None


def train(
    network: nn.Module,
    optimizers: Sequence[Optimizer],
    batches: Iterable[Batch] | Callable[[int], Iterable[Batch]],
    loss_of: Callable[[Batch], Tensor],
    budget: Budget,
    *,
    report: Callable[[Report], None],
    report_seconds: float = 60,
    progress: Callable[[float], None] = lambda done: None,
    checkpoint: Path | None = None,
    half: torch.dtype | None = None,
    seed: int | None = None,
) -> list[float]:
    """Returns each step's loss. Under `torchrun`, gradients are averaged and one process reports.

    With each report, `checkpoint` is saved. If it exists at the start, training goes on from it, and ends
    where an unbroken run would, given a `seed` and `batches` as a function of the steps already taken.
    """
    device = next(network.parameters()).device
    peaks = [group["lr"] for group in _groups(optimizers)]
    scaler = torch.GradScaler(device.type, enabled=half == torch.float16)
    state = checkpoints.TrainingState(network, optimizers, scaler)
    losses, spent = state.load(checkpoint) if checkpoint and checkpoint.exists() else ([], 0.0)
    started, reported, told = time.monotonic() - spent, time.monotonic(), len(losses)

    def share_done() -> float:
        spent = processes.largest(time.monotonic() - started, device)
        return min(max(spent / budget.seconds, len(losses) / budget.steps), 1)

    done = share_done()
    for batch in () if done >= 1 else batches(len(losses)) if callable(batches) else batches:
        for group, peak in zip(_groups(optimizers), peaks, strict=True):
            group["lr"] = peak * min(done / _WARM_UP_SHARE, 1, (1 - done) / _COOL_DOWN_SHARE)
        if seed is not None:  # for dropout, so that no generator's state has to be saved
            torch.manual_seed(
                np.random.SeedSequence([seed, len(losses), processes.rank()]).generate_state(1)[0]
            )
        network.train()
        with torch.autocast(device.type, half, enabled=half is not None):
            loss = loss_of(batch)
        losses.append(_step(state, loss))
        progress(done := share_done())
        if processes.rank() == 0 and (done >= 1 or time.monotonic() - reported >= report_seconds):
            network.eval()
            if checkpoint:
                state.save(checkpoint, losses, time.monotonic() - started)
            report(Report(done, len(losses), float(np.mean(losses[told:]))))
            reported, told = time.monotonic(), len(losses)
        if done >= 1:
            break
    network.eval()
    return losses


def _groups(optimizers: Sequence[Optimizer]) -> list[dict[str, float]]:
    return [group for optimizer in optimizers for group in optimizer.param_groups]


def _step(state: checkpoints.TrainingState, loss: Tensor) -> float:
    network, optimizers, scaler = state
    network.zero_grad()
    scaler.scale(loss).backward()  # type: ignore[no-untyped-call]
    loss = processes.average_gradients(network, loss)
    for optimizer in optimizers:
        scaler.unscale_(optimizer)
    if nn.utils.clip_grad_norm_(network.parameters(), 1.0).isfinite():
        for optimizer in optimizers:
            scaler.step(optimizer)
    scaler.update()
    return loss.item()
