"""A graph whose results come back as arrays after each call, whichever engine runs it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray


class Session(ABC):
    @abstractmethod
    def run(self, inputs: Mapping[str, Any], outputs: Sequence[str] | None = None) -> list[NDArray[Any]]:
        """By the names in `networks.signatures`. Without `outputs`, all of them."""

    @abstractmethod
    def resident(self, array: NDArray[Any]) -> Any:
        """An input for many calls, which is then copied to the device only once."""


# Opens the graph of that name.
Opener = Callable[[str], Session]
