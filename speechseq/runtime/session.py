"""A graph that can be called, whichever engine runs it."""

import re
import traceback
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from numpy.typing import NDArray

from speechseq.arrays import Floats
from speechseq.errors import DeviceError, cause_of

# As torch and CUDA, ONNX Runtime's arena, cuBLAS and cuDNN put it.
_OUT_OF_MEMORY = re.compile(r"out of memory|Failed to allocate memory|_ALLOC(ATION)?_FAILED")


class DeviceMemoryError(DeviceError):
    """A smaller batch may still fit."""


@contextmanager
def reporting_card_errors(is_on_card: bool) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # those of ONNX Runtime share no narrower base
        if not is_on_card:
            raise
        traceback.clear_frames(error.__traceback__)  # or they would hold the failed call's tensors
        if _OUT_OF_MEMORY.search(str(error)):
            raise DeviceMemoryError("the GPU is out of memory; free some, or use --device cpu") from error
        raise DeviceError(f"the GPU failed ({cause_of(error)}); --device cpu does without it") from error


class Session(ABC):
    """Floats go in at the graph's precision. Names are those of the graph's `Signature`."""

    @abstractmethod
    def run(self, inputs: Mapping[str, Any], outputs: Sequence[str] | None = None) -> list[NDArray[Any]]:
        """Without `outputs`, all of them."""

    @abstractmethod
    def run_resident(self, inputs: Mapping[str, Any], outputs: Sequence[str]) -> list[Any]:
        """The results stay on the device, to be inputs of a later call or to be fetched."""

    @abstractmethod
    def resident(self, array: NDArray[Any]) -> Any:
        """An input for many calls, which is then copied to the device only once."""

    @abstractmethod
    def fetch(self, resident: Any) -> Floats:
        """A copy in main memory."""
