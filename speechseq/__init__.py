"""Offline speech recognition and typed wake words.

The names in `__all__` are the public interface. The modules they live in are not.
"""

import importlib
import logging
import os
import sys
from typing import TYPE_CHECKING

from speechseq.errors import AudioError, DeviceError, ModelError, SpeechseqError

if TYPE_CHECKING:
    from speechseq.audio.microphone import Microphone
    from speechseq.live.events import Event
    from speechseq.live.stream import Stream
    from speechseq.recognizer import Recognizer, load
    from speechseq.results import Segment, Word
    from speechseq.transcript import Transcript
    from speechseq.wake.detector import WakeDetector

__all__ = [
    "AudioError",
    "DeviceError",
    "Event",
    "Microphone",
    "ModelError",
    "Recognizer",
    "Segment",
    "SpeechseqError",
    "Stream",
    "Transcript",
    "WakeDetector",
    "Word",
    "load",
]

# Imported on first use: `--help` stays quick, and the network runs where PyAV is not installed.
_MODULES = {
    "Event": "live.events",
    "Microphone": "audio.microphone",
    "Recognizer": "recognizer",
    "Segment": "results",
    "Stream": "live.stream",
    "Transcript": "transcript",
    "WakeDetector": "wake.detector",
    "Word": "results",
    "load": "recognizer",
}

# ONNX Runtime starts reporting to its makers as it is imported, before any call of ours could stop it.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
# If the program imported it first, only the later reports can be stopped.
if hasattr(sys.modules.get("onnxruntime"), "disable_telemetry_events"):
    sys.modules["onnxruntime"].disable_telemetry_events()
logging.getLogger(__name__).addHandler(logging.NullHandler())

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
