"""A graph that can be called, whichever engine runs it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from speechseq.arrays import Floats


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
