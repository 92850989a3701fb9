"""From a model's name and a device to a runner."""

import logging
from functools import partial
from pathlib import Path
from typing import NamedTuple, get_args

from speechseq.defaults import Backend, Device
from speechseq.errors import DeviceError, SpeechseqError, cause_of
from speechseq.models.parakeet.config import TransducerConfig, WhisperConfig
from speechseq.models.parakeet.runner import Runner
from speechseq.models.parakeet.transducer_runner import TransducerRunner
from speechseq.models.whisper.runner import WhisperRunner
from speechseq.progress import Progress
from speechseq.runtime import devices
from speechseq.store import cache as store
from speechseq.store.checkpoint import Checkpoint
from speechseq.store.folder import DamagedFolderError, ModelFolder

_log = logging.getLogger(__name__)


class Loaded(NamedTuple):
    runner: Runner | WhisperRunner
    folder: Path  # has the tokenizer
    blank: int
    transducer: TransducerRunner | None = None


def load_model(
    model: str, device: Device, backend: Backend, threads: int | None, progress: Progress
) -> Loaded:
    for name, value, allowed in (
        ("device", device, get_args(Device)),
        ("backend", backend, get_args(Backend)),
    ):
        if value not in allowed:
            raise DeviceError(f"{name} must be one of {', '.join(allowed)}, not {value!r}")
    if threads is not None and threads < 1:
        raise SpeechseqError(f"threads must be at least 1, not {threads}")
    threads = threads or devices.default_threads()
    with store.naming(model):
        if device == "cuda" or (device == "auto" and devices.nvidia_card_present()):
            try:
                return _on_cuda(model, backend, threads, progress)
            except DeviceError as error:
                if device == "cuda":
                    raise
                _log.warning("Using the CPU although there is an NVIDIA card: %s", error)
        load = _with_torch if backend == "torch" else _with_onnx
        return load(model, threads, progress, cuda=False)


def _on_cuda(model: str, backend: Backend, threads: int, progress: Progress) -> Loaded:
    reasons = []
    for name, load in (("onnx", _with_onnx), ("torch", _with_torch)):
        if backend in ("auto", name):
            try:
                return load(model, threads, progress, cuda=True)
            except DeviceError as error:
                reasons.append(str(error))
    raise DeviceError(f"CUDA cannot be used: {'; '.join(reasons)}")


def from_folder(folder: ModelFolder, threads: int, cuda: bool = False, spin: bool = True) -> Loaded:
    from speechseq.models.parakeet.onnx_runner import OnnxRunner
    from speechseq.runtime.onnx_session import OnnxSession

    sizes, transducer = folder.sizes, None
    if isinstance(sizes, WhisperConfig):
        opener = partial(OnnxSession, folder, threads=threads, cuda=cuda, spin=spin)
        return Loaded(WhisperRunner(sizes, opener), folder.path, folder.blank)
    if isinstance(sizes, TransducerConfig):
        transducer = TransducerRunner(sizes, folder.blank, partial(OnnxSession, folder, threads=1))
    return Loaded(OnnxRunner(folder, threads, cuda), folder.path, folder.blank, transducer)


def from_checkpoint(checkpoint: Checkpoint, cuda: bool = False) -> Loaded:
    from speechseq.models.parakeet.torch_runner import TorchRunner, half_precision, load_network
    from speechseq.runtime.torch_session import TorchSession

    sizes, transducer = checkpoint.sizes, None
    if isinstance(sizes, WhisperConfig):
        opener = partial(TorchSession, checkpoint, device="cuda" if cuda else "cpu")
        return Loaded(WhisperRunner(sizes, opener), checkpoint.folder, checkpoint.blank)
    if isinstance(sizes, TransducerConfig):
        transducer = TransducerRunner(sizes, checkpoint.blank, partial(TorchSession, checkpoint))
    network = load_network(checkpoint, "cuda", half_precision()) if cuda else load_network(checkpoint)
    return Loaded(TorchRunner(network), checkpoint.folder, checkpoint.blank, transducer)


def _with_onnx(model: str, threads: int, progress: Progress, cuda: bool) -> Loaded:
    if cuda and (reason := devices.why_no_onnx_cuda()):
        raise DeviceError(reason)
    folder = store.converted(model, "float16" if cuda else "int8", progress)
    try:
        return from_folder(folder, threads, cuda)
    except DamagedFolderError as error:
        cure = (
            "copy or export it again"
            if store.is_converted(model)
            else f"run: speechseq models remove {model}"
        )
        raise DamagedFolderError(f"{error}; {cure}") from error


def _with_torch(model: str, threads: int, progress: Progress, cuda: bool) -> Loaded:
    if store.is_converted(model):
        raise DeviceError(f"torch cannot run {model}, which is converted to ONNX")
    if reason := devices.why_no_torch_cuda() if cuda else devices.why_no_torch():
        raise DeviceError(reason)
    import torch

    checkpoint = store.checkpoint_of(model, progress)
    if not cuda:
        torch.set_num_threads(threads)
        return from_checkpoint(checkpoint)
    try:
        return from_checkpoint(checkpoint, cuda=True)
    except RuntimeError as error:  # out of memory, or a card that this build has no kernels for
        raise DeviceError(f"torch could not load the model onto the card: {cause_of(error)}") from error
