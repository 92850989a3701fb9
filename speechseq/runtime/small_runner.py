"""Runs a small one-file ONNX network on one core."""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from speechseq.arrays import Floats
from speechseq.errors import ModelError, cause_of


class SmallRunner:
    """Its first input is [1, steps, ...]. Any others are state, which comes back as its last outputs."""

    def __init__(self, path: Path, graph: bytes | None = None) -> None:
        """`graph` is run in place of what the file holds."""
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        try:
            graph = graph or path.read_bytes()
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors share no narrower base
            raise ModelError(f"{path} cannot be loaded: {cause_of(error)}") from error
        # None for an axis of any length.
        self.input_shapes: dict[str, list[int | None]] = {
            given.name: [size if isinstance(size, int) else None for size in given.shape]
            for given in self._session.get_inputs()
        }
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def initial_state(self) -> list[Floats]:
        return [np.zeros(given.shape, np.float32) for given in self._session.get_inputs()[1:]]

    def outputs(self, *inputs: NDArray[Any]) -> list[Floats]:
        """For a graph of any other shape."""
        results: list[Floats] = self._session.run(None, dict(zip(self.input_shapes, inputs, strict=True)))
        return results

    def run(self, steps: NDArray[Any], state: list[Floats]) -> tuple[list[Floats], list[Floats]]:
        """The results, each [steps, ...], and the next state."""
        outputs = self.outputs(steps[None], *state)
        results = len(outputs) - len(state)
        return [output[0] for output in outputs[:results]], outputs[results:]
