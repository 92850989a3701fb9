"""Speaker embeddings from a WeSpeaker or 3D-Speaker ONNX file."""

from pathlib import Path

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.units import SAMPLE_RATE
from speechseq.errors import ModelError, cause_of
from speechseq.models.speakers.features import FilterBanks
from speechseq.runtime.small_runner import SmallRunner

_USUAL_BANDS = 80
_MOST_BANDS = 126  # beyond this the narrowest filter lies between two bins of the FFT
SHORTEST_SAMPLES = SAMPLE_RATE // 5


class Embedder:
    """sherpa-onnx's exports have a `framework` in their metadata. WeSpeaker's own have an input `feats`."""

    def __init__(self, path: Path) -> None:
        self._runner = runner = SmallRunner(path, _read_mended(path))
        framework = runner.metadata.get("framework")
        match list(runner.input_shapes.values()):
            case [[1 | None, None, bands]] if framework in (None, "wespeaker", "3d-speaker"):
                bands = bands or _USUAL_BANDS
            case _:
                bands = 0
        if not 0 < bands <= _MOST_BANDS:
            raise ModelError(
                f"{path} is not a WeSpeaker or 3D-Speaker embedder, which takes [batch, any frames, bands]"
            )
        if (rate := runner.metadata.get("sample_rate", str(SAMPLE_RATE))) != str(SAMPLE_RATE):
            raise ModelError(f"{path} is for audio at {rate} Hz, not {SAMPLE_RATE}")
        wespeaker = framework == "wespeaker" or (framework is None and "feats" in runner.input_shapes)
        self._filter_banks = FilterBanks(bands, "hamming" if wespeaker else "povey")
        self._scale = np.float32(2**15 if wespeaker else 1)
        try:
            output = runner.outputs(np.zeros((1, 18, bands), np.float32))[0]
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise ModelError(f"{path} cannot be run as a speaker embedder: {cause_of(error)}") from error
        self.dimensions: int = output.size
        if output.shape[-1:] != (output.size,) or output.size < 2:
            raise ModelError(
                f"{path} is not a speaker embedder: it gives {list(output.shape)}, not one vector"
            )

    def embed(self, samples: Floats) -> Floats:
        """A vector of length 1, or of zeros where there is too little to go on."""
        if len(samples) < SHORTEST_SAMPLES:
            return np.zeros(self.dimensions, np.float32)
        features = self._filter_banks.compute(samples * self._scale)
        vector = np.nan_to_num(self._runner.outputs((features - features.mean(axis=0))[None])[0].ravel())
        unit: Floats = vector / max(np.linalg.norm(vector), np.float32(1e-9))
        return unit


def _read_mended(path: Path) -> bytes:
    """The graph, without two faults of CAM++'s exports. The file stays as it is."""
    import onnx

    try:
        model = onnx.load_from_string(path.read_bytes())
    except Exception as error:  # the disk's, or protobuf's
        raise ModelError(f"{path} cannot be loaded: {cause_of(error)}") from error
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
    return bytes(model.SerializeToString())
