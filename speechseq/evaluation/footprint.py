"""What a run takes of memory."""

import re
import sys
from pathlib import Path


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
