"""The record, kept in an output folder, of which files there were finished, from what and how.

It has a line of JSON for each change and is only appended to, so a run can be killed at any moment.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

from speechseq.settings import Settings
from speechseq.versions import check_version

FORMAT_VERSION = 1
LEDGER = ".speechseq-finished.jsonl"


def recipe_of(models: Sequence[str], settings: Settings, options: Mapping[str, object]) -> str:
    """A digest of all that decides a transcript besides the audio."""
    # Only what is not the default, so that a setting added later does not make every archive stale.
    chosen = {
        field.name: value
        for field in fields(settings)
        if (value := getattr(settings, field.name)) != getattr(Settings(), field.name)
    }
    if settings.lm:
        chosen["lm"] = _digest(Path(settings.lm).expanduser())
    described = [[_model_identity(model) for model in models], chosen, options]
    return hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()


class Ledger:
    def __init__(self, folder: Path, recipe: str) -> None:
        self._folder, self._path, self._recipe = folder, folder / LEDGER, recipe
        self._entries: dict[str, dict[str, Any]] = {}
        self._stamps: dict[Path, list[object]] = {}
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            for line in file:
                with suppress(ValueError, KeyError, TypeError):  # a torn line; its files are done again
                    self._take(json.loads(line))

    def is_finished(self, source: Path, outputs: Sequence[str]) -> bool:
        """Ask before `source` is read, so that a change from then on is noticed."""
        try:
            self._stamps[source] = stamp = _stamp(source)
            entries = [self._entries.get(name, {}) for name in outputs]
            if not all((self._folder / name).is_file() for name in outputs):
                return False
            if any(entry.get("recipe") != self._recipe for entry in entries):
                return False
            if all(entry.get("stamp") == stamp for entry in entries):
                return True
            # Copied, moved or touched, and perhaps the same for all that.
            digest = _digest(source)
            if is_same := all(entry.get("sha256") == digest for entry in entries):
                self._append(outputs, recipe=self._recipe, stamp=stamp, sha256=digest)
            return is_same
        except OSError:
            return False

    def forget(self, outputs: Sequence[str]) -> None:
        """Before they are replaced."""
        if any(self._entries.get(name, {}).get("recipe") for name in outputs):
            self._append(outputs)

    def finish(self, source: Path, outputs: Sequence[str]) -> None:
        """Nothing is recorded of a source that changed or went away while it was being read."""
        try:
            digest, stamp = _digest(source), _stamp(source)
        except OSError:
            return
        if stamp == self._stamps.get(source):
            self._append(outputs, recipe=self._recipe, stamp=stamp, sha256=digest)

    def _take(self, entry: dict[str, Any]) -> None:
        check_version(entry["format"], FORMAT_VERSION, self._path)
        self._entries |= dict.fromkeys(entry["outputs"], entry)

    def _append(self, outputs: Sequence[str], **facts: object) -> None:
        entry = {"format": FORMAT_VERSION, "outputs": list(outputs), **facts}
        with self._path.open("ab+") as file:
            file.seek(max(file.tell() - 1, 0))
            after_torn_line = file.read(1) not in (b"", b"\n")
            file.write(b"\n" * after_torn_line + json.dumps(entry).encode() + b"\n")
        self._take(entry)


def _stamp(path: Path) -> list[object]:
    """Quick to take, and different if the content may be."""
    stat = path.stat()
    return [str(path.absolute()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _model_identity(model: str) -> object:
    folder = Path(model).expanduser()
    if not folder.is_dir():
        return model
    stats = {path.name: path.stat() for path in folder.iterdir() if path.is_file() and path.name[0] != "."}
    return {name: (stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()}
