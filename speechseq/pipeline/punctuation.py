"""The small Whisper that punctuates for a CTC model, loaded once it is needed."""

import logging
import threading

from speechseq.errors import ModelError
from speechseq.models.runners import from_folder
from speechseq.models.whisper.punctuation import Punctuator
from speechseq.models.whisper.runner import WhisperRunner
from speechseq.models.whisper.tokens import WhisperTokens
from speechseq.progress import Progress, no_progress
from speechseq.store import cache as store

PUNCTUATION_MODEL = "openai/whisper-tiny"
_log = logging.getLogger(__name__)


class PunctuationModel:
    def __init__(self, threads: int = 1) -> None:
        self._threads, self._lock = threads, threading.Lock()
        self._tried = False
        self._punctuator: Punctuator | None = None

    def load(self, progress: Progress = no_progress) -> Punctuator | None:
        """None if it cannot be had, as on a machine that was given only the recogniser."""
        with self._lock:
            if not self._tried:
                try:
                    with store.naming(PUNCTUATION_MODEL):
                        folder = store.converted(PUNCTUATION_MODEL, "int8", progress)
                        runner = from_folder(folder, self._threads, spin=False).runner
                        assert isinstance(runner, WhisperRunner)
                        self._punctuator = Punctuator(runner, WhisperTokens(folder.path))
                except ModelError as error:
                    _log.warning("The text will be plain, for want of %s. --plain silences this.", error)
                self._tried = True
            return self._punctuator
