"""The cache of converted models."""

import hashlib
import logging
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from speechseq.defaults import DEFAULT_MODEL, Precision
from speechseq.errors import ModelError, cause_of
from speechseq.files import replacing
from speechseq.progress import Progress
from speechseq.store.checkpoint import CONFIG, TOKENIZER, WEIGHTS, Checkpoint
from speechseq.store.folder import MANIFEST, DamagedFolderError, ModelFolder

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_log = logging.getLogger(__name__)


def cache_folder() -> Path:
    import platformdirs

    chosen = os.environ.get("SPEECHSEQ_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("speechseq", appauthor=False)


def is_converted(model: str) -> bool:
    return (Path(model) / MANIFEST).exists()


def checkpoint_of(model: str, progress: Progress) -> Checkpoint:
    """The original weights, from a folder or the hub."""
    if is_converted(model):
        raise ModelError("it is a converted folder, and this needs the original checkpoint or its hub name")
    if Path(model).is_dir():
        return Checkpoint(Path(model))
    if not _HUB_NAME.fullmatch(model):
        raise ModelError(f"it is neither a folder nor a hub name such as {DEFAULT_MODEL}")
    from speechseq.store.hub import fetch_checkpoint

    return fetch_checkpoint(model, progress)


def converted(model: str, precision: Precision, progress: Progress) -> ModelFolder:
    """A folder that is converted already, or else the cache's, which is made if need be."""
    if is_converted(model):
        return ModelFolder.open(Path(model))
    path = cache_folder() / f"{_entry_name(model)}.{precision}"
    with suppress(DamagedFolderError):
        return ModelFolder.open(path)
    # Before anything is written, so that a mistyped folder leaves nothing behind.
    if not _HUB_NAME.fullmatch(model):
        checkpoint_of(model, progress)
    with _locked(path):
        try:
            return ModelFolder.open(path)  # another process may have made it while we waited
        except DamagedFolderError as error:
            if path.exists():
                _log.warning("Converting the model again, because %s", error)
                shutil.rmtree(path)
        return write_converted(checkpoint_of(model, progress), _source(model), path, precision, progress)


def write_converted(
    checkpoint: Checkpoint, source: str, target: Path, precision: Precision, progress: Progress
) -> ModelFolder:
    from speechseq.store.conversion import convert

    task = f"Converting to {precision}"
    with replacing(target, sole_writer=True) as scratch:
        scratch.mkdir(parents=True)
        convert(checkpoint, scratch, precision, source, lambda done, total: progress(task, done, total))
    return ModelFolder.open(target)


def entries() -> list[Path]:
    folders = [path for path in cache_folder().glob("*--*") if path.is_dir()]
    return sorted(path for path in folders if not path.name.startswith("."))


def remove(model: str) -> list[Path]:
    """Delete the model's entries at every precision, damaged ones too. Returns them."""
    doomed = [path for path in entries() if _is_entry_of(path, model)]
    for path in doomed:
        with _locked(path):
            (path / MANIFEST).unlink(missing_ok=True)  # first, so that half an entry is never used
            shutil.rmtree(path)
    return doomed


@contextmanager
def naming(model: str) -> Iterator[None]:
    """Errors inside say which model they are about."""
    try:
        yield
    except ModelError as error:
        raise ModelError(f"model {model}: {error}") from error
    except OSError as error:
        raise ModelError(f"model {model}: {error.filename or cache_folder()}: {cause_of(error)}") from error


@contextmanager
def _locked(entry: Path) -> Iterator[None]:
    """The system frees this lock when its holder dies."""
    from filelock import FileLock, Timeout

    entry.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(entry.with_name(f".{entry.name}.lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        _log.info("Waiting for another process that is preparing this model.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def _source(model: str) -> str:
    return str(Path(model).resolve()) if Path(model).exists() else model


def _entry_name(model: str) -> str:
    folder = Path(model)
    if not folder.is_dir():
        return model.replace("/", "--")
    # Changed weights get a new entry.
    stats = [path.stat() for name in (CONFIG, TOKENIZER, WEIGHTS) if (path := folder / name).exists()]
    identity = repr([_source(model), *((stat.st_size, stat.st_mtime_ns) for stat in stats)])
    return f"folder--{hashlib.sha256(identity.encode()).hexdigest()[:16]}"


def _is_entry_of(path: Path, model: str) -> bool:
    with suppress(ModelError):
        return ModelFolder.open(path).source in (model, _source(model))
    return _entry_name(model) in (path.stem, path.name)
