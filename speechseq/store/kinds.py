"""What the store has to know of a kind of network, in order to fetch and convert its checkpoints."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import astuple, dataclass, field
from importlib import import_module, resources
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self

from speechseq.defaults import Precision
from speechseq.errors import ModelError, cause_of
from speechseq.store.checkpoint import CONFIG, TOKENIZER, Checkpoint, Weights

if TYPE_CHECKING:
    from speechseq.runtime.signature import Signature


CARD_GRAPH = "card"  # never stored: it is made from the graph "model", with the same weights


class NetworkConfig(Protocol):
    """A dataclass of whole numbers that decide the shape of the graphs. Converted folders store them."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """From the `config.json` of a Hugging Face checkpoint."""


class Pin(NamedTuple):
    """The weights that a hub name stands for. Thresholds and figures hold for these alone."""

    revision: str
    weights_sha256: str


class PinnedFile(NamedTuple):
    repository: str
    revision: str
    name: str
    sha256: str


@dataclass(frozen=True, kw_only=True)
class NetworkKind:
    name: str  # in converted folders, and in the names of shipped graphs
    model_type: str  # in `config.json`
    # It has `graphs/`, and a module `network` with `signature(config, graph)`, which alone imports torch.
    package: str
    config_type: type[NetworkConfig]
    # For each graph. It takes the checkpoint, the config, and whether the weights will be float16.
    weights: Callable[[Checkpoint, Any, bool], Mapping[str, Weights]]
    graphs: tuple[str, ...] = ("model",)
    cpu_graphs: tuple[str, ...] = ()  # too small for a GPU to pay, so they never run on one
    has_card_graph: bool = False  # if so, its package has a module `card_graph` too
    text_files: tuple[str, ...] = (TOKENIZER,)  # copied into a converted folder unchanged
    pins: Mapping[str, Pin] = field(default_factory=dict)  # by hub name

    def config_from(self, config: dict[str, Any]) -> NetworkConfig:
        try:
            return self.config_type.from_config(config)
        except KeyError as error:
            raise ModelError(f"its {CONFIG} has no {error}") from error
        except (ValueError, AttributeError, TypeError) as error:
            raise ModelError(f"its {CONFIG} cannot be read: {cause_of(error)}") from error

    def choose_precision(self, graph: str, precision: Precision) -> Precision:
        """A CPU is several times slower in float16 than in int8."""
        return "int8" if precision == "float16" and graph in self.cpu_graphs else precision

    def signature(self, config: NetworkConfig, graph: str) -> "Signature":
        signature: Signature = import_module(f"{self.package}.network").signature(config, graph)
        return signature

    def read_card_graph(self, path: Path, config: NetworkConfig) -> bytes:
        """From the graph at `path`. Its weights stay in their own file."""
        graph: bytes = import_module(f"{self.package}.card_graph").read_for_card(path, config)
        return graph

    def shipped_graph(self, config: NetworkConfig, graph: str) -> Path:
        """Weightless, and there only for the sizes of the models that we name."""
        name = "-".join([self.name, *map(str, astuple(config)), *([] if graph == "model" else [graph])])
        return Path(str(resources.files(self.package)), "graphs", f"{name}.onnx")

    def graphs_crc32(self, config: NetworkConfig) -> int:
        paths = (self.shipped_graph(config, graph) for graph in self.graphs)
        return zlib.crc32(b"".join(path.read_bytes() for path in paths if path.is_file()))
