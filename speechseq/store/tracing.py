"""The torch network as an ONNX graph without weights. Needs the `train` extra."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import onnx
import onnx_ir
import onnxscript.optimizer
import torch
from onnxscript import opset18 as op
from torch.nn.attention import SDPBackend, sdpa_kernel

from speechseq.runtime.signature import Input, Signature


def trace(signature: Signature) -> onnx.ModelProto:
    """A graph in which each parameter is an input of the same name, for `conversion` to bind."""
    network, inputs, outputs = signature

    def each(pick: Callable[[Input], Any]) -> tuple[Any, ...]:
        return tuple(pick(given) if isinstance(given, Input) else list(map(pick, given)) for given in inputs)

    # The fused kernel returns other strides than the exporter expects.
    with _quiet_exporter(), sdpa_kernel(SDPBackend.MATH):
        program = torch.onnx.export(
            network.eval(),
            each(lambda given: given.example),
            input_names=[
                one.name for given in inputs for one in ([given] if isinstance(given, Input) else given)
            ],
            output_names=outputs,
            dynamic_shapes=each(
                lambda given: dict.fromkeys(given.free_axes, torch.export.Dim.DYNAMIC) or None
            ),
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
