"""The FastConformer's graph as a GPU runs it: streams of any length share a batch, and a file has no state.

It is rewritten as it is opened, so converted folders stay as they are. `FastConformerOnCard.forward` says in
torch what the new inputs and outputs mean.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from speechseq.errors import DeviceError, cause_of
from speechseq.models.parakeet.config import MOST_STREAMS, FastConformerConfig

_MEMORIES = [f"memory.{at}" for at in range(MOST_STREAMS)]


def read_for_card(path: Path, config: FastConformerConfig) -> bytes:
    try:
        model = onnx.load(path, load_external_data=False)
    except Exception as error:  # protobuf's share no narrower base with those of the system
        raise DeviceError(f"{path} cannot be loaded: {cause_of(error)}") from error
    _rewrite(model.graph, config)
    return bytes(model.SerializeToString())


def _rewrite(graph: onnx.GraphProto, config: FastConformerConfig) -> None:
    float_type = next(value for value in graph.input if value.name == "features").type.tensor_type.elem_type
    state = list(config.state_shapes(batch=1))
    _give_as_input([node for node in graph.node if node.op_type == "Pad"], "key_bias")
    _give_as_input([node for node in graph.node if "advance" in node.input], "keep_convolution")
    kept = [value for value in graph.input if value.name not in ("advance", *state)]
    nodes, log_probs = [*_recall(config), *graph.node, *_remember(state)], graph.output[0]
    nodes.append(helper.make_node("TopK", ["log_probs", "top"], ["top_log_probs", "top_tokens"]))

    row = len(state), config.width
    indices = {"past": 2, "recent": 2, "keep_convolution": 1, "top": 1, "rows": 1, "row_counts": 1}
    inputs = [
        *kept,
        _declare("key_bias", float_type, 2),
        *(_declare(name, TensorProto.INT64, rank) for name, rank in indices.items()),
        *(_declare(name, float_type, 3) for name in _MEMORIES),
    ]
    outputs = [
        log_probs,
        _declare("top_log_probs", float_type, 3),
        _declare("top_tokens", TensorProto.INT64, 3),
        *(_declare(f"next_{name}", float_type, 3) for name in _MEMORIES),
    ]
    dtype = helper.tensor_dtype_to_np_dtype(float_type)
    constants = {
        "card.nothing": np.zeros((1, *row), dtype),
        "card.by_head_shape": np.array([0, 0, 0, config.heads, config.head_width], np.int64),
        "card.rows_shape": np.array([-1, 1, config.width], np.int64),
        **{f"card.{name}": np.array(at, np.int64) for at, name in enumerate(state)},
        # An input that has a constant of its name may be left out.
        **dict.fromkeys(_MEMORIES, np.zeros((0, *row), dtype)),
    }
    graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in constants.items())
    graph.CopyFrom(helper.make_graph(nodes, graph.name, inputs, outputs, graph.initializer))


def _give_as_input(nodes: list[onnx.NodeProto], name: str) -> None:
    if len(nodes) != 1:
        raise DeviceError(f"the model's graph has no place for {name}, which a GPU needs")
    nodes[0].CopyFrom(helper.make_node("Identity", [name], nodes[0].output))


def _declare(name: str, element_type: int, rank: int) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, element_type, [None] * rank)


def _recall(config: FastConformerConfig) -> list[onnx.NodeProto]:
    """From the memories to the state that the layers take."""
    node = helper.make_node
    nodes = [
        node("Concat", ["card.nothing", *_MEMORIES], ["card.table"], axis=0),
        node("Gather", ["card.table", "recent"], ["card.recent"], axis=0),
        node("Gather", ["card.table", "past"], ["card.past"], axis=0),
        node("Reshape", ["card.past", "card.by_head_shape"], ["card.split"]),
        node("Transpose", ["card.split"], ["card.by_head"], perm=[2, 0, 3, 1, 4]),
    ]
    for name in config.state_shapes(batch=1):
        source, axis = ("card.recent", 2) if name.startswith("convolution") else ("card.by_head", 0)
        nodes.append(node("Gather", [source, f"card.{name}"], [name], axis=axis))
    return nodes


def _remember(state: list[str]) -> list[onnx.NodeProto]:
    """From the state that the layers give to the next memories."""
    node, nodes = helper.make_node, []
    for name in state:
        by_frame = f"next_{name}"
        if not name.startswith("convolution"):
            nodes.append(
                node("Transpose", [by_frame], [by_frame := f"card.by_frame.{name}"], perm=[0, 2, 1, 3])
            )
        nodes.append(node("Reshape", [by_frame, "card.rows_shape"], [f"card.rows.{name}"]))
    return [
        *nodes,
        node("Concat", [f"card.rows.{name}" for name in state], ["card.new"], axis=1),
        node("Concat", ["card.table", "card.new"], ["card.grown"], axis=0),
        node("Gather", ["card.grown", "rows"], ["card.kept"], axis=0),
        node("Split", ["card.kept", "row_counts"], [f"next_{name}" for name in _MEMORIES], axis=0),
    ]
