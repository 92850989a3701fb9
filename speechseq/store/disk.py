"""Where the cache is, who may write to it, and whether there is room."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from speechseq.errors import ModelError

_log = logging.getLogger(__name__)


def cache_folder() -> Path:
    import platformdirs

    chosen = os.environ.get("SPEECHSEQ_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("speechseq", appauthor=False)


@contextmanager
def locked(entry: Path) -> Iterator[None]:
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


def require_space(folder: Path, needed_bytes: int) -> None:
    if (free := shutil.disk_usage(folder).free) < needed_bytes:
        cache = cache_folder()
        where, hint = (cache, ", or set SPEECHSEQ_CACHE") if folder.is_relative_to(cache) else (folder, "")
        raise ModelError(
            f"it needs {format_size(needed_bytes)} on the disk of {where}, where {format_size(free)} is free"
            f"; make room{hint}"
        )


def measure_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def format_size(size_bytes: int) -> str:
    return f"{size_bytes / 1e9:.2f} GB" if size_bytes >= 1e9 else f"{size_bytes / 1e6:.0f} MB"
