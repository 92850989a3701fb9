"""Defaults and choices, apart from the code so that `--help` imports nothing heavy."""

from typing import Literal

DEFAULT_MODEL = "nvidia/parakeet-ctc-0.6b"
DEFAULT_BEAM = 10
WIDEST_BEAM = 1000
DEFAULT_STEP = 0.32
DEFAULT_WAKE_STEP = 0.16
DEFAULT_SENSITIVITY = 0.5

Device = Literal["auto", "cpu", "cuda"]
Backend = Literal["auto", "onnx", "torch"]
Precision = Literal["int8", "float16", "float32"]
Trigger = Literal["wake", "final", "both"]
OutputFormat = Literal["txt", "json"]
