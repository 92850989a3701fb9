"""Tries the card as a transcription would, and compares it with the CPU. It downloads nothing."""

from pathlib import Path

from speechseq.audio.chunking import cut_into_chunks
from speechseq.audio.decoding import AudioFile
from speechseq.defaults import Backend, Device
from speechseq.errors import DeviceError
from speechseq.models.agreement import measure_agreement
from speechseq.models.families import STORE
from speechseq.models.loading import CPU_PRECISIONS, CUDA_PRECISIONS, load_model
from speechseq.models.protocol import AnyModel
from speechseq.progress import no_progress
from speechseq.runtime import devices
from speechseq.settings import Settings

# Rounding may move a token by a frame. A faulty kernel gets most of them wrong.
_LEAST_AGREEMENT = 0.85


def check_gpu(model: str, clip: Path) -> str:
    """What was found, for the backend that `auto` chooses."""
    reason = _why_onnx_fails()
    if reason and (torch_reason := devices.why_no_torch_cuda()):
        raise DeviceError(f"the NVIDIA card cannot be used: {reason}; {torch_reason}")
    engine = "torch" if reason else "ONNX Runtime"
    if reason and STORE.has_original(model):
        on_card = _load(model, "cuda", "torch")
    elif not reason and (folder := STORE.find_cached(model, *CUDA_PRECISIONS)):
        on_card = _load(str(folder.path), "cuda", "onnx")
    else:
        fetch = "speechseq models fetch" + " --keep-download" * bool(reason)
        return f"{engine} can use the card; to try a clip on it, run '{fetch}' and then doctor again"
    folder = STORE.find_cached(model, *CPU_PRECISIONS)
    on_cpu = _load(str(folder.path), "cpu", "onnx") if folder else _load(model, "cpu", "torch")
    chunks = list(cut_into_chunks(AudioFile(clip), on_cpu.chunking))
    share = measure_agreement(on_cpu, on_card, chunks).same_best_token
    finding = f"{engine} ran a clip on the card, and {share:.0%} of its frames agree with the CPU's"
    if share < _LEAST_AGREEMENT:
        raise DeviceError(f"{finding}, which is too few; use --device cpu")
    return finding


def _why_onnx_fails() -> str | None:
    if reason := devices.why_no_onnx_cuda():
        return reason
    from speechseq.runtime.cuda_probe import probe_onnx_cuda

    try:
        probe_onnx_cuda()
    except DeviceError as error:
        return str(error)
    return None


def _load(name: str, device: Device, backend: Backend) -> AnyModel:
    return load_model([name], device, backend, None, Settings(), no_progress)
