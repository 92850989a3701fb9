"""Writes the tagger as int8 ONNX."""

from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from export.tagger.network import OUTPUTS, WIDTH, TaggerNetwork
from speechseq.models.tagger.model import GRAPH_FILE, VOCABULARY_FILE
from speechseq.runtime.small_export import small_graph
from speechseq.store.quantising import round_to_int8


class Int8Embedding(nn.Module):
    def __init__(self, table: Tensor) -> None:
        super().__init__()
        self.scale = nn.Buffer(table.abs().amax(dim=1, keepdim=True) / 127)
        self.table = nn.Buffer((table / self.scale).round().to(torch.int8))

    def forward(self, pieces: Tensor) -> Tensor:
        return self.table[pieces].float() * self.scale[pieces]


class Probabilities(nn.Module):
    """In the order of `Tag`. It takes the network over."""

    def __init__(self, network: TaggerNetwork) -> None:
        super().__init__()
        network.add_module("pieces", Int8Embedding(network.pieces.weight))
        self.network = network

    def forward(self, pieces: Tensor, pauses: Tensor) -> Tensor:
        heads = self.network(pieces, pauses).split(OUTPUTS, dim=2)
        return torch.cat([logits.softmax(dim=2)[..., 1:] for logits in heads], dim=2)


def write(network: TaggerNetwork, folder: Path) -> None:
    inputs = {name: torch.ones(1, 5, dtype=torch.int64) for name in ("pieces", "pauses")}
    axes = {name: {1: "pieces"} for name in (*inputs, "probabilities")}
    model = onnx.load_from_string(small_graph(Probabilities(network), inputs, ["probabilities"], {}, axes))
    _quantise(model)
    onnx.save(model, folder / GRAPH_FILE)
    (folder / VOCABULARY_FILE).write_text("\n".join(network.vocabulary) + "\n", encoding="utf-8")


def _quantise(model: onnx.ModelProto) -> None:
    """The layers' weights, which `small_graph` has stored at half precision, each behind a cast."""
    graph = model.graph
    stored = {tensor.name: tensor for tensor in graph.initializer}
    casts = {
        node.output[0]: node for node in graph.node if node.op_type == "Cast" and node.input[0] in stored
    }
    for node in list(graph.node):
        if node.op_type != "MatMul" or not (cast := casts.get(node.input[1])):
            continue
        name = cast.input[0]
        if min((weight := numpy_helper.to_array(stored[name]).astype(np.float32)).shape) >= WIDTH:
            values, scale = round_to_int8(weight, axis=0)
            stored[name].CopyFrom(numpy_helper.from_array(values, name))
            graph.initializer.append(numpy_helper.from_array(scale, f"{name}.scale"))
            inputs = [node.input[0], name, f"{name}.scale"]
            node.CopyFrom(
                helper.make_node("DynamicQuantizeMatMul", inputs, node.output, domain="com.microsoft")
            )
            graph.node.remove(cast)
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
