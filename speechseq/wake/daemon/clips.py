"""Saves the audio of each wake, for those who ask."""

import itertools
import logging
import time
from pathlib import Path

from speechseq.arrays import Floats
from speechseq.audio.samples import as_pcm
from speechseq.audio.units import SAMPLE_RATE
from speechseq.audio.wav import wav_writer
from speechseq.errors import cause_of
from speechseq.files import prepare_folder
from speechseq.live.events import Wake
from speechseq.wake.phrases import file_name_of

_BYTES_A_SECOND = 2 * SAMPLE_RATE
_KEPT_SECONDS = 15
_LEAD_SECONDS = 0.5
_log = logging.getLogger(__name__)


class ClipSaver:
    def __init__(self, folder: Path) -> None:
        prepare_folder(folder)
        self._folder = folder
        self._recent, self._dropped = bytearray(), 0

    def hear(self, samples: Floats) -> None:
        self._recent += as_pcm(samples)
        surplus = max(len(self._recent) - _KEPT_SECONDS * _BYTES_A_SECOND, 0)
        del self._recent[:surplus]
        self._dropped += surplus

    def save(self, event: Wake) -> None:
        start, end = (
            max(2 * round(at * SAMPLE_RATE) - self._dropped, 0)
            for at in (event.start - _LEAD_SECONDS, event.at)
        )
        stem = f"{file_name_of(event.phrase)}-{time.strftime('%Y%m%d-%H%M%S')}-{event.start:.2f}"
        for number in itertools.count(1):
            path = self._folder / (f"{stem}.wav" if number == 1 else f"{stem}-{number}.wav")
            try:
                with path.open("xb") as file, wav_writer(file) as clip:
                    clip.writeframes(self._recent[start:end])
            except FileExistsError:  # another run, or another phrase with the same file name
                continue
            except OSError as error:
                _log.warning("%s was not saved: %s", path, cause_of(error))
            return
