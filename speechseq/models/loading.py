"""From a model's name and a device to a loaded model."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar, get_args

from speechseq.decoding.biasing.language_model import open_language_model
from speechseq.defaults import WHISPER_MODEL, Backend, Device, Precision
from speechseq.errors import DeviceError, ModelError, SpeechseqError
from speechseq.models.attention.model import is_trained_decoder, load_attention_model
from speechseq.models.card_trial import load_tried
from speechseq.models.engines import Engine, OnnxEngine, TorchEngine
from speechseq.models.families import FAMILIES, STORE
from speechseq.models.protocol import AnyModel, Family
from speechseq.progress import Progress, no_progress
from speechseq.runtime import devices
from speechseq.settings import Settings
from speechseq.store.cache import is_converted, naming
from speechseq.store.folder import ModelFolder

# The first is made if need be. Another is used if it is in the cache, and the first cannot be had.
CPU_PRECISIONS: tuple[Precision, ...] = ("int8", "float32", "float16")
CUDA_PRECISIONS: tuple[Precision, ...] = ("float16", "float32")
_log = logging.getLogger(__name__)

Runner = TypeVar("Runner")

# Finds or makes a model's files for one backend, given its name and whether it is for CUDA.
_Opener = Callable[[str, bool], tuple[Family, Engine]]


def load_model(
    names: Sequence[str],
    device: Device,
    backend: Backend,
    threads: int | None,
    settings: Settings,
    progress: Progress,
    tries_card: bool = True,
) -> AnyModel:
    """More than one name is an ensemble. On its first use, a card is compared with the CPU."""
    _check_hardware(device, backend, threads)
    if is_trained_decoder(Path(names[0])):  # no network of its own, but a head on another model
        return load_attention_model(
            names,
            settings,
            lambda base, chosen: load_model([base], device, backend, threads, chosen, progress),
        )
    # Mistakes are found before gigabytes are downloaded in vain.
    for family in FAMILIES:
        if names[0] in family.pins:
            family.model.check(names[0], settings)
    _held = settings.lm is not None and open_language_model(settings.lm)
    threads = threads or devices.default_threads()
    openers = {"onnx": partial(_on_onnx, threads, progress), "torch": partial(_on_torch, threads, progress)}
    if device == "cuda" or (device == "auto" and devices.nvidia_card_present()):
        reasons = []
        for name, opener in openers.items():
            try:
                if backend in ("auto", name):
                    return _build(names, opener, settings, cuda=True, tries=tries_card)
            except DeviceError as error:
                reasons.append(str(error))
            except ModelError as error:  # as without a network
                if not all(STORE.find_cached(model, *CPU_PRECISIONS) for model in names):
                    raise
                cure = "--precision float16" if name == "onnx" else "--keep-download"
                reasons.append(f"{error} (for use offline, give 'speechseq models fetch' {cure})")
        problem = f"CUDA cannot be used: {'; '.join(reasons)}"
        if device == "cuda":
            raise DeviceError(problem)
        _log.warning("Using the CPU although there is an NVIDIA card: %s", problem)
    return _build(names, openers["torch" if backend == "torch" else "onnx"], settings, cuda=False)


def load_helper(
    name: str, build: Callable[[Engine], Runner], beside: Engine | None, threads: int, progress: Progress
) -> Runner:
    """A second network, such as the language identifier: on the card if `beside` is, or else the CPU."""
    threads = min(threads, devices.MOST_THREADS_PER_CALL)
    with naming(name):
        if beside and beside.cuda:
            try:
                opener = _on_torch if beside.backend == "torch" else partial(_on_onnx, spin=False)
                return build(opener(threads, progress, name, True)[1])
            except (DeviceError, ModelError) as error:
                _log.warning("%s runs on the CPU, which holds the GPU back: %s", name, error)
        return build(_on_onnx(threads, progress, name, cuda=False, spin=False)[1])


def _check_hardware(device: Device, backend: Backend, threads: int | None) -> None:
    for name, value, allowed in (
        ("device", device, get_args(Device)),
        ("backend", backend, get_args(Backend)),
    ):
        if value not in allowed:
            raise DeviceError(f"{name} must be one of {', '.join(allowed)}, not {value!r}")
    if threads is not None and threads < 1:
        raise SpeechseqError(f"threads must be at least 1, not {threads}")


def load_on_cpu(names: Sequence[str], engines: Sequence[Engine], threads: int) -> AnyModel:
    """The models that `engines` have on a card, to compare with. Nothing is downloaded or converted."""
    twins: list[Engine] = []
    for name, engine in zip(names, engines, strict=True):
        if folder := STORE.find_cached(name, "int8"):
            twins.append(OnnxEngine(engine.kind, folder, threads))
        elif engine.backend == "onnx":
            twins.append(OnnxEngine(engine.kind, ModelFolder.open(engine.folder), threads))
        else:
            twins.append(_on_torch(threads, no_progress, name, cuda=False)[1])
    return next(family for family in FAMILIES if family is engines[0].kind).model(names[0], twins, Settings())


def _build(
    names: Sequence[str], opener: _Opener, settings: Settings, cuda: bool, tries: bool = False
) -> AnyModel:
    engines = []
    for name in names:
        with naming(name):
            family, engine = opener(name, cuda)
        engines.append(engine)
        if len(names) > 1 and not (family.model.can_ensemble and family is engines[0].kind):
            raise SpeechseqError(
                f"{name} cannot be in an ensemble; use Whisper models, as --model {WHISPER_MODEL}"
            )
    load = partial(family.model, names[0], engines, settings)
    with naming(names[0]):
        return (
            load_tried(engines, load, partial(load_on_cpu, names, engines, engine.threads))
            if tries
            else load()
        )


def _on_onnx(
    threads: int, progress: Progress, name: str, cuda: bool, spin: bool = True
) -> tuple[Family, Engine]:
    if cuda and (reason := devices.why_no_onnx_cuda()):
        raise DeviceError(reason)
    if cuda and not is_converted(name) and not STORE.find_cached(name, *CUDA_PRECISIONS):
        from speechseq.runtime.cuda_probe import probe_onnx_cuda

        probe_onnx_cuda()  # or the CPU would need a second download after one made in vain
    folder = _find_folder(name, CUDA_PRECISIONS if cuda else CPU_PRECISIONS, progress)
    family, _ = STORE.contents_of(folder)
    cure = "copy or export it again" if is_converted(name) else f"run: speechseq models remove {name}"
    return family, OnnxEngine(family, folder, threads, cuda, spin, cure)


def _find_folder(name: str, precisions: Sequence[Precision], progress: Progress) -> ModelFolder:
    try:
        return STORE.converted(name, precisions[0], progress)
    except ModelError as error:
        if not (folder := STORE.find_cached(name, *precisions[1:])):
            raise
        _log.warning(
            "Using %s in %s, which is slower than %s: %s", name, folder.precision, precisions[0], error
        )
        return folder


def _on_torch(threads: int, progress: Progress, name: str, cuda: bool) -> tuple[Family, Engine]:
    if is_converted(name):
        raise DeviceError(f"torch cannot run {name}, which is converted to ONNX")
    if reason := devices.why_no_torch_cuda() if cuda else devices.why_no_torch():
        raise DeviceError(reason)
    import torch

    checkpoint = STORE.checkpoint_of(name, progress)
    if not cuda:
        torch.set_num_threads(threads)
    family = STORE.kind_for(checkpoint.config)
    return family, TorchEngine(family, checkpoint, cuda, threads)
