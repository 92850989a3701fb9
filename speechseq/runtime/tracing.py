"""The torch network as an ONNX graph without weights. Needs the `train` extra."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import onnx
import onnx_ir
import onnxscript.optimizer
import torch
from onnxscript import opset18 as op
from torch.nn.attention import SDPBackend, sdpa_kernel

from speechseq.networks.architecture import Architecture
from speechseq.networks.fastconformer import FastConformerCtc


def trace(sizes: Architecture) -> onnx.ModelProto:
    """A graph in which each parameter is an input of the same name, for `conversion` to bind."""
    network = FastConformerCtc(sizes).eval()
    # The exporter fixes sizes of 0 and 1, and ties equal ones together, so these all differ.
    shapes = sizes.state_shapes(batch=2, cached_frames=7)
    free = torch.export.Dim.DYNAMIC
    inputs = {
        "features": (torch.zeros(2, 96, sizes.mel_bands), {0: free, 1: free}),
        "lengths": (torch.tensor([96, 64]), {0: free}),
        "frames": (torch.arange(1, 12), {0: free}),
        "advance": (torch.tensor(3), None),
        "keep": (torch.arange(5), {0: free}),
    }
    state = [torch.zeros(shape) for shape in shapes.values()]
    state_axes = [{0: free, 2: free} if len(shape) == 4 else {0: free} for shape in shapes.values()]
    # The fused kernel returns other strides than the exporter expects.
    with _quiet_exporter(), sdpa_kernel(SDPBackend.MATH):
        program = torch.onnx.export(
            network,
            (*(example for example, _ in inputs.values()), state),
            input_names=[*inputs, *shapes],
            output_names=["log_probs", *(f"next_{name}" for name in shapes)],
            dynamic_shapes=(*(axes for _, axes in inputs.values()), state_axes),
            custom_translation_table={torch.ops.aten.scaled_dot_product_attention.default: _attention},
            opset_version=18,
            optimize=False,
            verbose=False,
        )
        assert program is not None
        model = program.model
        # Before optimising, or the placeholder values would be folded into the graph.
        for name in network.state_dict():
            parameter = model.graph.initializers.pop(name)
            parameter.const_value = None
            model.graph.inputs.append(parameter)
        onnxscript.optimizer.optimize(model)
    return _without_provenance(onnx_ir.to_proto(model))


def _attention(query: Any, key: Any, value: Any, attn_mask: Any, scale: float = 1.0) -> Any:
    """The stock translation adds passes for a scale and for empty rows, and we have neither."""
    scores = op.Add(op.MatMul(query, op.Transpose(key, perm=[0, 1, 3, 2])), attn_mask)
    return op.MatMul(op.Softmax(scores, axis=-1), value)


def _without_provenance(model: onnx.ModelProto) -> onnx.ModelProto:
    """Drop stack traces, which name local paths, and the types that a change of precision outdates."""
    graph = model.graph
    del graph.value_info[:]
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    return model


@contextmanager
def _quiet_exporter() -> Iterator[None]:
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
