"""An engine's side of `run_engine`. It needs only the standard library, and Linux."""

import json
import re
import sys
import time
from pathlib import Path
from typing import Any

# Not from the launch, which includes making the peer's environment.
_STARTED = time.perf_counter()


def read_job() -> dict[str, Any]:
    job: dict[str, Any] = json.load(sys.stdin)
    return job


def seconds_since_start() -> float:
    return time.perf_counter() - _STARTED


def report(start_up: float, **results: Any) -> None:
    [peak] = re.findall(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text(encoding="utf-8"))
    json.dump(results | {"start-up": start_up, "memory": 1024 * int(peak)}, sys.stdout)
