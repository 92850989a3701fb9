"""Whatever a caller may give as a recording, as blocks of 16 kHz mono."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol, TypeGuard

from speechseq.arrays import Floats
from speechseq.audio.decoding import AudioFile, File
from speechseq.audio.samples import Converter, Samples, as_rows
from speechseq.errors import AudioError

Audio = File | Samples


class Recording(Protocol):
    """`duration` may become known only once iteration has begun."""

    duration: float | None

    def __iter__(self) -> Iterator[Floats]: ...


class AudioArray:
    def __init__(self, samples: Samples, rate: int) -> None:
        self._rate, self._converter = rate, Converter(rate)
        self._rows, self._block = as_rows(samples), 2 * int(rate)
        self.duration: float | None = len(self._rows) / rate

    def __iter__(self) -> Iterator[Floats]:
        for start in range(0, len(self._rows), self._block):
            yield self._converter.feed(self._rows[start : start + self._block])
        yield self._converter.finish()

    @contextmanager
    def channels(self) -> Iterator[list["AudioArray"]]:
        yield [AudioArray(column, self._rate) for column in self._rows.T]


def is_file(audio: object) -> TypeGuard[File]:
    return isinstance(audio, str | os.PathLike) or hasattr(audio, "read")


def stated(sample_rate: int | None) -> int:
    if sample_rate is None:
        raise AudioError("samples need their rate, as in sample_rate=16000")
    return sample_rate


def recording_of(audio: Audio, sample_rate: int | None) -> AudioFile | AudioArray:
    return AudioFile(audio) if is_file(audio) else AudioArray(audio, stated(sample_rate))  # type: ignore[arg-type]
