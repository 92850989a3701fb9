"""Turns a graph's float products into int8 ones."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper

from speechseq.arrays import Floats

Stored = dict[str, NDArray[Any]]

# A small share of the work, and sensitive to rounding.
_KEPT_AS_FLOAT = ("subsampler.", "head.")
# Seven bits: without VNNI, x86 adds pairs of 8-bit products in 16 bits, which full weights overflow.
_LIMIT = 63
_DOMAIN = "com.microsoft"


def quantisers(model: onnx.ModelProto) -> dict[str, Callable[[Floats], Stored]]:
    """For each weight that can be int8: a call that changes the graph, and gives what to store for it."""
    found: dict[str, Callable[[Floats], Stored]] = {}
    for node in model.graph.node:
        if node.op_type == "Gemm" and not node.input[1].startswith(_KEPT_AS_FLOAT):
            found[node.input[1]] = partial(_projection, node)
        elif node.op_type == "Gather" and node.input[0].endswith("attention.positions"):
            found[node.input[0]] = partial(_positions, model.graph, node)
    if found and all(opset.domain != _DOMAIN for opset in model.opset_import):
        model.opset_import.append(helper.make_opsetid(_DOMAIN, 1))
    return found


def _projection(product: onnx.NodeProto, weight: Floats) -> Stored:
    rows, name, bias = product.input
    _make_int8(product, [rows, name, f"{name}.scale", "", bias])
    return dict(zip((name, f"{name}.scale"), round_to_int8(weight, axis=0), strict=True))


def _positions(graph: onnx.GraphProto, lookup: onnx.NodeProto, table: Floats) -> Stored:
    """The table of relative positions, whose product costs more than the rest of attention."""
    name, distances = lookup.input
    [transpose] = (node for node in graph.node if lookup.output[0] in node.input)
    [(at, product)] = ((at, node) for at, node in enumerate(graph.node) if transpose.output[0] in node.input)
    _make_int8(product, [*product.input, f"{name}.scale.used"])
    graph.node.insert(at, helper.make_node("Gather", [f"{name}.scale", distances], product.input[2:], axis=2))
    # What all distances share cancels in the softmax, so no bits are spent on it.
    values, scale = round_to_int8(table - table.mean(axis=1, keepdims=True), axis=2)
    return {name: values, f"{name}.scale": scale[:, None]}


def _make_int8(product: onnx.NodeProto, inputs: list[str]) -> None:
    product.CopyFrom(
        helper.make_node("DynamicQuantizeMatMul", inputs, product.output, product.name, domain=_DOMAIN)
    )


def round_to_int8(weight: Floats, axis: int) -> tuple[NDArray[np.int8], Floats]:
    """With a scale for each output of a product that sums over `axis`."""
    scale = np.maximum(np.abs(weight).max(axis=axis, keepdims=True), 1e-12) / _LIMIT
    return np.rint(weight / scale).astype(np.int8), scale.squeeze(axis)
