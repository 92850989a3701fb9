"""What a model takes of memory and disk."""

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from speechseq.defaults import Device, Precision
from speechseq.models.attention.model import AttentionModel
from speechseq.models.protocol import AnyModel
from speechseq.progress import no_progress
from speechseq.runtime import devices
from speechseq.store import cache as store


def peak_memory() -> int | None:
    """The most bytes that this process has had resident. Windows does not tell."""
    if sys.platform == "linux":
        # Not from `getrusage`, which here starts at the peak of the process that ran us.
        found = re.search(rb"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_bytes())
        return int(found[1]) * 1024 if found else None
    if sys.platform == "darwin":
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return None


def model_size(reader: AnyModel, models: Iterable[str], device: Device) -> int:
    """The bytes of the converted folders that were loaded, or of torch's weights."""
    if isinstance(reader, AttentionModel):
        own = sum(file.stat().st_size for member in reader.members for file in member.folder.path.iterdir())
        return own + _network_size(reader, [reader.members[0].settings["model"]], device)
    return _network_size(reader, models, device)


def _network_size(reader: AnyModel, models: Iterable[str], device: Device) -> int:
    if network := getattr(getattr(reader, "runner", None), "_network", None):
        return sum(weights.nbytes for weights in network.state_dict().values())
    on_card = device != "cpu" and devices.nvidia_card_present() and not devices.why_no_onnx_cuda()
    precision: Precision = "float16" if on_card or device == "cuda" else "int8"
    names = map(os.path.expanduser, models)
    return sum(store.converted(name, precision, no_progress).size_in_bytes for name in names)
