"""Files from Hugging Face. Its client finds them, but cannot go on with a download that was killed."""

import hashlib
import logging
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import huggingface_hub as hub
from huggingface_hub import constants, errors
from huggingface_hub.utils import build_hf_headers, parse_ratelimit_headers  # type: ignore[attr-defined]

from speechseq.errors import ModelError, cause_of

# Before each further try. A try that brought new bytes starts the count again.
RETRY_WAITS_S = (1, 2, 4, 8, 8)
_LONGEST_ASKED_WAIT_S = 300  # the hub counts requests over five minutes
_SLOW_HEAD_TIMEOUT_S = 60
# By name, since each version of the hub's client has another HTTP library.
_BROKEN_ANSWERS = ("ReadTimeout", "ReadError", "RemoteProtocolError")
_SHA256 = re.compile(r"[0-9a-f]{64}")
_log = logging.getLogger(__name__)


class RemoteFile(NamedTuple):
    url: str
    commit: str | None
    size_bytes: int | None
    sha256: str | None  # the hub states it for large files


def look_up(repository: str, name: str, revision: str | None) -> RemoteFile:
    """Fails at once without a network, and tries again while the hub is down, busy or slow."""
    url, waits = hub.hf_hub_url(repository, name, revision=revision), iter(RETRY_WAITS_S)
    timeout_s = constants.HF_HUB_ETAG_TIMEOUT
    with _explained():
        while True:
            try:
                about = hub.get_hf_file_metadata(url, timeout=timeout_s)
                break
            except Exception as error:
                if not (_is_outage(error) or type(error).__name__ in _BROKEN_ANSWERS):
                    raise
                _wait_to_retry(error, waits)
                timeout_s = max(timeout_s, _SLOW_HEAD_TIMEOUT_S)
    sha256 = about.etag if _SHA256.fullmatch(about.etag or "") else None
    return RemoteFile(url, about.commit_hash, about.size, sha256)


def count_missing_bytes(remote: RemoteFile, target: Path) -> int:
    return max((remote.size_bytes or 0) - _size_of(_partial_file(remote, target)), 0)


def download(remote: RemoteFile, target: Path, report: Callable[[int], None] = lambda done: None) -> None:
    """`target` appears once it is whole and checked. The caller holds a lock on its folder."""
    partial = _partial_file(remote, target)
    for leftover in target.parent.glob("*.partial"):
        # Without a hash, nothing would show that the file has changed since its first part came.
        if leftover.name.startswith(f"{target.name}.") and not (leftover == partial and remote.sha256):
            leftover.unlink()
    while True:
        is_resumed = _size_of(partial) > 0
        _complete(remote, partial, report)
        if _is_intact(remote, partial):
            partial.replace(target)
            return
        partial.unlink()
        if not is_resumed:
            raise ModelError(f"its {target.name} arrived damaged, and was deleted; try again")
        _log.warning("The part that was downloaded before is damaged, so the download starts again.")


def find_shared(repository: str, name: str, revision: str | None) -> Path | None:
    """In the Hugging Face cache, where other programs put theirs."""
    found = hub.try_to_load_from_cache(repository, name, revision=revision)
    return Path(found) if isinstance(found, str) else None


def remove_shared(repository: str) -> int:
    """From the Hugging Face cache. Returns the bytes freed."""
    try:
        cache = hub.scan_cache_dir()
    except errors.CacheNotFound:
        return 0
    repos = [repo for repo in cache.repos if repo.repo_id == repository and repo.repo_type == "model"]
    removal = cache.delete_revisions(*(revision.commit_hash for repo in repos for revision in repo.revisions))
    removal.execute()
    return removal.expected_freed_size


def _complete(remote: RemoteFile, partial: Path, report: Callable[[int], None]) -> None:
    waits, furthest = iter(RETRY_WAITS_S), _size_of(partial)
    with _explained(partial):
        while not (partial.exists() and _size_of(partial) >= (remote.size_bytes or float("inf"))):
            try:
                _append(remote, partial, report)
                return
            except Exception as error:
                if _size_of(partial) > furthest:
                    waits, furthest = iter(RETRY_WAITS_S), _size_of(partial)
                # The disk's errors and the hub's answers are OSErrors, and a broken connection is not.
                if isinstance(error, OSError) and not _is_outage(error):
                    raise
                _wait_to_retry(error, waits)


def _wait_to_retry(error: Exception, waits: Iterator[int]) -> None:
    """For as long as the hub asks. Raises the error when the tries are used up, or the hub asks too much."""
    asked_s = _read_asked_wait(error)
    if (wait_s := next(waits, None)) is None or asked_s > _LONGEST_ASKED_WAIT_S:
        raise error
    if asked_s > wait_s:
        _log.warning("Hugging Face is busy, so the download waits for %d s.", wait_s := asked_s + 1)
    time.sleep(wait_s)


def _read_asked_wait(error: Exception) -> int:
    if not isinstance(error, errors.HfHubHTTPError):
        return 0
    headers = error.response.headers
    if (limit := parse_ratelimit_headers(headers)) and limit.remaining == 0:
        return limit.reset_in_seconds
    return int(asked) if (asked := headers.get("retry-after", "")).isdecimal() else 0


def _append(remote: RemoteFile, partial: Path, report: Callable[[int], None]) -> None:
    headers = build_hf_headers() | {"Accept-Encoding": "identity"}
    if start := _size_of(partial):
        headers["Range"] = f"bytes={start}-"
    with hub.get_session().stream(
        "GET", remote.url, headers=headers, timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT, follow_redirects=True
    ) as response:
        hub.hf_raise_for_status(response)
        # A server that knows no ranges sends the whole file.
        with partial.open("ab" if response.status_code == 206 else "wb") as file:
            for block in response.iter_bytes():
                file.write(block)
                file.flush()
                report(file.tell())


def _is_intact(remote: RemoteFile, path: Path) -> bool:
    if remote.sha256 is None:
        return remote.size_bytes in (None, _size_of(path))
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == remote.sha256


def _partial_file(remote: RemoteFile, target: Path) -> Path:
    return target.with_name(f"{target.name}.{(remote.sha256 or 'unchecked')[:16]}.partial")


def _size_of(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _is_outage(error: Exception) -> bool:
    status = error.response.status_code if isinstance(error, errors.HfHubHTTPError) else 0
    return status >= 500 or status in (408, 429)


@contextmanager
def _explained(partial: Path | None = None) -> Iterator[None]:
    try:
        yield
    except errors.GatedRepoError as error:
        raise ModelError("it is gated; accept its terms on Hugging Face, and set HF_TOKEN") from error
    except (errors.RepositoryNotFoundError, errors.EntryNotFoundError) as error:
        raise ModelError("it is neither a folder nor a public safetensors model on Hugging Face") from error
    except Exception as error:
        cause = cause_of(error)
        advice = "check the network" + (" and the disk" if partial else ", or copy the cache from elsewhere")
        if isinstance(error, errors.HfHubHTTPError):
            cause = f"the hub answered {error.response.status_code} {error.response.reason_phrase}"
            advice = "try again later" if _is_outage(error) else "check HF_TOKEN, HF_ENDPOINT and any proxy"
        resumes = ", and it will go on where it stopped" if partial and _size_of(partial) else ""
        raise ModelError(f"it could not be downloaded ({cause}); {advice}{resumes}") from error
