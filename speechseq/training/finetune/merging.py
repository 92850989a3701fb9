"""Writes a fine-tuned recogniser as a checkpoint like the one it began as, which every command takes.

This undoes the renaming and folding of `parakeet_weights`. Both are linear, so changes go back alone.
"""

import shutil
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from speechseq.arrays import Floats
from speechseq.errors import SpeechseqError, cause_of
from speechseq.files import replacing
from speechseq.models.parakeet.config import FastConformerConfig
from speechseq.models.parakeet.weights import BATCH_NORM_EPSILON, scales_input
from speechseq.store.checkpoint import CONFIG, TOKENIZER, WEIGHTS, Checkpoint, Weights

_OUTSIDE_BLOCKS = {
    "subsampler.first": "encoder.subsampling.layers.0",
    "subsampler.depthwise.0": "encoder.subsampling.layers.2",
    "subsampler.pointwise.0": "encoder.subsampling.layers.3",
    "subsampler.depthwise.1": "encoder.subsampling.layers.5",
    "subsampler.pointwise.1": "encoder.subsampling.layers.6",
    "head": "ctc_head",
}
_INSIDE_BLOCKS = {
    "before.norm": "norm_feed_forward1",
    "before.up": "feed_forward1.linear1",
    "before.down": "feed_forward1.linear2",
    "attention.norm": "norm_self_att",
    "attention.out": "self_attn.o_proj",
    "convolution.norm": "norm_conv",
    "convolution.up": "conv.pointwise_conv1",
    "convolution.depthwise": "conv.depthwise_conv",
    "convolution.down": "conv.pointwise_conv2",
    "after.norm": "norm_feed_forward2",
    "after.up": "feed_forward2.linear1",
    "after.down": "feed_forward2.linear2",
    "norm": "norm_out",
}


def write_merged(start: Checkpoint, changes: Weights, folder: Path) -> None:
    tensors = load_file(start.folder / WEIGHTS)
    for ours, our_change in changes:
        for name, change in _unfolded(start, ours, our_change.T if our_change.ndim == 2 else our_change):
            before = tensors.get(name, torch.zeros(change.shape))  # some models have no biases
            tensors[name] = before.float() + torch.from_numpy(change).reshape(before.shape)
    for name in (CONFIG, TOKENIZER):
        shutil.copyfile(start.folder / name, folder / name)
    try:
        with replacing(folder / WEIGHTS, sole_writer=True) as scratch:
            save_file(tensors, scratch, {"format": "pt"})
            shutil.copymode(folder / CONFIG, scratch)  # safetensors would let only its owner read it
    except SafetensorError as error:
        raise SpeechseqError(f"{folder / WEIGHTS} could not be written: {cause_of(error)}") from error


def _unfolded(start: Checkpoint, ours: str, change: Floats) -> Weights:
    """A matrix comes as [outputs, inputs]."""
    config, (layer, _, kind) = FastConformerConfig.from_config(start.config), ours.rpartition(".")
    if layer in _OUTSIDE_BLOCKS:
        yield f"{_OUTSIDE_BLOCKS[layer]}.{kind}", change
    elif layer == "subsampler.out":
        if kind == "weight":
            change = change.reshape(config.width, -1, config.subsampler_channels).swapaxes(1, 2)
        yield f"encoder.subsampling.linear.{kind}", change / (config.width**0.5 if scales_input(start) else 1)
    else:
        _, number, part = layer.split(".", 2)
        yield from _unfolded_in_block(
            start, f"encoder.layers.{number}", part, kind, change, config.head_width**0.5
        )


def _unfolded_in_block(
    start: Checkpoint, block: str, part: str, kind: str, change: Floats, query_scale: float
) -> Weights:
    if kind == "position_bias":
        yield f"{block}.self_attn.bias_v", change * query_scale
    elif part == "attention.query_key_value":
        for letter, share in zip("qkv", np.split(change, 3), strict=True):
            yield f"{block}.self_attn.{letter}_proj.{kind}", share * (query_scale if letter == "q" else 1)
    elif part == "convolution.depthwise":
        norm = f"{block}.conv.norm"
        gain = start.tensor(f"{norm}.weight") / np.sqrt(
            start.tensor(f"{norm}.running_var") + BATCH_NORM_EPSILON
        )
        if kind == "bias":
            yield f"{norm}.bias", change
        else:
            yield f"{block}.{_INSIDE_BLOCKS[part]}.weight", change.reshape(len(gain), -1) / gain[:, None]
    else:
        yield (
            f"{block}.{_INSIDE_BLOCKS[part]}.{kind}",
            change * (2 if part in ("before.down", "after.down") else 1),
        )
