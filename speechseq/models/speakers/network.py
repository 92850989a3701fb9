"""A speaker network: one ONNX file with one input, run on a batch at a time."""

import logging
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from speechseq.arrays import Floats
from speechseq.errors import DeviceError, ModelError, cause_of
from speechseq.runtime.onnx_session import OnnxSession
from speechseq.runtime.session import DeviceMemoryError

if TYPE_CHECKING:
    from onnx import ModelProto

_log = logging.getLogger(__name__)


class Network:
    """These networks are small, so a call on the CPU gets one core."""

    def __init__(self, path: Path, cuda: bool, mend: Callable[["ModelProto"], None] | None = None) -> None:
        """It falls back on the CPU. `mend` changes the graph that is run, and not the file."""
        # From a file, since a session that is opened from bytes keeps them beside its weights.
        with tempfile.TemporaryDirectory() as folder:
            try:
                self._copy(path, copy := Path(folder, path.name), mend)
                self._open(copy, cuda)
            except Exception as error:  # the disk's, protobuf's or ONNX Runtime's
                raise ModelError(f"{path} cannot be loaded: {cause_of(error.__cause__ or error)}") from error

    def run(self, batch: Floats) -> Floats:
        """Its first output."""
        try:
            return self._session.run(dict.fromkeys(self.input_shapes, batch))[0]
        except DeviceMemoryError:
            if len(batch) == 1:
                raise
        return np.concatenate([self.run(half) for half in np.array_split(batch, 2)])

    def _copy(self, path: Path, copy: Path, mend: Callable[["ModelProto"], None] | None) -> None:
        import onnx  # slow to import

        model = onnx.load_from_string(path.read_bytes())
        if mend:
            mend(model)
        copy.write_bytes(model.SerializeToString())
        weights = {weight.name for weight in model.graph.initializer}
        # None for an axis of any length.
        self.input_shapes: dict[str, list[int | None]] = {
            given.name: [max(size.dim_value, 0) or None for size in given.type.tensor_type.shape.dim]
            for given in model.graph.input
            if given.name not in weights
        }
        self.metadata: dict[str, str] = {entry.key: entry.value for entry in model.metadata_props}

    def _open(self, path: Path, cuda: bool) -> None:
        try:
            self._session, self.cuda = OnnxSession(path, 1, cuda=cuda), cuda
        except DeviceError as error:
            _log.warning("%s runs on the CPU, which holds the GPU back: %s", path.name, error)
            self._open(path, cuda=False)
