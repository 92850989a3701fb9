"""The processes that `torchrun` starts. Without it there is one, and all this does nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

import torch
from torch import Tensor, distributed, nn


def rank() -> int:
    return distributed.get_rank() if _joined() else 0


def count() -> int:
    return distributed.get_world_size() if _joined() else 1


@contextmanager
def joining(cuda: bool) -> Iterator[torch.device]:
    """Gives this process's device."""
    device = torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if cuda else "cpu")
    if cuda:
        torch.cuda.set_device(device)
    if "TORCHELASTIC_RUN_ID" in os.environ:
        # The first optimizer imports this, whose default arguments would then keep the group alive for good.
        # Gloo's threads would outlive the interpreter, and now and then abort a run that has finished.
        import_module("torch.distributed.nn.functional")
        distributed.init_process_group("nccl" if cuda else "gloo")
    try:
        yield device
    finally:
        if _joined():
            distributed.destroy_process_group()


def wait_for_all() -> None:
    if _joined():
        distributed.barrier()


def largest(value: float, device: torch.device) -> float:
    """Clocks differ, and all must stop at the same step."""
    if not _joined():
        return value
    distributed.all_reduce(shared := torch.tensor(value, device=device), distributed.ReduceOp.MAX)
    return shared.item()


def average_gradients(network: nn.Module, loss: Tensor) -> Tensor:
    """Returns the mean loss. Unlike torch's wrapper, this lets a loss call any part of the network."""
    if not _joined():
        return loss
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    gradients = [torch.zeros_like(weight) if weight.grad is None else weight.grad for weight in weights]
    parts = [part.detach().flatten().float() for part in (*gradients, loss)]
    distributed.all_reduce(flat := torch.cat(parts))
    *means, loss = flat.div_(count()).split_with_sizes([len(part) for part in parts])
    for weight, gradient, mean in zip(weights, gradients, means, strict=True):
        weight.grad = gradient.copy_(mean.view(weight.shape))
    return loss


def _joined() -> bool:
    return distributed.is_available() and distributed.is_initialized()
