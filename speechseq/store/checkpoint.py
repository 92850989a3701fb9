"""A Hugging Face checkpoint, read without torch."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open

from speechseq.arrays import Floats
from speechseq.errors import ModelError, cause_of
from speechseq.models.parakeet.config import Sizes, WhisperConfig, sizes_of

CONFIG, WEIGHTS, TOKENIZER = "config.json", "model.safetensors", "tokenizer.json"
GENERATION = "generation_config.json"

# Parameters by name, one at a time so that memory stays small.
Weights = Iterator[tuple[str, Floats]]


class Config(NamedTuple):
    sizes: Sizes
    blank: int
    scales_input: bool


def read_config(path: Path) -> Config:
    try:
        config = json.loads(path.read_bytes())
        sizes, blank = sizes_of(config), config.get("blank_token_id", config["pad_token_id"])
        return Config(sizes, blank, config.get("encoder_config", {}).get("scale_input", True))
    except KeyError as error:
        raise ModelError(f"its {path.name} has no {error}") from error
    except (OSError, ValueError, AttributeError, TypeError) as error:
        raise ModelError(f"its {path.name} cannot be read: {cause_of(error)}") from error


def text_files(sizes: Sizes) -> tuple[str, ...]:
    """What says how tokens are written, and goes into a converted folder unchanged."""
    return (TOKENIZER, GENERATION) if isinstance(sizes, WhisperConfig) else (TOKENIZER,)


class Checkpoint:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._require(CONFIG, TOKENIZER, WEIGHTS)
        self.sizes, self.blank, self.scales_input = read_config(folder / CONFIG)
        self._require(*text_files(self.sizes))
        with self._weights():
            pass  # a file that was cut short fails to open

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

    def _require(self, *names: str) -> None:
        if missing := [name for name in names if not (self.folder / name).is_file()]:
            raise ModelError(f"the folder has no {' and no '.join(missing)}")
