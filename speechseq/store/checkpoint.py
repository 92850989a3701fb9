"""A Hugging Face checkpoint, read without torch."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from speechseq.arrays import Floats
from speechseq.errors import ModelError, cause_of

CONFIG, WEIGHTS, TOKENIZER = "config.json", "model.safetensors", "tokenizer.json"

# Parameters by name, one at a time so that memory stays small.
Weights = Iterator[tuple[str, Floats]]


def read_config(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise ModelError(f"its {path.name} cannot be read: {cause_of(error)}") from error


def require_settings(config: dict[str, Any], supported: dict[str, Any]) -> None:
    for name, value in supported.items():
        if config.get(name, value) != value:
            raise ModelError(f"its {name} is {config[name]!r}, and only {value!r} is supported")


class Checkpoint:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.require(CONFIG, WEIGHTS)
        self.config = read_config(folder / CONFIG)
        with self._weights():
            pass  # a file that was cut short fails to open

    @property
    def blank(self) -> int:
        blank = self.config.get("blank_token_id", self.config.get("pad_token_id"))
        if not isinstance(blank, int):
            raise ModelError(f"its {CONFIG} has no number as its 'pad_token_id', which is the blank")
        return blank

    @cached_property
    def weights_sha256(self) -> str:
        with (self.folder / WEIGHTS).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def has(self, name: str) -> bool:
        with self._weights() as file:
            return name in file.keys()  # noqa: SIM118

    def copy(self, ours: str, theirs: str) -> Weights:
        yield from zip((f"{ours}.weight", f"{ours}.bias"), self.layer(theirs), strict=True)

    def projection(self, ours: str, *theirs: str, scale: float = 1.0) -> Weights:
        """Their linear layers side by side, the first scaled."""
        (weight, bias), *others = map(self.layer, theirs)
        weights, biases = zip((weight * scale, bias * scale), *others, strict=True)
        yield f"{ours}.weight", np.concatenate([part.reshape(len(part), -1) for part in weights]).T
        yield f"{ours}.bias", np.concatenate(biases)

    def layer(self, name: str) -> tuple[Floats, Floats]:
        """Weight and bias. A model without biases gets zeros, and so runs on the same graph."""
        weight = self.tensor(f"{name}.weight")
        return weight, self.tensor(f"{name}.bias", default=np.zeros(len(weight), np.float32))

    def tensor(self, name: str, default: Floats | None = None) -> Floats:
        import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)

        # Opened anew each time: pages of a mapped file count as our memory until it is closed.
        with self._weights() as file:
            if default is not None and name not in file.keys():  # noqa: SIM118
                return default
            return np.asarray(file.get_tensor(name), np.float32)

    @contextmanager
    def _weights(self) -> Iterator[Any]:
        try:
            with safe_open(self.folder / WEIGHTS, "numpy") as file:
                yield file
        except SafetensorError as error:
            raise ModelError(f"{self.folder / WEIGHTS} is damaged: {cause_of(error)}") from error

    def require(self, *names: str) -> None:
        if missing := [name for name in names if not (self.folder / name).is_file()]:
            raise ModelError(f"the folder has no {' and no '.join(missing)}")
