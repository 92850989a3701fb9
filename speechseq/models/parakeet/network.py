"""Parakeet's graphs as torch networks."""

from typing import Any

import torch

from speechseq.models.parakeet.config import MOST_STREAMS, FastConformerConfig, TransducerConfig
from speechseq.models.parakeet.fastconformer import FastConformerCtc, FastConformerOnCard
from speechseq.models.parakeet.transducer_network import Joint, Predictor
from speechseq.models.parakeet.weights import ctc_weights
from speechseq.runtime.signature import Input, Signature
from speechseq.runtime.torch_session import assign_weights
from speechseq.store.checkpoint import Checkpoint
from speechseq.store.kinds import CARD_GRAPH


def signature(config: Any, graph: str) -> Signature:
    if graph == CARD_GRAPH:
        return _on_card(config)
    return _fastconformer(config) if graph == "model" else _transducer(config, graph)


def _on_card(config: FastConformerConfig) -> Signature:
    """It is never exported, so the inputs need no examples."""
    names = ("features", "lengths", "frames", "past", "recent", "key_bias", "keep", "keep_convolution", "top")
    nothing, streams = torch.zeros(0), range(MOST_STREAMS)
    inputs: list[Input | list[Input]] = [Input(name, nothing) for name in (*names, "rows", "row_counts")]
    inputs.append([Input(f"memory.{at}", nothing) for at in streams])
    outputs = ["log_probs", "top_log_probs", "top_tokens", *(f"next_memory.{at}" for at in streams)]
    return Signature(FastConformerOnCard(config), inputs, outputs)


def load_network(checkpoint: Checkpoint, dtype: torch.dtype = torch.float32) -> FastConformerCtc:
    """Of a CTC checkpoint, for training."""
    config = FastConformerConfig.from_config(checkpoint.config)
    with torch.device("meta"):
        network = FastConformerCtc(config)
    assign_weights(network, ctc_weights(checkpoint, config, dtype == torch.float16)["model"], "cpu", dtype)
    return network


def _fastconformer(config: FastConformerConfig) -> Signature:
    shapes = config.state_shapes(batch=2, cached_frames=7)
    inputs: list[Input | list[Input]] = [
        Input("features", torch.zeros(2, 96, config.mel_bands), (0, 1)),
        Input("lengths", torch.tensor([96, 64]), (0,)),
        Input("frames", torch.arange(1, 12), (0,)),
        Input("advance", torch.tensor(3)),
        Input("keep", torch.arange(5), (0,)),
        [
            Input(name, torch.zeros(shape), (0, 2) if len(shape) == 4 else (0,))
            for name, shape in shapes.items()
        ],
    ]
    return Signature(FastConformerCtc(config), inputs, ["log_probs", *(f"next_{name}" for name in shapes)])


def _transducer(config: TransducerConfig, graph: str) -> Signature:
    def zeros(shape: tuple[int, ...], *names: str) -> list[Input | list[Input]]:
        return [Input(name, torch.zeros(*shape, config.decoder_width)) for name in names]

    if graph == "joint":
        return Signature(Joint(config), zeros((1,), "frame", "prediction"), ["log_probs", "durations"])
    inputs = [Input("token", torch.tensor([0])), *zeros((config.decoder_layers, 1), "hidden", "cell")]
    return Signature(Predictor(config), inputs, ["prediction", "next_hidden", "next_cell"])
