"""Which processors there are, and why a GPU cannot be used."""

import math
import os
import shutil
import subprocess
from contextlib import suppress
from importlib import metadata, util
from pathlib import Path

from speechseq.runtime.cpu_quota import read_cpu_quota

# The products of one chunk or step are too small to keep more threads busy.
MOST_THREADS_PER_CALL = 8


def default_threads() -> int:
    """Every core that this process may use."""
    allowed = (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()) or 1
    return min(allowed, math.ceil(read_cpu_quota() or allowed))


def nvidia_card_present() -> bool:
    """Judged by the driver's files, which is quick and needs no CUDA library."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    return shutil.which("nvidia-smi") is not None or Path("/dev/nvidiactl").exists()


def describe_cards() -> str:
    """The driver and the cards that may be used, such that a change in either shows."""
    driver, found = Path("/proc/driver/nvidia"), [os.environ.get("CUDA_VISIBLE_DEVICES", "")]
    with suppress(OSError, subprocess.SubprocessError):
        if driver.is_dir():  # quicker than nvidia-smi, which may have to wake the card
            found.append((driver / "version").read_text(errors="replace"))
            found += (
                path.read_text(errors="replace").partition("\n")[0]
                for path in sorted(driver.glob("gpus/*/information"))
            )
        else:
            query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv"]
            found.append(
                subprocess.run(query, capture_output=True, errors="replace", timeout=20, check=False).stdout
            )
    return "\n".join(found)


def onnxruntime_builds() -> list[str]:
    """The installed distributions that own the `onnxruntime` package. Two overwrite each other."""
    return [name for name in ("onnxruntime", "onnxruntime-gpu") if any(metadata.distributions(name=name))]


def why_no_onnx_cuda() -> str | None:
    import onnxruntime

    if not hasattr(onnxruntime, "get_available_providers"):
        return "ONNX Runtime is broken"  # removing one build takes the other's files along
    if "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        return None
    if len(onnxruntime_builds()) > 1:
        return "onnxruntime has overwritten onnxruntime-gpu (see docs/gpu.md)"
    return "onnxruntime-gpu is not installed (see docs/gpu.md)"


def why_no_torch() -> str | None:
    return None if util.find_spec("torch") else "torch is not installed (the 'train' extra has it)"


def why_no_torch_cuda() -> str | None:
    if reason := why_no_torch():
        return reason
    import torch

    if not torch.backends.cuda.is_built():  # type: ignore[no-untyped-call]
        return "this build of torch has no CUDA"
    return None if torch.cuda.is_available() else "torch finds no NVIDIA card with a driver that it can use"
