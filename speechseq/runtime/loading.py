"""From a model's name and a device to a runner."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, get_args

from speechseq.defaults import DEFAULT_MODEL, Backend, Device
from speechseq.errors import DeviceError, SpeechseqError, cause_of
from speechseq.networks.architecture import Architecture, TransducerSizes, WhisperSizes
from speechseq.runtime import devices, store
from speechseq.runtime.folder import DamagedFolderError
from speechseq.runtime.progress import Progress
from speechseq.runtime.runner import Runner

if TYPE_CHECKING:
    from speechseq.runtime.transducer_runner import TransducerRunner
    from speechseq.runtime.whisper_runner import WhisperRunner

_log = logging.getLogger(__name__)


class Loaded(NamedTuple):
    runner: "Runner | WhisperRunner"
    folder: Path  # has the tokenizer
    blank: int
    transducer: "TransducerRunner | None" = None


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


def _with_onnx(model: str, threads: int, progress: Progress, cuda: bool) -> Loaded:
    from speechseq.runtime.onnx_runner import OnnxRunner
    from speechseq.runtime.transducer_runner import TransducerRunner
    from speechseq.runtime.whisper_runner import WhisperRunner

    if cuda and (reason := devices.why_no_onnx_cuda()):
        raise DeviceError(reason)
    folder = store.converted(model, "float16" if cuda else "int8", progress)
    try:
        if isinstance(folder.sizes, WhisperSizes):
            return Loaded(WhisperRunner(folder, threads, cuda), folder.path, folder.blank)
        transducer = TransducerRunner(folder) if isinstance(folder.sizes, TransducerSizes) else None
        return Loaded(OnnxRunner(folder, threads, cuda), folder.path, folder.blank, transducer)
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

    from speechseq.runtime.torch_runner import TorchRunner, half_precision, load_network

    checkpoint = store.checkpoint_of(model, progress)
    if checkpoint.sizes.kind != Architecture.kind:
        raise DeviceError(f"torch runs only CTC models, such as {DEFAULT_MODEL}; {model} needs ONNX Runtime")
    if cuda:
        try:
            network = load_network(checkpoint, "cuda", half_precision())
        except RuntimeError as error:  # out of memory, or a card that this build has no kernels for
            raise DeviceError(f"torch could not load the model onto the card: {cause_of(error)}") from error
    else:
        torch.set_num_threads(threads)
        network = load_network(checkpoint)
    return Loaded(TorchRunner(network), checkpoint.folder, checkpoint.blank)
