"""Writes the results of every command, and keeps what they would replace.

A file is replaced without a backup only with `force`, or if nothing is lost: it has the new content
already, or it is our own unedited result for the same input, which includes any text that the user gave.
"""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from speechseq.batch.ledger import LEDGER, Ledger, Origin, digest_file
from speechseq.errors import SpeechseqError, cause_of
from speechseq.files import as_bytes, copy_permissions, move_to_backup, prepare_folder, write_atomically

_DESCRIPTOR_FOLDERS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))


class OutputFolder:
    """Make it before the work starts, since it fails at once if it cannot be written to."""

    def __init__(self, path: Path, force: bool = False, recipe: str | None = None) -> None:
        prepare_folder(path)
        self.path, self._force, self.ledger = path, force, Ledger(path, recipe)

    def write(self, contents: Mapping[str, str | bytes], origin: Origin, is_named: bool = False) -> None:
        """`contents` are by file name. `is_named` says that those come from the origin's own name."""
        names, target, digests = list(contents), self.path / LEDGER, {}
        try:
            self.ledger.forget(names)
            for name, content in contents.items():
                target, data = self.path / name, as_bytes(content)
                _refuse_folder(target)
                digests[name] = hashlib.sha256(data).hexdigest()
                is_expendable = self._force or self._loses_nothing(target, digests[name], origin)
                write_atomically(target, data, backup=not is_expendable)
            target = self.path / LEDGER
            self.ledger.finish(origin, digests, is_named)
        except OSError as error:
            raise SpeechseqError(f"{target}: {cause_of(error)}") from error

    def _loses_nothing(self, target: Path, new_digest: str, origin: Origin) -> bool:
        with suppress(OSError):
            if target.is_file() and not target.is_symlink():
                digest = digest_file(target)
                return digest == new_digest or self.ledger.is_own(target.name, digest, origin)
        return False


class OutputFile:
    """One file that the user names, made from `sources` and `texts`. A pipe or device is written to."""

    def __init__(
        self, path: Path, force: bool = False, sources: Sequence[Path] = (), texts: Sequence[str] = ()
    ) -> None:
        _refuse_folder(path)
        self.path, self._force, self._origin = path, force, Origin(sources, texts)
        self._target = path.resolve() if path.is_symlink() else path
        is_stream = path.exists() and (not path.is_file() or path.absolute().parent in _DESCRIPTOR_FOLDERS)
        self._folder = None if is_stream else OutputFolder(self._target.parent, force)

    def write(self, content: str | bytes) -> None:
        if self._folder:
            self._folder.write({self._target.name: content}, self._origin)
        else:
            self.path.write_bytes(as_bytes(content))

    def open(self) -> BinaryIO:
        """In place, for a recording, which should last as far as it got if the process is killed."""
        backup = move_to_backup(self._target) if self._folder and not self._force else None
        file = self.path.open("wb")
        if backup:
            copy_permissions(backup, self._target)
        return file


def _refuse_folder(path: Path) -> None:
    if path.is_dir():
        raise SpeechseqError(f"{path} is a folder, and a file of that name is to be written")
