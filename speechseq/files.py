"""Users' files: reading their text, and writing so that a path holds the old content or the new."""

import itertools
import json
import logging
import os
import re
import secrets
import shutil
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path

from speechseq.errors import SpeechseqError, cause_of

if sys.platform != "win32":
    import fcntl

STDIN = Path("-")

_SCRATCH = re.compile(r"\.speechseq-[0-9a-f]{16}\.partial")
_STALE_AFTER_SECONDS = 3600  # on Windows, which has no such locks
_LONGEST_NAME_BYTES = 255
_NOT_TEXT = "it is not UTF-8 text; save it as plain text in UTF-8"
_log = logging.getLogger(__name__)


def name_of(path: Path) -> str:
    return "standard input" if path == STDIN else str(path)


def problem(path: Path, line: int, cause: str) -> SpeechseqError:
    return SpeechseqError(f"{name_of(path)}, line {line}: {cause}")


def read_text(path: Path, largest_megabytes: int | None = None) -> str:
    """A file in UTF-8 or UTF-16, or standard input, with every line ending as LF. Errors name the file."""
    limit = largest_megabytes and largest_megabytes * 1_000_000
    try:
        with nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb") as file:
            content = file.read(limit + 1 if limit else -1)
        if limit and len(content) > limit:
            raise SpeechseqError(f"{name_of(path)}: it is larger than {largest_megabytes} MB")
        text = content.decode(json.detect_encoding(content))
    except OSError as error:
        raise SpeechseqError(f"{name_of(path)} cannot be read: {cause_of(error)}") from error
    except UnicodeDecodeError as error:
        raise problem(path, error.object.count(b"\n", 0, error.start) + 1, _NOT_TEXT) from error
    if "\0" in text:
        raise problem(path, text.count("\n", 0, text.index("\0")) + 1, _NOT_TEXT)
    # Files that were joined keep each one's byte order mark.
    return re.sub("\r\r?\n|\r", "\n", text.replace("\ufeff", ""))


@contextmanager
def replacing(target: Path, sole_writer: bool = False, backup: bool = False) -> Iterator[Path]:
    """A scratch file that becomes `target` once the block has ended well.

    It takes over the target's permissions. A sole writer gets a bare path, for a file or a folder. It is
    always the same one, which clears what a killed run left behind.
    """
    mode = 0o600 if target.exists() else 0o666
    with _named_scratch(target) if sole_writer else _locked_scratch(target.parent, mode) as scratch:
        yield scratch
        for path in scratch.iterdir() if scratch.is_dir() else [scratch]:
            with path.open("rb+") as file:
                os.fsync(file.fileno())  # or a power cut could leave an empty file under the final name
        copy_permissions(target, scratch)
        if scratch.is_dir() and target.exists():
            target.rmdir()  # Windows renames no folder onto another, even an empty one
        if backup:
            move_to_backup(target)
        scratch.replace(target)


def copy_permissions(old: Path, new: Path) -> None:
    """The mode, and the owner and group as far as we may give them."""
    with suppress(OSError):  # there is no old one, or the file system has no modes
        before = old.stat()
        if sys.platform != "win32":
            for owner in (before.st_uid, -1):
                with suppress(OSError):
                    os.chown(new, owner, before.st_gid)
        # What one group might do is not passed on to another.
        withheld = 0 if new.stat().st_gid == before.st_gid else stat.S_IRWXG
        new.chmod(stat.S_IMODE(before.st_mode) & ~withheld)


def write_atomically(path: Path, content: str | bytes, backup: bool = False) -> None:
    with replacing(path, backup=backup) as scratch:
        scratch.write_bytes(as_bytes(content))


def as_bytes(content: str | bytes) -> bytes:
    return content.encode(errors="backslashreplace") if isinstance(content, str) else content


def move_to_backup(path: Path) -> Path | None:
    """Renames what is at `path`, if anything, to the first free name of NAME.1.bak, NAME.2.bak and so on."""
    if not os.path.lexists(path):
        return None
    for number in itertools.count(1):
        name, ending = path.name, f".{number}.bak"
        while len(os.fsencode(name + ending)) > _LONGEST_NAME_BYTES:
            name = name[:-1]
        with suppress(FileExistsError):
            (backup := path.with_name(name + ending)).touch(exist_ok=False)  # so no other run takes it
            break
    try:
        if path.is_dir():
            backup.unlink()  # no folder can be renamed onto a file
        path.replace(backup)
    except OSError:
        backup.unlink(missing_ok=True)
        raise
    _log.warning("%s exists already, and is kept as %s", path, backup.name)
    return backup


def try_writing(folder: Path) -> None:
    """Permissions say nothing of root or a full disk.

    Not with `tempfile`, which on Windows takes a refusal for a name that is in use, and tries two billion.
    """
    with _locked_scratch(folder, 0o600) as scratch:
        scratch.write_bytes(b"\0")


def check_writable(folder: Path) -> None:
    """The folder need not exist yet."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if nearest.is_file():
        raise SpeechseqError(f"{nearest} is a file, and the output needs a folder")
    try:
        try_writing(nearest)
    except OSError as error:
        raise SpeechseqError(f"the folder {folder} cannot be written to: {cause_of(error)}") from error


def prepare_folder(folder: Path) -> None:
    """Makes it if it can be written to, and removes the scratch files of runs that were killed."""
    check_writable(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for path in folder.glob(".*.partial"):
        with suppress(OSError):  # its writer holds the lock, or it is not ours to remove
            if _SCRATCH.fullmatch(path.name) and path.is_file():
                _remove_if_stale(path)


def _remove_if_stale(scratch: Path) -> None:
    if sys.platform == "win32":
        if time.time() - scratch.stat().st_mtime > _STALE_AFTER_SECONDS:
            scratch.unlink()
    else:
        with scratch.open("rb+") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            scratch.unlink()


@contextmanager
def _named_scratch(target: Path) -> Iterator[Path]:
    _remove(scratch := target.with_name(f".{target.name}.partial"))
    try:
        yield scratch
    finally:
        _remove(scratch)


@contextmanager
def _locked_scratch(folder: Path, mode: int) -> Iterator[Path]:
    """The lock ends with its process, and unlike a process id it is also seen from another container."""
    while True:
        scratch = folder / f".speechseq-{secrets.token_hex(8)}.partial"
        file = open(scratch, "xb", opener=partial(os.open, mode=mode))  # noqa: SIM115
        try:
            with file:
                if sys.platform == "win32":
                    file.close()  # Windows renames no open file
                else:
                    with suppress(OSError):  # a file system without locks, where nobody else gets one
                        fcntl.flock(file, fcntl.LOCK_EX)
                if scratch.exists():  # or another run took it for stale before it was locked
                    yield scratch
                    return
        finally:
            _remove(scratch)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
