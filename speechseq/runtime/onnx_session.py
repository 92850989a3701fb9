"""One graph of a converted folder, opened in ONNX Runtime."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from speechseq.errors import DeviceError, cause_of
from speechseq.runtime.session import Session
from speechseq.store.folder import DamagedFolderError, ModelFolder, graph_file

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"


class OnnxSession(Session):
    """Floats go in at the graph's precision."""

    def __init__(
        self, folder: ModelFolder, graph: str, threads: int, cuda: bool = False, spin: bool = True
    ) -> None:
        self._session = open_session(folder, graph, threads, cuda, spin)
        self._dtype = np.float16 if folder.precision == "float16" else np.float32
        self._cuda = cuda

    def run(self, inputs: Mapping[str, Any], outputs: Sequence[str] | None = None) -> list[NDArray[Any]]:
        cast = {
            name: value.astype(self._dtype, copy=False)
            if getattr(value, "dtype", None) == np.float32
            else value
            for name, value in inputs.items()
        }
        results: list[NDArray[Any]] = self._session.run(outputs, cast)
        return results

    def resident(self, array: NDArray[Any]) -> Any:
        return onnxruntime.OrtValue.ortvalue_from_numpy(array, "cuda") if self._cuda else array


def open_session(
    folder: ModelFolder, graph: str, threads: int, cuda: bool, spin: bool = True
) -> onnxruntime.InferenceSession:
    """Without `spin`, idle threads leave their cores to another session that runs at the same time."""
    if cuda and folder.precision == "int8":
        raise DeviceError(f"{folder.path} is int8, which is for CPUs; export it with --precision float16")
    path = folder.path / graph_file(graph)
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # failures reach us as exceptions
    # A plan is kept for each shape, and ours rarely repeat.
    options.enable_mem_pattern = False
    # Threads spin between the operators of one call, but sleep between calls.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.add_session_config_entry("session.intra_op.allow_spinning", str(int(spin)))
    # Timing every convolution algorithm for each new length would cost more than it saves.
    providers = [(CUDA, {"cudnn_conv_algo_search": "HEURISTIC"}), CPU] if cuda else [CPU]
    if cuda:
        onnxruntime.preload_dlls()
    try:
        session = onnxruntime.InferenceSession(path, options, providers, enable_fallback=0)
    except Exception as error:  # its errors share no narrower base
        if cuda:
            raise DeviceError(f"ONNX Runtime could not start CUDA: {cause_of(error)}") from error
        raise DamagedFolderError(f"{path} cannot be loaded: {cause_of(error)}") from error
    # A provider that fails to load is left out without an exception.
    if cuda and CUDA not in session.get_providers():
        raise DeviceError("ONNX Runtime could not load its CUDA provider; check the driver, CUDA and cuDNN")
    return session
