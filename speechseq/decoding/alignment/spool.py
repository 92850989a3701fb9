"""A list of arrays in a temporary file, for what grows with the length of a recording."""

import os
import tempfile
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray


class Spool(Sequence[NDArray[Any]]):
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._offsets: list[int] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __len__(self) -> int:
        return len(self._offsets)

    def __getitem__(self, index: Any) -> Any:
        self._file.seek(self._offsets[index])
        return np.load(self._file)

    def append(self, array: NDArray[Any]) -> None:
        self._offsets.append(self._file.seek(0, os.SEEK_END))
        np.save(self._file, array)
