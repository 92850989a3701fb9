"""Encoders for tests: over a torch network or a converted folder. Neither needs PyAV."""

import torch

from speechseq.models.engines import OnnxEngine
from speechseq.models.parakeet.encoder import FastConformerEncoder
from speechseq.models.parakeet.family import PARAKEET_CTC
from speechseq.models.parakeet.network import signature
from speechseq.runtime.pool import SessionPool
from speechseq.runtime.torch_session import TorchSession


def torch_encoder(network):
    with torch.device("meta"):
        names = signature(network.config, "model")
    session = TorchSession(names._replace(network=network))
    return FastConformerEncoder(network.config, SessionPool(lambda _: session))


def onnx_encoder(folder, threads=1, cuda=False):
    engine = OnnxEngine(PARAKEET_CTC, folder, threads, cuda)
    return FastConformerEncoder(engine.config, engine.open_pool())
