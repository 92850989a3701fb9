"""Binds a checkpoint's weights to a weightless graph, at one of three precisions."""

import copy
import math
import shutil
from collections.abc import Callable, Iterator
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from speechseq.defaults import Precision
from speechseq.errors import ModelError
from speechseq.store.checkpoint import Checkpoint, Weights
from speechseq.store.disk import require_space
from speechseq.store.folder import CONVERTER_VERSION, WEIGHTS, ModelFolder, graph_file
from speechseq.store.kinds import NetworkConfig, NetworkKind
from speechseq.store.quantising import quantisers

# Windows maps files at multiples of 64 KiB.
_ALIGNMENT = 2**16


def convert(
    kind: NetworkKind,
    checkpoint: Checkpoint,
    folder: Path,
    precision: Precision,
    source: str,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> None:
    """Fill `folder` with a model that needs nothing outside it."""
    config, blank = kind.config_from(checkpoint.config), checkpoint.blank
    models = {graph: _weightless_graph(kind, config, graph) for graph in kind.graphs}
    precisions = {graph: kind.choose_precision(graph, precision) for graph in models}
    require_space(folder, sum(_count_bytes(model, precisions[graph]) for graph, model in models.items()))
    total = sum(_is_parameter(value.name) for model in models.values() for value in model.graph.input)
    with (folder / WEIGHTS).open("wb") as file:
        weights = kind.weights(checkpoint, config, precision == "float16")
        bound = chain.from_iterable(
            _bind(model, weights[graph], precisions[graph], file) for graph, model in models.items()
        )
        for done, _ in enumerate(bound):
            progress(done, total)
    for graph, model in models.items():
        if precisions[graph] != precision:
            _cast_ends_to_half(model.graph)
        (folder / graph_file(graph)).write_bytes(model.SerializeToString())
    for name in kind.text_files:
        shutil.copyfile(checkpoint.folder / name, folder / name)
    origin = checkpoint.weights_sha256, (CONVERTER_VERSION, kind.graphs_crc32(config))
    ModelFolder(folder, source, precision, kind.name, asdict(config), blank, *origin).write_manifest()


def estimate_bytes(kind: NetworkKind, config: NetworkConfig, precision: Precision) -> int:
    """Of the converted folder, before its weights are at hand. 0 for a size whose graphs are not shipped."""
    return sum(
        _count_bytes(onnx.load(path), kind.choose_precision(graph, precision))
        for graph in kind.graphs
        if (path := kind.shipped_graph(config, graph)).is_file()
    )


def _count_bytes(model: onnx.ModelProto, precision: Precision) -> int:
    quantised = quantisers(copy.deepcopy(model)) if precision == "int8" else {}
    return sum(
        math.prod(axis.dim_value for axis in value.type.tensor_type.shape.dim)
        * (1 if value.name in quantised else 2 if precision == "float16" else 4)
        for value in model.graph.input
        if _is_parameter(value.name)
    )


def _is_parameter(name: str) -> bool:
    return name.endswith(("weight", "bias", "positions"))


def _bind(model: onnx.ModelProto, weights: Weights, precision: Precision, file: BinaryIO) -> Iterator[str]:
    """Turn inputs of the graph into its weights, and yield the name of each when it is done."""
    graph = model.graph
    if precision == "float16":
        _retype_as_half(graph)
    inputs = {value.name: value for value in graph.input}
    quantised = quantisers(model) if precision == "int8" else {}
    for name, weight in weights:
        if list(weight.shape) != [axis.dim_value for axis in inputs[name].type.tensor_type.shape.dim]:
            raise ModelError(f"its weights do not have the sizes in its config.json, first at {name}")
        graph.input.remove(inputs[name])
        if name in quantised:
            arrays = quantised[name](weight)
        else:
            arrays = {name: weight.astype(np.float16) if precision == "float16" else weight}
        graph.initializer.extend(_store(file, *named) for named in arrays.items())
        yield name


def _weightless_graph(kind: NetworkKind, config: NetworkConfig, graph: str) -> onnx.ModelProto:
    if (shipped := kind.shipped_graph(config, graph)).is_file():
        return onnx.load(shipped)
    try:
        from speechseq.store.tracing import trace
    except ImportError as error:
        raise ModelError(
            "this size needs the 'train' extra once; in speechseq's folder, run: pip install '.[train]'"
        ) from error
    return trace(kind.signature(config, graph))


def _retype_as_half(graph: onnx.GraphProto) -> None:
    for value in (*graph.input, *graph.output):
        if value.type.tensor_type.elem_type == TensorProto.FLOAT:
            value.type.tensor_type.elem_type = TensorProto.FLOAT16
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    for attribute in attributes:
        if attribute.name == "to" and attribute.i == TensorProto.FLOAT:
            attribute.i = TensorProto.FLOAT16
    for constant in (*graph.initializer, *(attribute.t for attribute in attributes)):
        if constant.data_type == TensorProto.FLOAT:
            half = numpy_helper.to_array(constant).astype(np.float16)
            constant.CopyFrom(numpy_helper.from_array(half, constant.name))


def _cast_ends_to_half(graph: onnx.GraphProto) -> None:
    """Every graph of a float16 folder takes and gives float16, whatever it computes in."""

    def rename_inside(value: onnx.ValueInfoProto) -> str:
        inner, value.type.tensor_type.elem_type = f"{value.name}.float32", TensorProto.FLOAT16
        for names in (names for node in graph.node for names in (node.input, node.output)):
            names[:] = [inner if name == value.name else name for name in names]
        return inner

    for value in graph.input:
        if value.type.tensor_type.elem_type == TensorProto.FLOAT:
            cast = helper.make_node("Cast", [value.name], [rename_inside(value)], to=TensorProto.FLOAT)
            graph.node.insert(0, cast)
    for value in graph.output:
        cast = helper.make_node("Cast", [rename_inside(value)], [value.name], to=TensorProto.FLOAT16)
        graph.node.append(cast)


def _store(file: BinaryIO, name: str, array: NDArray[Any]) -> TensorProto:
    """Append a large array to the weights file; a small one stays inside the graph."""
    if array.nbytes < _ALIGNMENT:
        return numpy_helper.from_array(array, name)
    file.write(bytes(-file.tell() % _ALIGNMENT))
    tensor = TensorProto(
        name=name,
        dims=array.shape,
        data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
        data_location=TensorProto.EXTERNAL,
    )
    for key, value in {"location": WEIGHTS, "offset": file.tell(), "length": array.nbytes}.items():
        tensor.external_data.add(key=key, value=str(value))
    file.write(array.tobytes())
    return tensor
