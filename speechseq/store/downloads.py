"""What speechseq has downloaded. It lies in our own cache, so removing it takes nothing from anyone.

The Hugging Face cache is only read, for what is there already.
"""

import hashlib
import logging
import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from huggingface_hub import hf_hub_url

from speechseq.errors import ModelError
from speechseq.progress import Progress
from speechseq.store import hub
from speechseq.store.checkpoint import CONFIG, WEIGHTS, Checkpoint, read_config
from speechseq.store.disk import (
    cache_folder,
    delete_files,
    format_size,
    lock_of,
    locked,
    report_left,
    require_space,
)
from speechseq.store.kinds import Pin, PinnedFile

# In the cache: checkpoints, which a conversion replaces, and networks that run as they come.
ORIGINALS, NETWORKS = "originals", "networks"
_KEEP = ".keep"
_REVISION = re.compile(r"main|[0-9a-f]{40}")
_UNFINISHED = re.compile(r"\.(?:[0-9a-f]{16}|unchecked)\.partial$")
_log = logging.getLogger(__name__)


class Order(NamedTuple):
    """A checkpoint to fetch. The calls take its config, and may refuse it before its weights come."""

    name: str
    pin: Pin | None
    list_files: Callable[[dict[str, Any]], Sequence[str]]  # besides the config and the weights
    count_extra_bytes: Callable[[dict[str, Any]], int]  # that will be written beside it
    keep: bool
    is_repeat: bool  # it has been converted before

    @property
    def revision(self) -> str | None:
        return self.pin.revision if self.pin else None


@contextmanager
def fetching(order: Order, progress: Progress) -> Iterator[Checkpoint]:
    """Our download goes once the block has ended well, unless this order or an earlier one keeps it."""
    home = _home_of(ORIGINALS, order.name)
    folder, shared = home / (order.revision or "main"), hub.find_shared(order.name, WEIGHTS, order.revision)
    is_lasting = (folder / _KEEP).exists() or not os.access(home, os.W_OK)
    if found := (is_lasting and _open(folder, order)) or (shared and _open(shared.parent, order)):
        yield found
        return
    with locked(home):
        checkpoint = _open(folder, order) or _download(order, folder, progress)
        if order.keep:
            (folder / _KEEP).touch()
        yield checkpoint
        unkept = [revision for revision in _list_revisions(home) if not (revision / _KEEP).exists()]
        with suppress(OSError):  # it costs only room
            _delete(home, unkept, order.list_files(checkpoint.config))


def fetch_file(file: PinnedFile, progress: Progress) -> Path:
    """Touches the network only if the file has not been downloaded before."""
    repository, revision, name, sha256 = file
    home = _home_of(NETWORKS, repository)
    path = home / revision / PurePosixPath(name).name
    if not path.exists() and not (path := hub.find_shared(repository, name, revision) or path).exists():
        try:
            remote = hub.look_up(repository, name, revision)._replace(sha256=sha256)
            with locked(home):
                if not path.exists():  # another process may have fetched it while we waited
                    path.parent.mkdir(parents=True, exist_ok=True)
                    _download_large(repository, remote, path, 0, ". This happens once.", progress)
        except (ModelError, OSError) as error:
            url = hf_hub_url(repository, name, revision=revision)
            raise ModelError(
                f"{repository} is missing: {error}; get {url} by other means, and save it as {path}"
            ) from error
    if hashlib.sha256(path.read_bytes()).hexdigest() != sha256:
        raise ModelError(
            f"{repository} is damaged, since {path} does not have the SHA-256 {sha256}; "
            f"to renew it, run: speechseq models remove {repository} --download"
        )
    return path


def is_downloaded(name: str, revision: str | None) -> bool:
    ours = _home_of(ORIGINALS, name) / (revision or "main") / WEIGHTS
    return ours.exists() or hub.find_shared(name, WEIGHTS, revision) is not None


def measure_original_bytes(pinned: Collection[str]) -> int:
    revisions = (revision for home in _list_homes(pinned) for revision in _list_revisions(home))
    return sum(path.stat().st_size for revision in revisions for path in _list_files(revision, ()))


def remove_originals(pinned: Collection[str], names: Collection[str]) -> int:
    """Kept ones and unfinished ones. Returns the bytes freed.

    `names` are the files that a download can have, besides the config and the weights.
    """
    freed = sum(_remove(home, names) for home in _list_homes(pinned))
    for path in (cache_folder() / ORIGINALS).glob("[!.]*"):
        report_left(path)
    return freed


def remove_download(name: str, names: Collection[str]) -> int:
    """Ours, and the one in the Hugging Face cache. Returns the bytes freed."""
    freed = 0
    for kind in (ORIGINALS, NETWORKS):
        for home in (cache_folder() / kind).glob("*--*"):
            if home == _home_of(kind, name):
                freed += _remove(home, names)
                report_left(home)
    return freed + hub.remove_shared(name)


def _home_of(kind: str, name: str) -> Path:
    return cache_folder() / kind / name.replace("/", "--")


def _receipt_of(home: Path) -> Path:
    """It lies beside a download, so a user's copy has none."""
    return home.with_name(f".{home.name}.downloaded")


def _list_homes(pinned: Collection[str]) -> list[Path]:
    """Of the originals that we can show to be ours. Older ones have no receipt, but may have their lock."""
    named = [_home_of(ORIGINALS, name) for name in pinned]
    return [
        home
        for home in (cache_folder() / ORIGINALS).glob("[!.]*--*")
        if home in named or _receipt_of(home).exists() or lock_of(home).exists()
    ]


def _list_revisions(home: Path) -> list[Path]:
    found = [] if home.is_symlink() else home.glob("*")
    return [path for path in found if _REVISION.fullmatch(path.name) and not path.is_symlink()]


def _list_files(revision: Path, names: Collection[str]) -> list[Path]:
    ours = {CONFIG, WEIGHTS, _KEEP, *names}
    files = (path for path in revision.glob("*") if path.is_file() and not path.is_symlink())
    return [path for path in files if _UNFINISHED.sub("", path.name) in ours]


def _remove(home: Path, names: Collection[str]) -> int:
    with locked(home):
        return _delete(home, _list_revisions(home), names)


def _delete(home: Path, revisions: list[Path], names: Collection[str]) -> int:
    freed = sum(delete_files(revision, _list_files(revision, names)) for revision in revisions)
    if not home.is_symlink():
        delete_files(home, ())
    if not home.exists():
        _receipt_of(home).unlink(missing_ok=True)
    return freed


def _open(folder: Path, order: Order) -> Checkpoint | None:
    try:
        checkpoint = Checkpoint(folder)
        checkpoint.require(*order.list_files(checkpoint.config))
    except ModelError:
        return None
    return checkpoint


def _download(order: Order, folder: Path, progress: Progress) -> Checkpoint:
    weights = hub.look_up(order.name, WEIGHTS, order.revision)
    if order.pin:
        weights = weights._replace(sha256=order.pin.weights_sha256)

    def fetch(name: str) -> Path:
        hub.download(hub.look_up(order.name, name, order.revision or weights.commit), folder / name)
        return folder / name

    folder.mkdir(parents=True, exist_ok=True)
    _receipt_of(folder.parent).touch()
    for name in order.list_files(config := read_config(fetch(CONFIG))):
        fetch(name)
    note = " again, since this needs the original weights" if order.is_repeat else ""
    if order.keep:
        note += ". It is kept until 'speechseq models clean'."
    else:
        note += ". It is removed once it is converted."
    _download_large(order.name, weights, folder / WEIGHTS, order.count_extra_bytes(config), note, progress)
    checkpoint = Checkpoint(folder)
    if weights.sha256:
        checkpoint.weights_sha256 = weights.sha256  # or gigabytes would be hashed a second time
    return checkpoint


def _download_large(
    name: str, remote: hub.RemoteFile, target: Path, extra_bytes: int, note: str, progress: Progress
) -> None:
    total, missing = remote.size_bytes or 0, hub.count_missing_bytes(remote, target)
    require_space(target.parent, missing + extra_bytes)
    size = format_size(total) if missing == total else f"the last {format_size(missing)}"
    _log.info("Downloading %s (%s)%s", name, size, note)
    hub.download(remote, target, lambda done: progress(f"Downloading {name}", done, remote.size_bytes))
