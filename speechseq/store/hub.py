"""Downloads from Hugging Face, into the cache that other programs share."""

import hashlib
import io
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from filelock import FileLock
from huggingface_hub import errors as hub_errors
from tqdm import tqdm

from speechseq.errors import ModelError, cause_of
from speechseq.progress import Progress
from speechseq.store.checkpoint import CONFIG, WEIGHTS, Checkpoint, read_config
from speechseq.store.kinds import PinnedFile

_log = logging.getLogger(__name__)


def fetch_checkpoint(
    name: str, revision: str | None, files_for: Callable[[dict[str, Any]], Sequence[str]], progress: Progress
) -> Checkpoint:
    """Touches the network only if the checkpoint has not been downloaded whole before.

    `files_for` names the other files that a config needs, and refuses a model before its weights are fetched.
    """
    if isinstance(cached := hub.try_to_load_from_cache(name, WEIGHTS, revision=revision), str):
        with suppress(ModelError):
            checkpoint = Checkpoint(Path(cached).parent)
            checkpoint.require(*files_for(checkpoint.config))
            return checkpoint
    try:
        # The size comes first: this request fails at once without a network, where a download retries.
        about = hub.get_hf_file_metadata(hub.hf_hub_url(name, WEIGHTS, revision=revision))

        def download(file: str, progress: Progress | None = None) -> Path:
            bar = _bar_for(f"Downloading {name}", progress)
            return Path(hub.hf_hub_download(name, file, revision=revision, tqdm_class=bar))

        for file in files_for(read_config(config := download(CONFIG))):
            download(file)
        _remove_abandoned_downloads(config.parents[2])
        _log.info("Downloading %s (%.1f GB). This happens once.", name, (about.size or 0) / 1e9)
        return _downloaded(name, download(WEIGHTS, progress).parent)
    except ModelError:
        raise
    except (hub_errors.RepositoryNotFoundError, hub_errors.EntryNotFoundError) as error:
        raise ModelError("it is neither a folder nor a public safetensors model on Hugging Face") from error
    except Exception as error:  # each version of the hub's client raises those of another HTTP library
        raise ModelError(
            f"it could not be downloaded ({cause_of(error)}); check the name, the network and the disk, "
            "or give a converted folder as the model"
        ) from error


def fetch_file(file: PinnedFile, progress: Progress) -> Path:
    """Touches the network only if the file has not been downloaded before."""
    repository, revision, name, sha256 = file
    if not isinstance(path := hub.try_to_load_from_cache(repository, name, revision=revision), str):
        try:
            # This request fails at once without a network, where a download retries.
            about = hub.get_hf_file_metadata(hub.hf_hub_url(repository, name, revision=revision))
            _log.info("Downloading %s (%.0f MB). This happens once.", repository, (about.size or 0) / 1e6)
            bar = _bar_for(f"Downloading {repository}", progress)
            path = hub.hf_hub_download(repository, name, revision=revision, tqdm_class=bar)
        except Exception as error:  # each version of the hub's client raises those of another HTTP library
            raise ModelError(f"{repository} could not be downloaded ({cause_of(error)})") from error
    if hashlib.sha256(Path(path).read_bytes()).hexdigest() != sha256:
        raise ModelError(
            f"{repository} is damaged; to renew it, run: speechseq models remove {repository} --download"
        )
    return Path(path)


def _downloaded(name: str, folder: Path) -> Checkpoint:
    try:
        return Checkpoint(folder)
    except ModelError as error:
        raise ModelError(
            f"{error}; to fetch it again, run: speechseq models remove {name} --download"
        ) from error


def remove_download(name: str) -> int:
    """Returns the bytes freed."""
    try:
        cache = hub.scan_cache_dir()
    except hub_errors.CacheNotFound:
        return 0
    repos = [repo for repo in cache.repos if repo.repo_id == name and repo.repo_type == "model"]
    removal = cache.delete_revisions(*(revision.commit_hash for repo in repos for revision in repo.revisions))
    removal.execute()
    return removal.expected_freed_size


def _remove_abandoned_downloads(repository: Path) -> None:
    """A killed download leaves gigabytes that the hub's client neither resumes nor deletes."""
    for path in repository.glob("blobs/*.*.incomplete"):
        # The client holds this lock for as long as it downloads that file.
        lock = repository.parent / ".locks" / repository.name / f"{path.name.partition('.')[0]}.lock"
        with suppress(OSError), FileLock(lock, blocking=False):
            path.unlink()


def _bar_for(task: str, progress: Progress | None) -> Any:
    """The hub's client reports only to a tqdm class, so this one prints nothing and passes it on."""

    class Bar(tqdm):  # type: ignore[type-arg]
        def __init__(self, total: float | None = None, initial: float = 0, **_: Any) -> None:
            super().__init__(total=total, initial=initial, file=io.StringIO(), leave=False)

        def display(self, *_: Any, **__: Any) -> None:
            if progress:
                progress(task, self.n, self.total)

    return Bar
