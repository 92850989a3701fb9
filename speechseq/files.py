"""Atomic writes: whenever the process dies, a path holds the old content or the new."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

STDIN = Path("-")


@contextmanager
def replacing(target: Path, sole_writer: bool = False) -> Iterator[Path]:
    """A scratch path, for a file or a folder, that becomes `target` once the block has ended well.

    A sole writer always uses the same scratch name, and so clears what a killed run left behind.
    """
    scratch = target.with_name(f".{target.name if sole_writer else os.getpid()}.partial")
    _remove(scratch)
    try:
        yield scratch
        for path in scratch.iterdir() if scratch.is_dir() else [scratch]:
            with path.open("rb+") as file:
                os.fsync(file.fileno())  # or a power cut could leave an empty file under the final name
        if scratch.is_dir() and target.exists():
            target.rmdir()  # Windows renames no folder onto another, even an empty one
        scratch.replace(target)
    finally:
        _remove(scratch)


def write_atomically(path: Path, content: str | bytes) -> None:
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    with replacing(path) as scratch:
        scratch.write_bytes(data)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
