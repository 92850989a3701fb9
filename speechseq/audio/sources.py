"""Whatever a caller may give as a recording, as blocks of 16 kHz mono."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol, TypeGuard

from speechseq.arrays import Floats
from speechseq.audio.decoding import BLOCK_SECONDS, AudioFile, File
from speechseq.audio.inspection import Inspection
from speechseq.audio.samples import Converter, Samples, as_rows, check_raw
from speechseq.errors import AudioError, SpeechseqError

Audio = File | Samples


class Recording(Protocol):
    """`duration` may become known only once iteration has begun, and `warnings` once it has ended."""

    name: str  # for messages
    duration: float | None

    @property
    def warnings(self) -> tuple[str, ...]: ...

    def __iter__(self) -> Iterator[Floats]: ...


class AudioArray:
    def __init__(
        self, samples: Samples, rate: int | None, inspection: Inspection | None = None, block_seconds: int = 2
    ) -> None:
        check_raw(samples, rate)
        self._inspection = inspection or Inspection("the input")
        self.name, self.is_stored = self._inspection.name, inspection is None  # channels share theirs
        self._rate = rate = stated(rate)
        self._converter = Converter(rate, self._inspection)
        self._rows, self._block = as_rows(samples), block_seconds * int(rate)
        self.duration: float | None = len(self._rows) / rate

    @property
    def warnings(self) -> tuple[str, ...]:
        """Complete once iteration has ended."""
        return self._inspection.warnings

    def __iter__(self) -> Iterator[Floats]:
        for start in range(0, len(self._rows), self._block):
            yield self._converter.feed_rows(self._rows[start : start + self._block])
        yield self._converter.finish()
        self._inspection.finish()

    @contextmanager
    def channels(self) -> Iterator[list["AudioArray"]]:
        yield [AudioArray(column, self._rate, self._inspection) for column in self._rows.T]


def is_stored(recording: Recording) -> bool:
    """Whether it says that any thread can read it at any time, and will never wait as for a pipe."""
    return getattr(recording, "is_stored", False)


def is_file(audio: object) -> TypeGuard[File]:
    return isinstance(audio, str | os.PathLike) or hasattr(audio, "read")


def stated(sample_rate: int | None) -> int:
    if sample_rate is None:
        raise AudioError("samples need their rate, as in sample_rate=16000")
    return sample_rate


def check_no_track(track: int | None) -> None:
    if track not in (None, 1):
        raise SpeechseqError(f"only a file has tracks, so there is no track {track!r}")


def recording_of(
    audio: Audio, sample_rate: int | None, track: int | None = None, language: str | None = None
) -> AudioFile | AudioArray:
    if is_file(audio):
        return AudioFile(audio, track=track, language=language)
    check_no_track(track)
    return AudioArray(audio, sample_rate, block_seconds=BLOCK_SECONDS)  # type: ignore[arg-type]
