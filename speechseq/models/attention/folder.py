"""The format of a trained attention model: two graphs, a vocabulary, and whatever its encoder needs."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from speechseq.errors import ModelError, cause_of
from speechseq.versions import check_version

if TYPE_CHECKING:
    from tokenizers import Tokenizer

FORMAT_VERSION = 1
MANIFEST = "attention.json"
ENCODER, STEP, TOKENIZER = "encoder.onnx", "step.onnx", "tokenizer.json"


@dataclass(frozen=True)
class AttentionFolder:
    path: Path
    end: int
    settings: dict[str, Any]  # the task's own

    @classmethod
    def open(cls, path: Path, task: str) -> Self:
        if not (path / MANIFEST).is_file():
            raise ModelError(f"{path} is not a model that 'speechseq train' made for the task {task!r}")
        try:
            manifest = json.loads((path / MANIFEST).read_bytes())
            check_version(manifest["format"], FORMAT_VERSION, path, ModelError)
            if manifest["task"] != task:
                raise ModelError(f"{path} was trained for the task {manifest['task']!r}, not {task!r}")
            for name, size in manifest["files"].items():
                if not (path / name).is_file() or (path / name).stat().st_size != size:
                    raise ModelError(f"{path / name} is missing or incomplete")
            return cls(path, manifest["end"], manifest["settings"])
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise ModelError(f"{path / MANIFEST} cannot be read: {cause_of(error)}") from error

    def write(self, task: str, files: Mapping[str, bytes]) -> None:
        """The manifest goes last, so a folder that has one is whole."""
        self.path.mkdir(parents=True, exist_ok=True)
        (self.path / MANIFEST).unlink(missing_ok=True)
        for name, content in files.items():
            (self.path / name).write_bytes(content)
        manifest = {
            "format": FORMAT_VERSION,
            "task": task,
            "end": self.end,
            "settings": self.settings,
            "files": {name: len(content) for name, content in files.items()},
        }
        (self.path / MANIFEST).write_bytes(f"{json.dumps(manifest, indent=2)}\n".encode())

    def tokenizer(self, name: str = TOKENIZER) -> "Tokenizer":
        from tokenizers import Tokenizer

        try:
            return Tokenizer.from_buffer((self.path / name).read_bytes())
        except (OSError, ValueError) as error:
            raise ModelError(f"{self.path / name} cannot be read: {cause_of(error)}") from error
