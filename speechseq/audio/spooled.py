"""A recording held in a temporary file, for work that must hear it more than once."""

import os
import tempfile
from collections.abc import Iterator
from typing import Self

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.sources import Recording
from speechseq.audio.units import SAMPLE_RATE
from speechseq.errors import AudioError, SpeechseqError, cause_of

_SAMPLE_BYTES = 4
_BLOCK_SAMPLES = 2 * SAMPLE_RATE


class SpooledRecording:
    """It slices like an array. Iterating ends as the original did, with its error if it had one."""

    def __init__(self) -> None:
        self._file, self._length = tempfile.TemporaryFile(), 0  # noqa: SIM115
        self.name = "the recording"
        self.duration: float | None = None
        self.error: AudioError | None = None
        self.warnings: tuple[str, ...] = ()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def fill(self, recording: Recording) -> Iterator[float]:
        """Gives the seconds held after each block."""
        self.name = recording.name
        try:
            for block in recording:
                self._append(block)
                yield self._length / SAMPLE_RATE
        except AudioError as error:
            self.error = error
        self.duration, self.warnings = self._length / SAMPLE_RATE, recording.warnings

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, span: slice) -> Floats:
        start, stop, _ = span.indices(self._length)
        self._file.seek(start * _SAMPLE_BYTES)
        return np.frombuffer(self._file.read(max(stop - start, 0) * _SAMPLE_BYTES), np.float32).copy()

    def __iter__(self) -> Iterator[Floats]:
        for start in range(0, self._length, _BLOCK_SAMPLES):
            yield self[start : start + _BLOCK_SAMPLES]
        if self.error:
            raise self.error

    def _append(self, block: Floats) -> None:
        try:
            self._file.seek(0, os.SEEK_END)
            self._file.write(block.astype(np.float32, copy=False).tobytes())
        except OSError as error:
            raise SpeechseqError(
                f"the audio could not be held in {tempfile.gettempdir()}: {cause_of(error)}; "
                "set TMPDIR to a folder with more room"
            ) from error
        self._length += len(block)
