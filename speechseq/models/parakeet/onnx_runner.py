"""Runs a converted model on ONNX Runtime."""

import threading
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnxruntime

from speechseq.arrays import Floats
from speechseq.models.parakeet.config import FastConformerConfig
from speechseq.models.parakeet.runner import GPU_BATCH_FRAMES, Call, Runner
from speechseq.runtime.onnx_session import open_session
from speechseq.store.folder import ModelFolder

# How long streams keep a core each, after their calls last overlapped.
_CROWDED_SECONDS = 5.0


class OnnxRunner(Runner):
    def __init__(self, folder: ModelFolder, threads: int, cuda: bool = False) -> None:
        assert isinstance(folder.sizes, FastConformerConfig)
        self.sizes = folder.sizes
        self.batch_frames = GPU_BATCH_FRAMES if cuda else 0
        self._device = "cuda" if cuda else "cpu"
        self._dtype = np.float16 if folder.precision == "float16" else np.float32
        self.workers = self._cores = 1 if cuda else threads
        self._folder, self._threads, self._cuda = folder, threads, cuda
        self._lock = threading.Lock()
        self._session: onnxruntime.InferenceSession | None = self._open()
        self._has_streamed = False
        self._calls, self._crowded_until = 0, 0.0
        self._single_threaded: OnnxRunner | None = None

    def for_workers(self) -> Runner:
        """A chunk on each core is a sixth faster than all cores on one chunk, but needs its own session."""
        with self._lock:
            if self._single_threaded is None:
                if not self._has_streamed:
                    self._session = None  # each session holds a copy of the weights
                self._single_threaded = OnnxRunner(self._folder, threads=1)
            return self._single_threaded

    def expect_streams(self, at_once: int) -> None:
        self._has_streamed = True
        if 1 < self._cores <= at_once:
            self.for_workers()

    @property
    def is_set_for_workers(self) -> bool:
        return self._session is None

    def _open(self) -> onnxruntime.InferenceSession:
        return open_session(self._folder, "model", self._threads, self._cuda)

    def _run(self, call: Call, state: Sequence[Any] | None) -> tuple[Floats, Sequence[Any]]:
        """With as many callers as cores, each gets one: threads that share a core wait for each other."""
        with self._lock:
            self._calls += 1
            if self._has_streamed and 1 < self._cores <= self._calls:
                self._crowded_until = time.monotonic() + _CROWDED_SECONDS
            is_crowded = time.monotonic() < self._crowded_until
        try:
            return self.for_workers()._run(call, state) if is_crowded else self._run_here(call, state)
        finally:
            with self._lock:
                self._calls -= 1

    def _run_here(self, call: Call, state: Sequence[Any] | None) -> tuple[Floats, Sequence[Any]]:
        with self._lock:
            if self._session is None:
                self._single_threaded = None  # workers that are still busy keep it until they are done
                self._session = self._open()
            session = self._session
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
