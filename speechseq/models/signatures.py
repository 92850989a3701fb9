"""Each graph of each model: its torch network, and the names of its inputs and outputs."""

from typing import NamedTuple

import torch

from speechseq.models.parakeet.config import FastConformerConfig, Sizes, TransducerConfig, WhisperConfig
from speechseq.models.parakeet.fastconformer import FastConformerCtc
from speechseq.models.parakeet.transducer_network import Joint, Predictor
from speechseq.models.whisper.network import WhisperDecoder, WhisperEncoder


class Input(NamedTuple):
    """The exporter fixes sizes of 0 and 1, and ties equal ones together, so free sizes all differ."""

    name: str
    example: torch.Tensor
    free_axes: tuple[int, ...] = ()


class Signature(NamedTuple):
    network: torch.nn.Module
    inputs: list[Input | list[Input]]
    outputs: list[str]


def _fastconformer(sizes: FastConformerConfig) -> Signature:
    shapes = sizes.state_shapes(batch=2, cached_frames=7)
    inputs: list[Input | list[Input]] = [
        Input("features", torch.zeros(2, 96, sizes.mel_bands), (0, 1)),
        Input("lengths", torch.tensor([96, 64]), (0,)),
        Input("frames", torch.arange(1, 12), (0,)),
        Input("advance", torch.tensor(3)),
        Input("keep", torch.arange(5), (0,)),
        [
            Input(name, torch.zeros(shape), (0, 2) if len(shape) == 4 else (0,))
            for name, shape in shapes.items()
        ],
    ]
    return Signature(FastConformerCtc(sizes), inputs, ["log_probs", *(f"next_{name}" for name in shapes)])


def _transducer(sizes: TransducerConfig, graph: str) -> Signature:
    def zeros(shape: tuple[int, ...], *names: str) -> list[Input | list[Input]]:
        return [Input(name, torch.zeros(*shape, sizes.decoder_width)) for name in names]

    if graph == "joint":
        return Signature(Joint(sizes), zeros((1,), "frame", "prediction"), ["log_probs", "durations"])
    inputs = [Input("token", torch.tensor([0])), *zeros((sizes.decoder_layers, 1), "hidden", "cell")]
    return Signature(Predictor(sizes), inputs, ["prediction", "next_hidden", "next_cell"])


def _whisper(sizes: WhisperConfig, graph: str) -> Signature:
    if graph == "model":
        features = Input("features", torch.zeros(54, sizes.mel_bands), (0,))
        return Signature(WhisperEncoder(sizes), [features], sizes.names("memory"))
    heads, width = sizes.heads, sizes.head_width
    inputs: list[Input | list[Input]] = [
        Input("tokens", torch.zeros(5, 7, dtype=torch.long), (0, 1)),
        Input("parents", torch.zeros(5, dtype=torch.long), (0,)),
        Input("wanted", torch.arange(9), (0,)),
        [Input(name, torch.zeros(11, heads, 13, width), (0, 2)) for name in sizes.names("past")],
        [
            Input(name, torch.zeros(heads, width, 17), (2,))
            if "keys" in name
            else Input(name, torch.zeros(heads, 17, width), (1,))
            for name in sizes.names("memory")
        ],
    ]
    attention = [f"attention.{layer}" for layer in range(sizes.decoder_layers)]
    return Signature(WhisperDecoder(sizes), inputs, ["log_probs", *sizes.names("next"), *attention])


def signature_of(sizes: Sizes, graph: str) -> Signature:
    if isinstance(sizes, WhisperConfig):
        return _whisper(sizes, graph)
    if isinstance(sizes, TransducerConfig) and graph != "model":
        return _transducer(sizes, graph)
    return _fastconformer(sizes)
