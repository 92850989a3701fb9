"""The format of a converted model: a folder that can be copied to any machine."""

import json
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from speechseq.defaults import Precision
from speechseq.errors import ModelError, cause_of
from speechseq.versions import check_version

# Format 2 added the kinds other than CTC. A CTC model is still written as 1, which every release reads.
FORMAT_VERSION = 2
_FORMAT_1_KIND = "fastconformer-ctc"
MANIFEST = "speechseq.json"
WEIGHTS = "model.onnx.data"
# Raise it whenever the same checkpoint and graphs would give other files, so that caches renew themselves.
CONVERTER_VERSION = 1


def graph_file(graph: str) -> str:
    return f"{graph}.onnx"


def list_files(graphs: Iterable[str], text_files: Iterable[str]) -> list[str]:
    """The manifest is first, so that a folder that is half deleted is never used."""
    return [MANIFEST, WEIGHTS, *map(graph_file, graphs), *text_files]


class DamagedFolderError(ModelError):
    """Converting the model again would mend it."""


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    source: str
    precision: Precision
    kind: str
    architecture: dict[str, int]
    blank: int
    # Folders from before these were recorded have neither.
    weights_sha256: str | None = None
    converter: tuple[int, int] = (0, 0)  # its version, and the checksum of the graphs that it filled

    @classmethod
    def open(cls, path: Path) -> Self:
        try:
            manifest = json.loads((path / MANIFEST).read_bytes())
            check_version(manifest["format"], FORMAT_VERSION, path, ModelError)
            for name, size in manifest["files"].items():
                if not (path / name).is_file() or (path / name).stat().st_size != size:
                    raise DamagedFolderError(f"{path / name} is missing or incomplete")
            # Reading all the weights would slow every start, so only files touched since are checked.
            written = (path / MANIFEST).stat().st_mtime_ns
            for name, checksum in manifest.get("crc32", {}).items():
                if (path / name).stat().st_mtime_ns > written and _checksum(path / name) != checksum:
                    raise DamagedFolderError(f"{path / name} has been changed or damaged")
            version, graphs = map(int, manifest.get("converter", (0, 0)))
            return cls(
                path,
                manifest["source"],
                manifest["precision"],
                manifest.get("kind", _FORMAT_1_KIND),
                manifest["architecture"],
                manifest["blank"],
                manifest.get("weights_sha256"),
                (version, graphs),
            )
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise DamagedFolderError(f"{path / MANIFEST} cannot be read: {cause_of(error)}") from error

    def write_manifest(self) -> None:
        """Last, once the other files are there."""
        files = sorted(path.name for path in self.path.iterdir())
        kind = {} if self.kind == _FORMAT_1_KIND else {"kind": self.kind}
        manifest = {
            "format": FORMAT_VERSION if kind else 1,
            **kind,
            "source": self.source,
            "precision": self.precision,
            "architecture": self.architecture,
            "blank": self.blank,
            "weights_sha256": self.weights_sha256,
            "converter": self.converter,
            "files": {name: (self.path / name).stat().st_size for name in files},
            "crc32": {name: _checksum(self.path / name) for name in files},
        }
        (self.path / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")

    @property
    def size_in_bytes(self) -> int:
        return sum(file.stat().st_size for file in self.path.iterdir())


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return checksum
