"""How closely a converted model follows the torch network that it came from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from speechseq.arrays import Floats
from speechseq.runtime.checkpoint import Checkpoint
from speechseq.runtime.folder import ModelFolder
from speechseq.runtime.onnx_runner import OnnxRunner
from speechseq.runtime.torch_runner import TorchRunner, load_network


class Agreement(NamedTuple):
    frames: int
    same_best_token: float
    largest_difference: float


def agreement_with_torch(
    folder: ModelFolder, checkpoint: Checkpoint, pieces: Sequence[Floats], threads: int
) -> Agreement:
    converted = np.concatenate(OnnxRunner(folder, threads).read(pieces))
    original = np.concatenate(TorchRunner(load_network(checkpoint)).read(pieces))
    return Agreement(
        frames=len(original),
        same_best_token=float(np.mean(converted.argmax(axis=1) == original.argmax(axis=1))),
        largest_difference=float(np.abs(np.exp(converted) - np.exp(original)).max()),
    )
