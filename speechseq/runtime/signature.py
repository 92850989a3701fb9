"""A torch network with the names of its inputs and outputs: all that exporting or running it needs."""

from typing import NamedTuple

import torch


class Input(NamedTuple):
    """The exporter fixes sizes of 0 and 1, and ties equal ones together, so free sizes all differ."""

    name: str
    example: torch.Tensor
    free_axes: tuple[int, ...] = ()


class Signature(NamedTuple):
    network: torch.nn.Module
    inputs: list[Input | list[Input]]
    outputs: list[str]
