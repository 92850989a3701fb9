"""One graph, opened in ONNX Runtime."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from speechseq.arrays import Floats
from speechseq.errors import DeviceError, ModelError, cause_of
from speechseq.runtime.session import Session, reporting_card_errors

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"


class OnnxSession(Session):
    def __init__(
        self,
        path: Path | bytes,
        threads: int,
        *,
        float16: bool = False,
        cuda: bool = False,
        spin: bool = True,
        folder: Path | None = None,
    ) -> None:
        """Without `spin`, idle threads leave their cores to another session that runs at the same time.

        `folder` has the file of weights that a graph in bytes names.
        """
        self._session = _open(path, threads, cuda, spin, folder)
        self._dtype = np.float16 if float16 else np.float32
        self._cuda = cuda

    def run(self, inputs: Mapping[str, Any], outputs: Sequence[str] | None = None) -> list[NDArray[Any]]:
        with reporting_card_errors(self._cuda):
            results: list[NDArray[Any]] = self._session.run(outputs, self._cast(inputs))
        return results

    def run_resident(self, inputs: Mapping[str, Any], outputs: Sequence[str]) -> list[Any]:
        with reporting_card_errors(self._cuda):
            return self._run_bound(inputs, outputs)

    def resident(self, array: NDArray[Any]) -> Any:
        with reporting_card_errors(self._cuda):
            return onnxruntime.OrtValue.ortvalue_from_numpy(array, "cuda") if self._cuda else array

    def fetch(self, resident: Any) -> Floats:
        with reporting_card_errors(self._cuda):
            return np.array(resident.numpy(), np.float32)

    def _run_bound(self, inputs: Mapping[str, Any], outputs: Sequence[str]) -> list[Any]:
        binding, inputs = self._session.io_binding(), self._cast(inputs)
        for name, value in inputs.items():
            bind = binding.bind_cpu_input if isinstance(value, np.ndarray) else binding.bind_ortvalue_input
            bind(name, value)
        for name in outputs:
            binding.bind_output(name, "cuda" if self._cuda else "cpu")
        self._session.run_with_iobinding(binding)
        return list(binding.get_outputs())

    def _cast(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        return {
            name: value.astype(self._dtype, copy=False)
            if getattr(value, "dtype", None) == np.float32
            else value
            for name, value in inputs.items()
        }


def _open(
    path: Path | bytes, threads: int, cuda: bool, spin: bool, folder: Path | None
) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # failures reach us as exceptions
    # A plan is kept for each shape, and ours rarely repeat.
    options.enable_mem_pattern = False
    # Threads spin between the operators of one call, but sleep between calls.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.add_session_config_entry("session.intra_op.allow_spinning", str(int(spin)))
    if folder and isinstance(path, bytes):
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(folder))
    # Timing every convolution algorithm for each new length would cost more than it saves.
    providers = [(CUDA, {"cudnn_conv_algo_search": "HEURISTIC"}), CPU] if cuda else [CPU]
    if cuda:
        with redirect_stdout(sys.stderr):  # it prints what it cannot find, and that is no transcript
            onnxruntime.preload_dlls()
    try:
        session = onnxruntime.InferenceSession(path, options, providers, enable_fallback=0)
    except Exception as error:  # its errors share no narrower base
        if cuda:
            raise DeviceError(f"ONNX Runtime could not start CUDA: {cause_of(error)}") from error
        raise ModelError(f"{path!s} cannot be loaded: {cause_of(error)}") from error
    # A provider that fails to load is left out without an exception.
    if cuda and CUDA not in session.get_providers():
        raise DeviceError(
            "ONNX Runtime could not load CUDA; check the driver and libraries (see docs/gpu.md)"
        )
    return session
