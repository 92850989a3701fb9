"""Encoders for tests: over a torch network or a converted folder. Neither needs PyAV."""

import torch

from speechseq.models.engines import OnnxEngine
from speechseq.models.parakeet.card_encoder import CardEncoder, open_encoder
from speechseq.models.parakeet.encoder import FastConformerEncoder
from speechseq.models.parakeet.family import PARAKEET_CTC
from speechseq.models.parakeet.network import signature
from speechseq.runtime.pool import SessionPool
from speechseq.runtime.torch_session import TorchSession
from speechseq.store.kinds import CARD_GRAPH


def torch_encoder(network):
    with torch.device("meta"):
        names = signature(network.config, "model")
    session = TorchSession(names._replace(network=network))
    return FastConformerEncoder(network.config, SessionPool(lambda _: session))


def torch_card_encoder(network, batch_frames=12_000):
    """As torch runs it on a GPU."""
    with torch.device("meta"):
        names = signature(network.config, CARD_GRAPH)
    names.network.load_state_dict(network.state_dict(), assign=True)
    session = TorchSession(names)
    return CardEncoder(network.config, SessionPool(lambda _: session, batch_frames=batch_frames))


def onnx_encoder(folder, threads=1, cuda=False):
    return open_encoder(OnnxEngine(PARAKEET_CTC, folder, threads, cuda))
