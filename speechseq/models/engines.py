"""A model's graphs on ONNX Runtime or on torch. A family opens them without knowing which."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar

from speechseq.errors import DeviceError, ModelError, cause_of
from speechseq.runtime.pool import GPU_BATCH_FRAMES, SessionPool
from speechseq.runtime.session import Session
from speechseq.store.checkpoint import Checkpoint
from speechseq.store.folder import ModelFolder, graph_file
from speechseq.store.kinds import CARD_GRAPH, NetworkConfig, NetworkKind


class Engine(ABC):
    backend: ClassVar[str]
    threads = 1  # that the job may use

    def __init__(
        self, kind: NetworkKind, config: NetworkConfig, folder: Path, blank: int, cuda: bool
    ) -> None:
        self.kind, self.blank, self.cuda = kind, blank, cuda
        self.config: Any = config  # of the kind's own type
        self.folder = folder  # has the kind's text files

    @abstractmethod
    def open(self, graph: str) -> Session:
        """One of the kind's `cpu_graphs` runs on one CPU core, wherever the others are."""

    @abstractmethod
    def open_pool(self) -> SessionPool:
        """For the encoder, which is nearly all the work."""

    @abstractmethod
    def weights_sha256(self) -> str | None:
        """Of the original checkpoint."""

    @abstractmethod
    def size_in_bytes(self) -> int: ...

    @abstractmethod
    def describe(self) -> str:
        """The software and the network, such that a change in either shows."""

    @property
    def _encoder_graph(self) -> str:
        return CARD_GRAPH if self.cuda and self.kind.has_card_graph else "model"


class OnnxEngine(Engine):
    backend = "onnx"

    def __init__(
        self,
        kind: NetworkKind,
        folder: ModelFolder,
        threads: int,
        cuda: bool = False,
        spin: bool = True,
        cure: str = "copy or export it again",
    ) -> None:
        if cuda and folder.precision == "int8":
            raise DeviceError(f"{folder.path} is int8, which is for CPUs; export it with --precision float16")
        super().__init__(kind, kind.config_type(**folder.architecture), folder.path, folder.blank, cuda)
        self._converted, self.threads, self._spin, self._cure = folder, threads, spin, cure

    def open(self, graph: str) -> Session:
        is_tiny = graph in self.kind.cpu_graphs
        return self._open(graph, 1 if is_tiny else self.threads, self.cuda and not is_tiny)

    def open_pool(self) -> SessionPool:
        if self.cuda:
            return SessionPool(lambda _: self.open(self._encoder_graph), batch_frames=GPU_BATCH_FRAMES)
        return SessionPool(lambda threads: self._open("model", threads, cuda=False), self.threads)

    def weights_sha256(self) -> str | None:
        return self._converted.weights_sha256

    def size_in_bytes(self) -> int:
        return self._converted.size_in_bytes

    def describe(self) -> str:
        import onnxruntime

        network = self._converted.weights_sha256, self._converted.precision, self._converted.converter
        return f"onnxruntime {onnxruntime.__version__}, {network}"

    def _open(self, graph: str, threads: int, cuda: bool) -> Session:
        from speechseq.runtime.onnx_session import OnnxSession

        path: Path | bytes = self.folder / graph_file(graph)
        if graph == CARD_GRAPH:
            path = self.kind.read_card_graph(self.folder / graph_file("model"), self.config)
        float16 = self._converted.precision == "float16"
        try:
            return OnnxSession(path, threads, float16=float16, cuda=cuda, spin=self._spin, folder=self.folder)
        except ModelError as error:
            raise ModelError(f"{error}; {self._cure}") from error


class TorchEngine(Engine):
    """In float32, except for an encoder on a GPU."""

    backend = "torch"

    def __init__(
        self, kind: NetworkKind, checkpoint: Checkpoint, cuda: bool = False, threads: int = 1
    ) -> None:
        super().__init__(kind, kind.config_from(checkpoint.config), checkpoint.folder, checkpoint.blank, cuda)
        self._checkpoint, self._loaded_bytes, self.threads = checkpoint, 0, threads

    def open(self, graph: str) -> Session:
        return self._open(graph, self.cuda and graph not in self.kind.cpu_graphs, half=False)

    def open_pool(self) -> SessionPool:
        session = self._open(self._encoder_graph, self.cuda, half=self.cuda)
        return SessionPool(lambda _: session, batch_frames=GPU_BATCH_FRAMES if self.cuda else 0)

    def weights_sha256(self) -> str:
        return self._checkpoint.weights_sha256

    def size_in_bytes(self) -> int:
        return self._loaded_bytes

    def describe(self) -> str:
        import torch

        return f"torch {torch.__version__}, {self.kind.name} {self.config} {self.folder}"

    def _open(self, graph: str, cuda: bool, half: bool) -> Session:
        import torch

        from speechseq.runtime.torch_session import TorchSession, assign_weights, half_precision

        with torch.device("meta"):
            signature = self.kind.signature(self.config, graph)
        try:
            dtype = half_precision() if half else torch.float32
            weights = self.kind.weights(self._checkpoint, self.config, dtype == torch.float16)
            own = weights["model" if graph == CARD_GRAPH else graph]
            assign_weights(signature.network, own, "cuda" if cuda else "cpu", dtype)
        except RuntimeError as error:  # out of memory, or a card that this build has no kernels for
            if not cuda:
                raise ModelError(f"torch could not load it: {cause_of(error)}") from error
            raise DeviceError(f"torch could not load the model onto the card: {cause_of(error)}") from error
        self._loaded_bytes += sum(weight.nbytes for weight in signature.network.parameters())
        return TorchSession(signature)
