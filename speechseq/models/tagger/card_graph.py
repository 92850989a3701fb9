"""The tagger's graph for a GPU: in floats, since CUDA lacks its int8 product, and for padded batches."""

import onnx
from onnx import TensorProto, helper, numpy_helper


def adapt_graph(graph: bytes) -> bytes:
    """It gains the input `mask`, [windows, 1, 1, pieces], which is added to the scores of attention."""
    model = onnx.load_from_string(graph)
    _dequantise(model.graph)
    _mask_attention(model.graph)
    for port in (*model.graph.input, *model.graph.output):
        port.type.tensor_type.ClearField("shape")
    return bytes(model.SerializeToString())


def _dequantise(graph: onnx.GraphProto) -> None:
    stored = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "DynamicQuantizeMatMul":
            rows, name, scale = node.input
            weight = numpy_helper.to_array(stored[name]) * numpy_helper.to_array(stored[scale])
            stored[name].CopyFrom(numpy_helper.from_array(weight, name))
            node.CopyFrom(helper.make_node("MatMul", [rows, name], node.output, node.name))


def _mask_attention(graph: onnx.GraphProto) -> None:
    graph.input.append(helper.make_tensor_value_info("mask", TensorProto.FLOAT, None))
    products = {node.output[0] for node in graph.node if node.op_type == "MatMul"}
    for at, node in reversed(list(enumerate(graph.node))):
        if node.op_type == "Softmax" and (scores := node.input[0]) in products:
            node.input[0] = f"{scores}.masked"
            graph.node.insert(at, helper.make_node("Add", [scores, "mask"], node.input))
