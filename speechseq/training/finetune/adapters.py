"""Which weights learn (LoRA adapters, the top layers or all), and how far they have moved."""

from typing import Literal

import torch
from torch import Tensor, nn

from speechseq.models.parakeet.fastconformer import FastConformerCtc
from speechseq.models.parakeet.weights import ctc_weights
from speechseq.runtime.layers import Projection
from speechseq.store.checkpoint import Checkpoint, Weights

Method = Literal["adapters", "top", "all"]


class Adapted(nn.Module):
    """A frozen projection, plus a change of low rank that starts at zero (LoRA)."""

    def __init__(self, frozen: Projection, rank: int) -> None:
        super().__init__()
        inputs, outputs = frozen.weight.shape
        self.frozen = frozen
        self.down = nn.Parameter(torch.randn(inputs, rank) * inputs**-0.5)
        self.up = nn.Parameter(torch.zeros(rank, outputs))
        # Folded scales make some outputs ten times smaller than others. With this, one rate suits all.
        self.scale = nn.Parameter(frozen.weight.square().sum(dim=0).sqrt(), requires_grad=False)

    def forward(self, rows: Tensor) -> Tensor:
        return torch.addmm(self.frozen(rows), rows @ self.down, self.up * self.scale)


class _InFloat32(Projection):
    """The subsampler's output passes float16's limit, so autocast must leave it alone."""

    def __init__(self, layer: Projection) -> None:
        nn.Module.__init__(self)
        self.weight, self.bias = layer.weight, layer.bias

    def forward(self, rows: Tensor) -> Tensor:
        with torch.autocast(rows.device.type, enabled=False):
            return torch.addmm(self.bias, rows.float(), self.weight)


def prepare(
    network: FastConformerCtc, method: Method, layers: int, rank: int, half: torch.dtype | None
) -> None:
    """Leaves only what `method` trains unfrozen. `layers` count from the top."""
    network.requires_grad_(method == "all")
    for block in list(network.blocks)[-layers:]:
        if method == "top":
            block.requires_grad_()
        for name, module in list(block.named_modules()):
            if method == "adapters" and isinstance(module, Projection):
                block.set_submodule(name, Adapted(module, rank))
    if half == torch.float16:
        network.subsampler.out = _InFloat32(network.subsampler.out)
    for name, weight in network.named_parameters():
        if half == torch.float16 and name.startswith("subsampler.out."):
            continue
        if name.endswith(".positions"):  # a table that is worked out from the checkpoint, and has no way back
            weight.requires_grad_(False)
        if half and weight.ndim > 1 and not weight.requires_grad:  # or autocast would convert it at each step
            weight.data = weight.data.to(half)


def changes_of(network: FastConformerCtc, start: Checkpoint) -> Weights:
    """What training has added to each weight. Frozen ones may have been rounded, so they are never read."""
    for name, module in network.named_modules():
        if isinstance(module, Adapted):
            yield f"{name}.weight", (module.down @ (module.up * module.scale)).numpy(force=True)
    names = network.state_dict(keep_vars=True)
    learnt = {
        n: weight for n, weight in names.items() if weight.requires_grad and not n.endswith((".up", ".down"))
    }
    for name, before in ctc_weights(start, network.config)["model"] if learnt else ():
        if name in learnt:
            yield name, learnt[name].numpy(force=True) - before
