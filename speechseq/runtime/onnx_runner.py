"""Runs a converted model on ONNX Runtime."""

import threading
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
        self.workers = 1 if cuda else threads
        self._folder, self._threads, self._cuda = folder, threads, cuda
        self._lock = threading.Lock()
        self._session: onnxruntime.InferenceSession | None = _open_session(folder, threads, cuda)
        self._has_streamed = False
        self._single_threaded: OnnxRunner | None = None

    def for_workers(self) -> Runner:
        """A piece on each core is a sixth faster than all cores on one piece, but needs its own session."""
        with self._lock:
            if self._single_threaded is None:
                if not self._has_streamed:
                    self._session = None  # each session holds a copy of the weights
                self._single_threaded = OnnxRunner(self._folder, threads=1)
            return self._single_threaded

    def _run(self, call: Call, state: Sequence[Any] | None) -> tuple[Floats, Sequence[Any]]:
        with self._lock:
            session = self._session = self._session or _open_session(self._folder, self._threads, self._cuda)
            self._has_streamed |= state is not None
        # Bound rather than passed, so that a stream's state is never copied off the device.
        binding = session.io_binding()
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
        session.run_with_iobinding(binding)
        log_probs, *next_state = binding.get_outputs()
        return self._to_numpy(log_probs), next_state

    def _to_numpy(self, tensor: Any) -> Floats:
        return np.array(tensor.numpy(), np.float32)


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
