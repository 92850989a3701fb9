"""Runs a converted model on ONNX Runtime."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnxruntime

from speechseq.arrays import Floats
from speechseq.errors import DeviceError, cause_of
from speechseq.runtime.folder import GRAPH, DamagedFolderError, ModelFolder
from speechseq.runtime.runner import GPU_BATCH_FRAMES, Call, Runner

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"


class OnnxRunner(Runner):
    def __init__(self, folder: ModelFolder, threads: int, cuda: bool = False) -> None:
        if cuda and folder.precision == "int8":
            raise DeviceError(f"{folder.path} is int8, which is for CPUs; export it with --precision float16")
        self.sizes = folder.sizes
        self.batch_frames = GPU_BATCH_FRAMES if cuda else 0
        self._device = "cuda" if cuda else "cpu"
        self._dtype = np.float16 if folder.precision == "float16" else np.float32
        self._session = _open_session(folder, threads, cuda)

    def _run(self, call: Call, state: Sequence[Any] | None) -> tuple[Floats, Sequence[Any]]:
        # Bound rather than passed, so that a stream's state is never copied off the device.
        binding = self._session.io_binding()
        inputs = call._replace(features=call.features.astype(self._dtype, copy=False))._asdict()
        shapes = self.sizes.state_shapes(batch=len(call.features))
        if state is None:
            inputs |= {name: np.zeros(shape, self._dtype) for name, shape in shapes.items()}
        else:
            for name, value in zip(shapes, state, strict=True):
                binding.bind_ortvalue_input(name, value)
        for name, array in inputs.items():
            binding.bind_cpu_input(name, array)
        binding.bind_output("log_probs", "cpu")
        for name in shapes:
            binding.bind_output(f"next_{name}", self._device)
        self._session.run_with_iobinding(binding)
        log_probs, *next_state = binding.get_outputs()
        return log_probs.numpy().astype(np.float32), next_state


def _open_session(folder: ModelFolder, threads: int, cuda: bool) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # failures reach us as exceptions
    # A plan is kept for each shape, and ours rarely repeat.
    options.enable_mem_pattern = False
    # Threads spin between the operators of one call, but sleep between calls.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # Timing every convolution algorithm for each new length would cost more than it saves.
    providers = [(CUDA, {"cudnn_conv_algo_search": "HEURISTIC"}), CPU] if cuda else [CPU]
    if cuda:
        onnxruntime.preload_dlls()
    try:
        session = onnxruntime.InferenceSession(folder.path / GRAPH, options, providers, enable_fallback=0)
    except Exception as error:  # its errors share no narrower base
        if cuda:
            raise DeviceError(f"ONNX Runtime could not start CUDA: {cause_of(error)}") from error
        raise DamagedFolderError(f"{folder.path / GRAPH} cannot be loaded: {cause_of(error)}") from error
    # A provider that fails to load is left out without an exception.
    if cuda and CUDA not in session.get_providers():
        raise DeviceError("ONNX Runtime could not load its CUDA provider; check the driver, CUDA and cuDNN")
    return session
