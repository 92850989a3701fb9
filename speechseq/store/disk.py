"""Where the cache is, who may write to it, and whether there is room."""

import logging
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from speechseq.errors import ModelError
from speechseq.files import try_writing

_log = logging.getLogger(__name__)


def cache_folder() -> Path:
    import platformdirs

    chosen = os.environ.get("SPEECHSEQ_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("speechseq", appauthor=False)


def lock_of(entry: Path) -> Path:
    return entry.with_name(f".{entry.name}.lock")


@contextmanager
def locked(entry: Path) -> Iterator[None]:
    """The system frees this lock when its holder dies."""
    from filelock import FileLock, Timeout

    entry.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(lock_of(entry))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        try_writing(entry.parent)  # on Windows, filelock takes a refusal for a lock that is held
        _log.info("Waiting for another process that is preparing this model.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def require_space(folder: Path, needed_bytes: int) -> None:
    if (free := shutil.disk_usage(folder).free) < needed_bytes:
        cache = cache_folder()
        where, hint = (cache, ", or set SPEECHSEQ_CACHE") if folder.is_relative_to(cache) else (folder, "")
        raise ModelError(
            f"it needs {format_size(needed_bytes)} on the disk of {where}, where {format_size(free)} is free"
            f"; make room{hint}"
        )


def delete_files(folder: Path, files: Iterable[Path]) -> int:
    """Deletes them, and the folder unless it holds anything else. Returns the bytes freed."""
    freed = 0
    for path in files:
        with suppress(FileNotFoundError):
            freed += path.lstat().st_size
            path.unlink()
    with suppress(OSError):
        (folder / ".DS_Store").unlink(missing_ok=True)  # macOS leaves one in each folder that it shows
        folder.rmdir()
    return freed


def report_left(path: Path) -> None:
    if os.path.lexists(path):
        _log.warning("%s is left, with what speechseq did not put there", path)


def format_size(size_bytes: int) -> str:
    return f"{size_bytes / 1e9:.2f} GB" if size_bytes >= 1e9 else f"{size_bytes / 1e6:.0f} MB"
