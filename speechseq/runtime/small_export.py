"""Writes a small torch network as one ONNX file. Needs the `train` extra."""

import io
import warnings
from collections.abc import Mapping, Sequence

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper


def small_graph(
    network: torch.nn.Module,
    inputs: Mapping[str, torch.Tensor],
    outputs: Sequence[str],
    metadata: Mapping[str, str],
    free_axes: Mapping[str, Mapping[int, str]] | None = None,
) -> bytes:
    """By default the first input is [1, any number of steps, ...]. Weights are stored at half precision."""
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter, since it alone keeps a recurrent layer's length free.
        torch.onnx.export(
            network.eval(),
            tuple(inputs.values()),
            file,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes=free_axes or {next(iter(inputs)): {1: "steps"}},
            opset_version=18,
            dynamo=False,
        )
    model = onnx.load_from_string(file.getvalue())
    for weight in model.graph.initializer:
        if weight.data_type == TensorProto.FLOAT:
            name, half = weight.name, numpy_helper.to_array(weight).astype(np.float16)
            weight.CopyFrom(numpy_helper.from_array(half, f"{name}.half"))
            model.graph.node.insert(0, helper.make_node("Cast", [weight.name], [name], to=TensorProto.FLOAT))
    helper.set_model_props(model, dict(metadata))
    return bytes(model.SerializeToString())
