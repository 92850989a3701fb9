"""The default model as onnx-asr and sherpa-onnx take it: python -m benchmarks.peers.nemo_export FOLDER

Their recipes export with NeMo, and then call ONNX Runtime's `quantize_dynamic` with unsigned weights. This
traces the same network in `transformers`, under NeMo's names for the inputs and the output.
"""

import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from transformers import AutoTokenizer, ParakeetForCTC

from speechseq.defaults import DEFAULT_MODEL


class NemoInterface(torch.nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, audio_signal: torch.Tensor, length: torch.Tensor) -> torch.Tensor:
        mask = torch.arange(audio_signal.shape[2]) < length[:, None]
        logits: torch.Tensor = self.network(audio_signal.transpose(1, 2), attention_mask=mask.long()).logits
        return logits.log_softmax(-1)


def export(folder: Path) -> None:
    network: Any = ParakeetForCTC.from_pretrained(
        DEFAULT_MODEL, dtype=torch.float32, attn_implementation="eager"
    )
    tokenizer: Any = AutoTokenizer.from_pretrained(DEFAULT_MODEL)
    tokens = [*tokenizer.convert_ids_to_tokens(range(network.config.vocab_size - 1)), "<blk>"]
    with tempfile.TemporaryDirectory(dir=folder) as scratch, torch.no_grad():
        torch.onnx.export(
            NemoInterface(network).eval(),
            (torch.zeros(1, 80, 100), torch.tensor([90])),
            traced := f"{scratch}/model.onnx",
            input_names=["audio_signal", "length"],
            output_names=["logprobs"],
            dynamic_axes={"audio_signal": {0: "batch", 2: "hops"}, "length": {0: "batch"}},
            opset_version=17,
            dynamo=False,
        )
        model = onnx.load(traced)
    for_sherpa = {
        "normalize_type": "per_feature",
        "subsampling_factor": "8",
        "model_type": "EncDecCTCModelBPE",
    }
    onnx.helper.set_model_props(model, for_sherpa | {"vocab_size": str(len(tokens) - 1)})
    onnx.save(model, folder / "model.onnx", save_as_external_data=True, location="model.onnx.data")
    del network, model
    quantize_dynamic(folder / "model.onnx", folder / "model.int8.onnx", weight_type=QuantType.QUInt8)
    # Last, since it marks the folder as complete.
    (folder / "vocab.txt").write_text("".join(f"{t} {n}\n" for n, t in enumerate(tokens)), encoding="utf-8")


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # the tracer's, about checks of shapes
    export(Path(sys.argv[1]))
