"""What `--adapt` has learnt, on disk: each phrase's latest calls, as phoneme posteriorgrams. No audio."""

import logging
import os
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from speechseq.decoding.g2p import PHONEMES
from speechseq.errors import SpeechseqError, cause_of
from speechseq.files import prepare_folder, read_text, replacing
from speechseq.store.disk import lock_of
from speechseq.versions import check_version

FORMAT_VERSION = 1
MOST_CALLS = 24  # of each phrase
LONGEST_CALL_TICKS = 125
MOST_NATS = 9  # so that each is one digit
_LARGEST_FILE_MEGABYTES = 100
_LOCK_WAIT_SECONDS = 5
_log = logging.getLogger(__name__)


class Call(NamedTuple):
    """One time that a phrase was said."""

    margin: float  # the verifier's, with no bonus
    # [ticks, phonemes]: minus the log-probabilities of the first stage, and then of the probe if it ran.
    nats: NDArray[np.uint8]


_Row = Annotated[str, Meta(pattern=rf"\A([0-9]{{{len(PHONEMES)}}}){{1,2}}\Z")]


class _StoredCall(msgspec.Struct):
    margin: float
    ticks: Annotated[list[_Row], Meta(min_length=1, max_length=LONGEST_CALL_TICKS)]

    def __post_init__(self) -> None:
        if len(set(map(len, self.ticks))) > 1:
            raise ValueError("its ticks differ in length")


class _Header(msgspec.Struct):
    format: int | float


_Phrases = dict[str, Annotated[list[_StoredCall], Meta(max_length=MOST_CALLS)]]  # by their letters


class _Content(_Header):
    calls: _Phrases


class AdaptationFile:
    """Each change is made to what the file holds then, under a lock, so that processes can share it."""

    def __init__(self, path: str | os.PathLike[str] | None) -> None:
        import platformdirs

        if path is None:
            path = platformdirs.user_state_path("speechseq", appauthor=False) / "wake-adaptation.json"
        # A link stays a link.
        self.path = Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111
        self._writer, self._last_write = ThreadPoolExecutor(1, "speechseq"), Future[None]()
        self._last_write.set_result(None)

    def open(self) -> dict[str, tuple[Call, ...]]:
        """The calls of each phrase, oldest first. Finds out now if the file could not be saved later."""
        phrases = self._read()
        prepare_folder(self.path.parent)
        return {letters: tuple(map(_decode, calls)) for letters, calls in phrases.items()}

    def append(self, letters: str, calls: Sequence[Call]) -> None:
        """On another thread, since listening must not wait for a disk."""
        self._last_write = self._writer.submit(self._append, letters, calls)

    def wait(self) -> None:
        self._last_write.result()

    def forget(self, letters: Collection[str] | None) -> int:
        """Those phrases, or all. Returns the number of calls that went."""
        self.wait()

        def without(phrases: _Phrases) -> _Phrases:
            return {
                key: calls for key, calls in phrases.items() if letters is not None and key not in letters
            }

        phrases = self._read()
        if count := sum(map(len, phrases.values())) - sum(map(len, without(phrases).values())):
            self._change(without)
        return count

    def _append(self, letters: str, calls: Sequence[Call]) -> None:
        try:
            self._change(
                lambda old: old | {letters: [*old.get(letters, ()), *map(_encode, calls)][-MOST_CALLS:]}
            )
        except SpeechseqError as error:
            _log.warning("What was just learnt lasts only for this run: %s", error)

    def _change(self, change: Callable[[_Phrases], _Phrases]) -> None:
        from filelock import FileLock

        try:
            with FileLock(lock_of(self.path), _LOCK_WAIT_SECONDS), replacing(self.path) as scratch:
                scratch.chmod(0o600)
                content = msgspec.json.encode(_Content(FORMAT_VERSION, change(self._read())))
                scratch.write_bytes(msgspec.json.format(content, indent=1) + b"\n")
        except OSError as error:
            raise SpeechseqError(f"{self.path} cannot be written: {cause_of(error)}") from error

    def _read(self) -> _Phrases:
        if not os.path.lexists(self.path):
            return {}
        if not self.path.is_file():  # a device would be replaced, and a pipe would never end
            raise SpeechseqError(f"{self.path} is not a file, which adapting needs")
        if not (text := read_text(self.path, _LARGEST_FILE_MEGABYTES)).strip():
            return {}
        try:
            check_version(msgspec.json.decode(text, type=_Header).format, FORMAT_VERSION, self.path)
            return msgspec.json.decode(text, type=_Content).calls
        except (msgspec.DecodeError, RecursionError) as error:
            raise SpeechseqError(
                f"{self.path} is damaged, or is not from wake --adapt: {error}; "
                "move it away to start afresh, or choose another file"
            ) from error


def _encode(call: Call) -> _StoredCall:
    return _StoredCall(call.margin, [(row + ord("0")).tobytes().decode() for row in call.nats])


def _decode(call: _StoredCall) -> Call:
    return Call(call.margin, np.array([list(map(int, row)) for row in call.ticks], np.uint8))
