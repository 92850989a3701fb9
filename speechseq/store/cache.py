"""The cache of converted models."""

import hashlib
import logging
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar, get_args

from speechseq.defaults import DEFAULT_MODEL, Precision
from speechseq.errors import ModelError, cause_of
from speechseq.files import move_to_backup, replacing
from speechseq.progress import Progress
from speechseq.store.checkpoint import CONFIG, TOKENIZER, WEIGHTS, Checkpoint
from speechseq.store.disk import cache_folder, delete_files, locked, report_left
from speechseq.store.folder import CONVERTER_VERSION, MANIFEST, DamagedFolderError, ModelFolder, list_files
from speechseq.store.kinds import NetworkConfig, NetworkKind

# As strict as the hub's client, whose own refusal is no error of ours.
_HUB_NAME = re.compile(r"(?!.*(--|\.\.|\.git$))\b[\w.-]{1,96}\b/\b[\w.-]{1,96}\b", re.ASCII)
_ENTRY_NAME = re.compile(rf"[\w.-]+--[\w.-]+\.(?:{'|'.join(get_args(Precision))})", re.ASCII)
_FOLDER_ENTRY = re.compile(r"folder--[0-9a-f]{16}")
# Without a network, each start would otherwise wait for the hub.
_RETRY_AFTER_SECONDS = 24 * 3600
_log = logging.getLogger(__name__)

Kind = TypeVar("Kind", bound=NetworkKind)


def is_converted(model: str) -> bool:
    return (Path(model) / MANIFEST).exists()


class Store(Generic[Kind]):
    """From a model's name to its checkpoint or its converted folder, for networks of these kinds."""

    def __init__(self, kinds: Sequence[Kind]) -> None:
        self._kinds = kinds
        self.pins = {name: pin for kind in kinds for name, pin in kind.pins.items()}
        self.text_files = {name for kind in kinds for name in kind.text_files}

    def kind_for(self, config: dict[str, Any]) -> Kind:
        """From a checkpoint's `config.json`."""
        for kind in self._kinds:
            if kind.model_type == config.get("model_type"):
                kind.config_from(config)
                return kind
        known = ", ".join(kind.model_type for kind in self._kinds)
        raise ModelError(f"its type is {config.get('model_type')!r}, and speechseq runs {known}")

    def contents_of(self, folder: ModelFolder) -> tuple[Kind, NetworkConfig]:
        try:
            kind = {kind.name: kind for kind in self._kinds}[folder.kind]
            return kind, kind.config_type(**folder.architecture)
        except (KeyError, TypeError) as error:
            raise DamagedFolderError(f"{folder.path / MANIFEST} cannot be read: {cause_of(error)}") from error

    def checkpoint_of(self, model: str, progress: Progress) -> Checkpoint:
        """The original weights, for work that needs them each time. So a download is kept."""
        with self.original(model, progress, keep=True) as checkpoint:
            return checkpoint

    @contextmanager
    def original(
        self, model: str, progress: Progress, keep: bool = False, precisions: Sequence[Precision] = ()
    ) -> Iterator[Checkpoint]:
        """From a folder or the hub. A download needs room for conversions to `precisions` as well."""
        if is_converted(model):
            raise ModelError(
                "it is a converted folder, and this needs the original checkpoint or its hub name"
            )
        if Path(model).is_dir():
            checkpoint = Checkpoint(Path(model))
            checkpoint.require(*self.kind_for(checkpoint.config).text_files)
            yield checkpoint
            return
        if not _HUB_NAME.fullmatch(model):
            raise ModelError(f"it is neither a folder nor a hub name such as {DEFAULT_MODEL}")
        from speechseq.store.downloads import Order, fetching

        order = Order(
            model,
            self.pins.get(model),
            lambda config: self.kind_for(config).text_files,
            lambda config: sum(self._estimate_bytes(config, precision) for precision in precisions),
            keep,
            is_repeat=any(_entry_of(model, precision).exists() for precision in get_args(Precision)),
        )
        with fetching(order, progress) as checkpoint:
            yield checkpoint

    def converted(self, model: str, precision: Precision, progress: Progress) -> ModelFolder:
        """A folder that is converted already, or else the cache's, which is made or renewed if need be."""
        if is_converted(model):
            return self._open(Path(model))
        if folder := self.find_cached(model, precision):
            return self._renewed(model, folder, progress) if self._is_stale(folder) else folder
        return self.fetch(model, [precision], progress)[0]

    def has_original(self, model: str) -> bool:
        """Whether its checkpoint can be had without a download."""
        from speechseq.store.downloads import is_downloaded

        return is_downloaded(model, self.pins[model].revision if model in self.pins else None)

    def find_cached(self, model: str, *precisions: Precision) -> ModelFolder | None:
        """The first that is whole. Nothing is downloaded or renewed."""
        for precision in precisions:
            with suppress(DamagedFolderError):
                return self._open(_entry_of(model, precision))
        return None

    def fetch(
        self, model: str, precisions: Sequence[Precision], progress: Progress, keep_download: bool = False
    ) -> list[ModelFolder]:
        """The cache's folder at each precision. One download serves for all that are missing."""
        if keep_download or not (_HUB_NAME.fullmatch(model) or is_converted(model)):
            self.checkpoint_of(model, progress)  # first, so that a mistyped folder leaves nothing behind
        if not is_converted(model):
            self._make_missing(model, precisions, progress)
        return [self.converted(model, precision, progress) for precision in precisions]

    def write_converted(
        self, checkpoint: Checkpoint, source: str, target: Path, precision: Precision, progress: Progress
    ) -> ModelFolder:
        from speechseq.store.conversion import convert

        kind, report = self.kind_for(checkpoint.config), partial(progress, f"Converting to {precision}")
        _log.info("Converting %s to %s.", source, precision)
        with replacing(target, sole_writer=True) as scratch:
            scratch.mkdir(0o700 if target.exists() else 0o777, parents=True)
            convert(kind, checkpoint, scratch, precision, source, report)
        return ModelFolder.open(target)

    def remove(self, model: str) -> list[Path]:
        """Deletes the model's entries at every precision, damaged ones too. Returns them."""
        doomed = [path for path in entries() if _is_entry_of(path, model)]
        for path in doomed:
            with locked(path):
                self._delete(path)
            report_left(path)
        return doomed

    def _delete(self, entry: Path) -> None:
        """Only the files that a conversion writes. A link goes, and what it leads to stays."""
        if entry.is_symlink():
            entry.unlink()
        elif entry.is_dir():
            graphs = {graph for kind in self._kinds for graph in kind.graphs}
            files = (entry / name for name in list_files(graphs, self.text_files))
            delete_files(entry, (path for path in files if not path.is_dir()))

    def _clear(self, entry: Path) -> None:
        """Frees its name."""
        if not entry.is_symlink():
            self._delete(entry)
        move_to_backup(entry)

    def _open(self, path: Path) -> ModelFolder:
        self.contents_of(folder := ModelFolder.open(path))
        if folder.weights_sha256 is None:  # older folders say only where they came from
            pins = (
                pin
                for name, pin in self.pins.items()
                if Path(folder.source).name == pin.revision or folder.source == name
            )
            return replace(folder, weights_sha256=next((pin.weights_sha256 for pin in pins), None))
        return folder

    def _estimate_bytes(self, config: dict[str, Any], precision: Precision) -> int:
        from speechseq.store.conversion import estimate_bytes

        return estimate_bytes(kind := self.kind_for(config), kind.config_from(config), precision)

    def _make_missing(self, model: str, precisions: Sequence[Precision], progress: Progress) -> None:
        targets: dict[Precision, Path] = {}
        with ExitStack() as locks:
            for precision in sorted(set(precisions)):  # so that no two processes wait for each other
                if self.find_cached(model, precision):
                    continue
                locks.enter_context(locked(path := _entry_of(model, precision)))
                try:
                    self._open(path)  # another process may have made it while we waited
                except DamagedFolderError as error:
                    if path.exists():
                        _log.warning("Converting the model again, because %s", error)
                    self._clear(path)
                    targets[precision] = path
            if targets:
                self._convert(model, targets, progress)

    def _convert(self, model: str, targets: dict[Precision, Path], progress: Progress) -> None:
        pin = self.pins.get(_source(model))
        with self.original(model, progress, precisions=list(targets)) as checkpoint:
            if pin and checkpoint.weights_sha256 != pin.weights_sha256:
                raise ModelError(
                    "its download is damaged; to fetch it again, run: "
                    f"speechseq models remove {model} --download"
                )
            for precision, target in targets.items():
                self.write_converted(checkpoint, _source(model), target, precision, progress)

    def _is_stale(self, folder: ModelFolder) -> bool:
        if folder.converter[0] > CONVERTER_VERSION:  # or two installed versions would convert in turns
            return False
        (kind, config), pin = self.contents_of(folder), self.pins.get(folder.source)
        has_other_weights = pin is not None and pin.weights_sha256 != folder.weights_sha256
        return has_other_weights or folder.converter != (CONVERTER_VERSION, kind.graphs_crc32(config))

    def _renewed(self, model: str, stale: ModelFolder, progress: Progress) -> ModelFolder:
        """The stale entry goes only once the new one is whole, and serves on if none can be made."""
        path = stale.path
        new, old, failure = (path.with_name(f".{path.name}.{part}") for part in ("new", "old", "failed"))
        if not os.access(path.parent, os.W_OK):
            return stale
        try:
            with locked(path):
                has_failed = failure.exists() and time.time() - failure.stat().st_mtime < _RETRY_AFTER_SECONDS
                if not has_failed and self._is_stale(self._open(path)):
                    _log.info("Renewing %s, which an older speechseq converted.", model)
                    for leftover in (new, old):
                        self._clear(leftover)
                    self._convert(model, {stale.precision: new}, progress)
                    path.rename(old)
                    new.rename(path)
                    self._clear(old)
                    failure.unlink(missing_ok=True)
        except (ModelError, OSError) as error:
            _log.warning("The older conversion of %s stays in use: %s", model, cause_of(error))
            with suppress(OSError):
                failure.touch()
        return self._open(path)


def entries() -> list[Path]:
    folders = (path for path in cache_folder().glob("[!.]*") if _ENTRY_NAME.fullmatch(path.name))
    return sorted(filter(Path.is_dir, folders))


@contextmanager
def naming(model: str) -> Iterator[None]:
    """Errors inside say which model they are about."""
    try:
        yield
    except ModelError as error:
        raise ModelError(f"model {model}: {error}") from error
    except OSError as error:
        raise ModelError(f"model {model}: {error.filename or cache_folder()}: {cause_of(error)}") from error


def _source(model: str) -> str:
    return str(Path(model).resolve()) if Path(model).exists() else model


def _entry_of(model: str, precision: Precision) -> Path:
    return cache_folder() / f"{_entry_name(model)}.{precision}"


def _entry_name(model: str) -> str:
    folder = Path(model)
    if not folder.is_dir():
        return model.replace("/", "--")
    # Changed weights get a new entry.
    stats = [path.stat() for name in (CONFIG, TOKENIZER, WEIGHTS) if (path := folder / name).exists()]
    identity = repr([_source(model), *((stat.st_size, stat.st_mtime_ns) for stat in stats)])
    return f"folder--{hashlib.sha256(identity.encode()).hexdigest()[:16]}"


def _is_entry_of(path: Path, model: str) -> bool:
    """By its name, since a user's copy states the same source. A folder has one for each of its states."""
    if _FOLDER_ENTRY.fullmatch(path.stem):
        with suppress(ModelError):
            if ModelFolder.open(path).source in (model, _source(model)):
                return True
    return _entry_name(model) in (path.stem, path.name)
