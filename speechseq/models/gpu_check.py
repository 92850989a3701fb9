"""Tries the card as a transcription would, and compares it with the CPU. It downloads nothing."""

from speechseq.defaults import Backend
from speechseq.errors import DeviceError
from speechseq.models.card_trial import forget_failures, run_trial
from speechseq.models.families import STORE
from speechseq.models.loading import CUDA_PRECISIONS, load_model, load_on_cpu
from speechseq.progress import no_progress
from speechseq.runtime import devices
from speechseq.settings import Settings


def check_gpu(model: str) -> str:
    """What was found, for the backend that `auto` chooses. Other models that failed get another trial too."""
    forget_failures()
    reason = _why_onnx_fails()
    if reason and (torch_reason := devices.why_no_torch_cuda()):
        raise DeviceError(f"the NVIDIA card cannot be used: {reason}; {torch_reason}")
    backend: Backend = "torch" if reason else "onnx"
    engine, folder = "torch" if reason else "ONNX Runtime", STORE.find_cached(model, *CUDA_PRECISIONS)
    if not (STORE.has_original(model) if reason else folder):
        fetch = "speechseq models fetch" + " --keep-download" * bool(reason)
        return f"{engine} can use the card; to try a clip on it, run '{fetch}' and then doctor again"
    name = str(folder.path) if folder and not reason else model
    on_card = load_model([name], "cuda", backend, None, Settings(), no_progress, tries_card=False)
    try:
        finding = run_trial(on_card, load_on_cpu([model], on_card.engines, devices.default_threads()))
    except DeviceError as error:
        raise DeviceError(f"with {engine}, {error}; use --device cpu") from error
    return f"{engine} can use the card: {finding}"


def _why_onnx_fails() -> str | None:
    if reason := devices.why_no_onnx_cuda():
        return reason
    from speechseq.runtime.cuda_probe import probe_onnx_cuda

    try:
        probe_onnx_cuda()
    except DeviceError as error:
        return str(error)
    return None
