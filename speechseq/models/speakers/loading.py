"""The diarizer's two networks, from the hub or from the user's file."""

import os
import threading
from pathlib import Path

from speechseq.errors import ModelError
from speechseq.models.speakers.diarizer import Diarizer
from speechseq.models.speakers.embedder import Embedder
from speechseq.models.speakers.network import Network
from speechseq.progress import Progress, no_progress
from speechseq.store.kinds import PinnedFile

SEGMENTATION = PinnedFile(
    "onnx-community/pyannote-segmentation-3.0",
    "733a93b6473d019a773298e08cefa686894b1854",
    "onnx/model.onnx",
    "057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25",
)
EMBEDDER = PinnedFile(
    "csukuangfj/speaker-embedding-models",
    "0743f301363dec56491a490f6d6cbc9d67f9a3bf",
    "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
    "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
)


class SpeakerModels:
    """Loads a diarizer once it is needed, and keeps the latest."""

    def __init__(self, threads: int = 1, cuda: bool = False) -> None:
        self._threads, self._cuda, self._lock = threads, cuda, threading.Lock()
        self._loaded: dict[Path | None, Diarizer] = {}

    def on_device(self, cuda: bool) -> "SpeakerModels":
        """What is loaded is kept, unless the device is another."""
        return self if cuda == self._cuda else SpeakerModels(self._threads, cuda)

    def load(self, embedder: str | os.PathLike[str] | None, progress: Progress = no_progress) -> Diarizer:
        path = None if embedder is None else Path(embedder).expanduser()
        with self._lock:
            if path not in self._loaded:
                if path and not path.is_file():
                    raise ModelError(f"the speaker model {path} is not a file; it must be one ONNX file")
                network = Embedder(path or _fetch_embedder(progress), self._cuda)
                segmentation = _load_segmentation(self._cuda, progress)
                self._loaded = {path: Diarizer(segmentation, network, self._threads)}
            return self._loaded[path]


def _fetch(file: PinnedFile, progress: Progress) -> Path:
    from speechseq.store.downloads import fetch_file  # slow to import

    return fetch_file(file, progress)


def _fetch_embedder(progress: Progress) -> Path:
    try:
        return _fetch(EMBEDDER, progress)
    except ModelError as error:
        other = "give a WeSpeaker or 3D-Speaker ONNX file with --speaker-model"
        raise ModelError(f"{error}; or {other}") from error


def _load_segmentation(cuda: bool, progress: Progress) -> Network:
    try:
        return Network(_fetch(SEGMENTATION, progress), cuda)
    except ModelError as error:
        raise ModelError(f"{error}; speakers need it, also with --speaker-model") from error
