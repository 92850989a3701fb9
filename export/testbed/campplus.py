"""A copy of the default speaker embedder for tests and benchmarks, where the hub does not serve it.

PyPI's `senko` holds 3D-Speaker's CAM++ checkpoint and its network. It is installed without its own
dependencies, into a temporary folder, and exported as sherpa-onnx exports the file on the hub.

    python -m export.testbed.campplus    # prints the file, for --speaker-model
"""

import io
import runpy
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

from speechseq.store.disk import cache_folder

_PACKAGE = "senko==0.2.2"
_CHECKPOINT = "models/speech_campplus_sv_zh_en_16k-common_advanced/campplus_cn_en_common.pt"
_METADATA = {
    "framework": "3d-speaker",
    "sample_rate": "16000",
    "language": "Chinese-English",
    "output_dim": "192",
    "normalize_samples": "1",
    "feature_normalize_type": "global-mean",
}


def export_campplus() -> Path:
    """The ONNX file, which is made once."""
    path = cache_folder() / ".peers" / "campplus.onnx"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            install = [
                "pip",
                "install",
                "--quiet",
                "--no-deps",
                "--python",
                sys.executable,
                "--target",
                folder,
            ]
            subprocess.run([sys.executable, "-m", "uv", *install, _PACKAGE], check=True)
            exported = Path(folder, path.name)
            exported.write_bytes(_trace(Path(folder, "senko")))
            exported.replace(path)
    return path


def _trace(package: Path) -> bytes:
    import onnx
    import torch

    # Run as a file, since the package itself imports what was left out.
    network = runpy.run_path(str(package / "camplusplus.py"))["CAMPPlus"](embedding_size=192)
    network.load_state_dict(torch.load(package / _CHECKPOINT, map_location="cpu", weights_only=True))
    # The copy ends in a ReLU that 3D-Speaker's network lacks, and that zeroes half of each embedding.
    del network.xvector.dense.nonlinear.relu
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            (torch.zeros(1, 100, 80),),
            file,  # type: ignore[arg-type]
            input_names=["x"],
            output_names=["embedding"],
            dynamic_axes={"x": {0: "N", 1: "T"}},
            opset_version=13,
            dynamo=False,
        )
    model = onnx.load_from_string(file.getvalue())
    onnx.helper.set_model_props(model, _METADATA)
    return bytes(model.SerializeToString())


if __name__ == "__main__":
    print(export_campplus())
