"""Each option of the attention decoder on the toy task, stopped early so that their differences show."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from speechseq.progress import no_progress
from speechseq.training.tasks import run_task

CHANGES: list[dict[str, Any]] = [
    {},
    *({"context": name, "conditional": False} for name in ("additive", "dot", "general", "concat")),
    {"context": "none"},
    {"context": "none", "reverse_source": True},
    {"position_bias": True},
    {"guided_alignment": 1},
    {"coverage": 0.1},
    {"coverage": 0.1, "fertility": 4},
    {"symmetry": 1e-9},  # both directions, as good as untied
    {"symmetry": 1},
]

if __name__ == "__main__":
    for change in CHANGES:
        with TemporaryDirectory() as folder:
            keys = {"task": "dates", "steps": 100, "threads": 1} | change
            print(change, *run_task(None, keys, Path(folder), no_progress, time.monotonic()), sep="; ")
