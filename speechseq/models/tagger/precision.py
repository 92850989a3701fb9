"""The tagger's int8 graph in floats, since CUDA has no int8 product of its kind."""

import onnx
from onnx import helper, numpy_helper


def dequantise(graph: bytes) -> bytes:
    model = onnx.load_from_string(graph)
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == "DynamicQuantizeMatMul":
            rows, name, scale = node.input
            weight = numpy_helper.to_array(stored[name]) * numpy_helper.to_array(stored[scale])
            stored[name].CopyFrom(numpy_helper.from_array(weight, name))
            node.CopyFrom(helper.make_node("MatMul", [rows, name], node.output, node.name))
    return bytes(model.SerializeToString())
