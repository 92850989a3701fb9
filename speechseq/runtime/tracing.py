"""The torch network as an ONNX graph without weights. Needs the `train` extra."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import onnx
import onnx_ir
import onnxscript.optimizer
import torch
from onnxscript import opset18 as op
from torch.nn.attention import SDPBackend, sdpa_kernel

from speechseq.networks.architecture import Architecture, Sizes, TransducerSizes, WhisperSizes
from speechseq.networks.fastconformer import FastConformerCtc
from speechseq.networks.transducer import Joint, Predictor
from speechseq.networks.whisper import WhisperDecoder, WhisperEncoder


class _Input(NamedTuple):
    """The exporter fixes sizes of 0 and 1, and ties equal ones together, so free sizes all differ."""

    name: str
    example: torch.Tensor
    free_axes: tuple[int, ...] = ()


class _Recipe(NamedTuple):
    network: torch.nn.Module
    inputs: list[_Input | list[_Input]]
    outputs: list[str]


def _fastconformer(sizes: Architecture) -> _Recipe:
    shapes = sizes.state_shapes(batch=2, cached_frames=7)
    inputs: list[_Input | list[_Input]] = [
        _Input("features", torch.zeros(2, 96, sizes.mel_bands), (0, 1)),
        _Input("lengths", torch.tensor([96, 64]), (0,)),
        _Input("frames", torch.arange(1, 12), (0,)),
        _Input("advance", torch.tensor(3)),
        _Input("keep", torch.arange(5), (0,)),
        [
            _Input(name, torch.zeros(shape), (0, 2) if len(shape) == 4 else (0,))
            for name, shape in shapes.items()
        ],
    ]
    return _Recipe(FastConformerCtc(sizes), inputs, ["log_probs", *(f"next_{name}" for name in shapes)])


def _transducer(sizes: TransducerSizes, graph: str) -> _Recipe:
    def zeros(shape: tuple[int, ...], *names: str) -> list[_Input | list[_Input]]:
        return [_Input(name, torch.zeros(*shape, sizes.decoder_width)) for name in names]

    if graph == "joint":
        return _Recipe(Joint(sizes), zeros((1,), "frame", "prediction"), ["log_probs", "durations"])
    inputs = [_Input("token", torch.tensor([0])), *zeros((sizes.decoder_layers, 1), "hidden", "cell")]
    return _Recipe(Predictor(sizes), inputs, ["prediction", "next_hidden", "next_cell"])


def _whisper(sizes: WhisperSizes, graph: str) -> _Recipe:
    if graph == "model":
        features = _Input("features", torch.zeros(54, sizes.mel_bands), (0,))
        return _Recipe(WhisperEncoder(sizes), [features], sizes.names("memory"))
    heads, width = sizes.heads, sizes.head_width
    inputs: list[_Input | list[_Input]] = [
        _Input("tokens", torch.zeros(5, 7, dtype=torch.long), (0, 1)),
        _Input("parents", torch.zeros(5, dtype=torch.long), (0,)),
        _Input("wanted", torch.arange(9), (0,)),
        [_Input(name, torch.zeros(11, heads, 13, width), (0, 2)) for name in sizes.names("past")],
        [
            _Input(name, torch.zeros(heads, width, 17), (2,))
            if "keys" in name
            else _Input(name, torch.zeros(heads, 17, width), (1,))
            for name in sizes.names("memory")
        ],
    ]
    attention = [f"attention.{layer}" for layer in range(sizes.decoder_layers)]
    return _Recipe(WhisperDecoder(sizes), inputs, ["log_probs", *sizes.names("next"), *attention])


def _recipe(sizes: Sizes, graph: str) -> _Recipe:
    if isinstance(sizes, WhisperSizes):
        return _whisper(sizes, graph)
    if isinstance(sizes, TransducerSizes) and graph != "model":
        return _transducer(sizes, graph)
    return _fastconformer(sizes)


def trace(sizes: Sizes, graph: str = "model") -> onnx.ModelProto:
    """A graph in which each parameter is an input of the same name, for `conversion` to bind."""
    network, inputs, outputs = _recipe(sizes, graph)

    def each(pick: Callable[[_Input], Any]) -> tuple[Any, ...]:
        return tuple(pick(given) if isinstance(given, _Input) else list(map(pick, given)) for given in inputs)

    # The fused kernel returns other strides than the exporter expects.
    with _quiet_exporter(), sdpa_kernel(SDPBackend.MATH):
        program = torch.onnx.export(
            network.eval(),
            each(lambda given: given.example),
            input_names=[
                one.name for given in inputs for one in ([given] if isinstance(given, _Input) else given)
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
