"""The record, kept in an output folder, of which files we wrote there, from what and how.

It has a line of JSON for each change and is only appended to, so a run can be killed at any moment.
"""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import Any

from speechseq.files import STDIN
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
        chosen["lm"] = digest_file(Path(settings.lm).expanduser())
    if settings.speaker_model:
        chosen["speaker_model"] = digest_file(Path(settings.speaker_model))
    if clips := settings.speaker_clips:
        chosen["speaker_clips"] = {name: digest_file(Path(os.fsdecode(clips[name]))) for name in clips}
    described = [[_model_identity(model) for model in models], chosen, options]
    return hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()


class Origin:
    """The files that a result is made from, and the user's texts that go into it.

    Make it before the files are read, so that a change is noticed.
    """

    def __init__(self, sources: Sequence[Path], texts: Sequence[str] = ()) -> None:
        self._sources = list(dict.fromkeys(sources))
        self.texts_digest = hashlib.sha256(json.dumps(texts).encode()).hexdigest() if texts else ""
        self.stamp = self._take_stamp()

    def digest(self) -> str | None:
        """None for a pipe or a microphone, and for a file that has changed or gone since."""
        try:
            return self._digest if self.stamp and self._digest and self.stamp == self._take_stamp() else None
        except OSError:
            return None

    @cached_property
    def _digest(self) -> str | None:
        if self.stamp != self._take_stamp():
            return None
        first, *others = map(digest_file, self._sources)
        return hashlib.sha256("".join([first, *others]).encode()).hexdigest() if others else first

    def _take_stamp(self) -> list[object]:
        """Quick to take, and different if the content may be."""
        with suppress(OSError):
            if all(path != STDIN and path.is_file() for path in self._sources):
                stats = ((str(path.absolute()), path.stat()) for path in self._sources)
                return [fact for name, s in stats for fact in (name, s.st_size, s.st_mtime_ns, s.st_ctime_ns)]
        return []


class Ledger:
    """With a `recipe`, what is written counts as finished, so that another run can skip it."""

    def __init__(self, folder: Path, recipe: str | None) -> None:
        self._folder, self._path, self._recipe = folder, folder / LEDGER, recipe
        self._entries: dict[str, dict[str, Any]] = {}
        self._written: dict[str, tuple[str, str, str | None]] = {}  # digests: the file, its sources, texts
        self._recordings: dict[str, tuple[str, str]] = {}  # each stem's path and digest, the newest last
        with suppress(FileNotFoundError, PermissionError), self._path.open("rb") as file:
            for line in file:
                with suppress(ValueError, LookupError, TypeError):  # a torn line; its files are done again
                    self._take(json.loads(line))

    def is_finished(self, origin: Origin, outputs: Sequence[str]) -> bool:
        entries = [self._entries.get(name, {}) for name in outputs]
        if not self._recipe or any(entry.get("recipe") != self._recipe for entry in entries):
            return False
        try:
            if not origin.stamp or not all((self._folder / name).is_file() for name in outputs):
                return False
            if all(entry.get("stamp") == origin.stamp for entry in entries):
                return True
            # Copied, moved or touched, and perhaps the same for all that.
            digest = origin.digest()
            if is_same := bool(digest) and all(entry.get("sha256") == digest for entry in entries):
                self._append(outputs, recipe=self._recipe, stamp=origin.stamp, sha256=digest)
            return is_same
        except OSError:
            return False

    def is_own(self, output: str, digest: str, origin: Origin) -> bool:
        """Whether we wrote a file of this digest, from the same input."""
        return output in self._written and self._written[output] == (
            digest,
            origin.digest(),
            origin.texts_digest,
        )

    def recall_stems(self, origins: Mapping[Path, Origin]) -> dict[Path, str]:
        """Those that these recordings' results have already. One that was moved is known by its content."""
        by_path = {path: stem for stem, (path, _) in self._recordings.items()}
        stems = {source: stem for source in origins if (stem := by_path.get(str(source.absolute())))}
        claimed, moved = set(stems.values()), defaultdict[str, dict[str | None, str]](dict)
        for stem, (path, digest) in self._recordings.items():
            if stem not in claimed:
                moved[Path(path).stem if path else stem][digest] = stem
        for source, origin in origins.items():
            alike = source not in stems and moved.get(source.stem)
            if alike and (stem := alike.pop(origin.digest(), None)):
                stems[source] = stem
        return stems

    def forget(self, outputs: Sequence[str]) -> None:
        """Before they are replaced."""
        if any(self._entries.get(name, {}).get("recipe") for name in outputs):
            self._append(outputs)

    def finish(self, origin: Origin, written: Mapping[str, str], is_named: bool) -> None:
        """`written` has each output's digest."""
        if not (digest := origin.digest()):
            return
        facts: dict[str, object] = {"sha256": digest, "texts": origin.texts_digest, "written": written}
        facts |= {"stamp": origin.stamp} if is_named else {}
        if self._recipe:
            self._append([*written], recipe=self._recipe, **facts)
        else:
            with suppress(OSError):  # as when it is another user's; the cost is a backup too many
                self._append([*written], **facts)

    def _take(self, entry: dict[str, Any]) -> None:
        check_version(entry["format"], FORMAT_VERSION, self._path)
        self._entries |= dict.fromkeys(entry["outputs"], entry)
        # An older line with no recipe may be an alignment's, of a text that it does not name.
        texts = entry.get("texts", "" if "recipe" in entry else None)
        for name, digest in dict(entry.get("written", {})).items():
            self._written[name] = digest, entry["sha256"], texts
        if "stamp" in entry or (texts is None and "sha256" in entry):
            stem = Path(entry["outputs"][0]).stem
            self._recordings.pop(stem, None)
            self._recordings[stem] = str(entry.get("stamp", [""])[0]), str(entry["sha256"])

    def _append(self, outputs: Sequence[str], **facts: object) -> None:
        entry = {"format": FORMAT_VERSION, "outputs": list(outputs), **facts}
        with self._path.open("ab+") as file:
            file.seek(max(file.tell() - 1, 0))
            after_torn_line = file.read(1) not in (b"", b"\n")
            file.write(b"\n" * after_torn_line + json.dumps(entry).encode() + b"\n")
        self._take(entry)


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _model_identity(model: str) -> object:
    folder = Path(model).expanduser()
    if not folder.is_dir():
        return model
    stats = {path.name: path.stat() for path in folder.iterdir() if path.is_file() and path.name[0] != "."}
    return {name: (stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()}
