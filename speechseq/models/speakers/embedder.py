"""Speaker embeddings from a WeSpeaker or 3D-Speaker ONNX file."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.units import SAMPLE_RATE
from speechseq.errors import ModelError, cause_of
from speechseq.models.speakers.features import FilterBanks
from speechseq.models.speakers.network import Network

if TYPE_CHECKING:
    from onnx import ModelProto

_USUAL_BANDS = 80
_MOST_BANDS = 126  # beyond this the narrowest filter lies between two bins of the FFT
_SHORTEST_SAMPLES = SAMPLE_RATE // 5


class Embedder:
    """sherpa-onnx's exports have a `framework` in their metadata. WeSpeaker's own have an input `feats`."""

    def __init__(self, path: Path, cuda: bool = False) -> None:
        self._network = network = Network(path, cuda, _mend)
        framework = network.metadata.get("framework")
        match list(network.input_shapes.values()):
            case [[1 | None as rows, None, bands]] if framework in (None, "wespeaker", "3d-speaker"):
                bands = bands or _USUAL_BANDS
                self.takes_batches = network.cuda and rows is None
            case _:
                bands = 0
        if not 0 < bands <= _MOST_BANDS:
            raise ModelError(
                f"{path} is not a WeSpeaker or 3D-Speaker embedder, which takes [batch, any frames, bands]"
            )
        if (rate := network.metadata.get("sample_rate", str(SAMPLE_RATE))) != str(SAMPLE_RATE):
            raise ModelError(f"{path} is for audio at {rate} Hz, not {SAMPLE_RATE}")
        wespeaker = framework == "wespeaker" or (framework is None and "feats" in network.input_shapes)
        self._filter_banks = FilterBanks(bands, "hamming" if wespeaker else "povey")
        self._scale = np.float32(2**15 if wespeaker else 1)
        try:
            output = network.run(np.zeros((1, 18, bands), np.float32))
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise ModelError(f"{path} cannot be run as a speaker embedder: {cause_of(error)}") from error
        self.dimensions: int = output.size
        if output.shape[-1:] != (output.size,) or output.size < 2:
            raise ModelError(
                f"{path} is not a speaker embedder: it gives {list(output.shape)}, not one vector"
            )

    def embed(self, batch: Floats) -> Floats:
        """For each row of samples, a vector of length 1, or of zeros where there is too little to go on."""
        if batch.shape[1] < _SHORTEST_SAMPLES:
            return np.zeros((len(batch), self.dimensions), np.float32)
        features = np.stack([self._filter_banks.compute(samples * self._scale) for samples in batch])
        features -= features.mean(axis=1, keepdims=True)
        vectors = np.nan_to_num(self._network.run(features).reshape(len(batch), -1))
        units: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
        return units


def _mend(model: "ModelProto") -> None:
    """Two faults of CAM++'s exports."""
    outputs = {output.name for output in model.graph.output}
    for node in model.graph.node:
        given = {attribute.name: attribute for attribute in node.attribute}
        # A final ReLU makes voices look alike. As with x-vectors, read its input.
        if node.op_type == "Relu" and outputs.intersection(node.output):
            node.op_type = "Identity"
        # Before 1.29, ONNX Runtime takes the part of a last window that lies past the end for padding.
        if node.op_type == "AveragePool" and "count_include_pad" in given:
            pads_itself = "auto_pad" in given and given["auto_pad"].s.startswith(b"SAME")
            if not (pads_itself or ("pads" in given and any(given["pads"].ints))):
                given["count_include_pad"].i = 0
