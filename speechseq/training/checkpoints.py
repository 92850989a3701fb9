"""A run's state as one safetensors file, which holds numbers and no code."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.optim import Optimizer

from speechseq.errors import ModelError, cause_of
from speechseq.files import replacing
from speechseq.versions import check_version

# Format 1 was a pickle, and is not read.
FORMAT_VERSION = 2


class TrainingState(NamedTuple):
    network: nn.Module
    optimizers: Sequence[Optimizer]
    scaler: torch.GradScaler

    def save(self, path: Path, losses: list[float], seconds: float) -> None:
        """Whenever the process dies, the file is whole: the last one or this one."""
        tensors = {f"network/{name}": value for name, value in self._learnt().items()}
        for number, optimizer in enumerate(self.optimizers):
            for index, values in optimizer.state_dict()["state"].items():
                tensors |= {f"optimizer {number}/{index}/{key}": value for key, value in values.items()}
        tensors["losses"] = torch.tensor(losses, dtype=torch.float64)
        facts = {"format": FORMAT_VERSION, "seconds": seconds, "scaler": self.scaler.state_dict()}
        # Copied, because safetensors refuses tied weights.
        copies = {name: value.detach().to("cpu", copy=True).contiguous() for name, value in tensors.items()}
        with replacing(path, sole_writer=True) as scratch:
            save_file(copies, scratch, {key: json.dumps(value) for key, value in facts.items()})

    def load(self, path: Path) -> tuple[list[float], float]:
        """Returns the losses and the seconds so far."""
        try:
            with safe_open(path, "pt") as file:
                facts = {key: json.loads(value) for key, value in (file.metadata() or {}).items()}
                check_version(facts["format"], FORMAT_VERSION, path, ModelError)
                tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
            weights = {name: tensors[f"network/{name}"] for name in self._learnt()}
            self.network.load_state_dict(weights, strict=False)
            for number, optimizer in enumerate(self.optimizers):
                state: dict[int, dict[str, Any]] = {}
                for name, value in tensors.items():
                    if name.startswith(f"optimizer {number}/"):
                        _, index, key = name.split("/")
                        state.setdefault(int(index), {})[key] = value
                optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
            if facts["scaler"]:
                self.scaler.load_state_dict(facts["scaler"])
            return tensors["losses"].tolist(), facts["seconds"]
        except (SafetensorError, KeyError, ValueError, TypeError, RuntimeError) as error:
            raise ModelError(
                f"{path} is damaged, or is of another network ({cause_of(error)}); delete it to start again"
            ) from error

    def _learnt(self) -> dict[str, Tensor]:
        """Frozen weights can be gigabytes, and whoever resumes has loaded them again."""
        every = self.network.state_dict(keep_vars=True).items()
        return {name: v for name, v in every if v.requires_grad or not isinstance(v, nn.Parameter)}
