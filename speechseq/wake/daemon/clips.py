"""Saves the audio of each wake, for those who ask."""

import itertools
import logging
import time
from pathlib import Path

from speechseq.audio.samples import as_pcm
from speechseq.audio.wav import wav_writer
from speechseq.errors import cause_of
from speechseq.files import prepare_folder
from speechseq.live.events import Wake
from speechseq.live.stream import Stream
from speechseq.wake.phrases import file_name_of

_LEAD_SECONDS = 0.5
_log = logging.getLogger(__name__)


class ClipSaver:
    def __init__(self, folder: Path) -> None:
        prepare_folder(folder)
        self._folder = folder

    def save(self, event: Wake, stream: Stream) -> None:
        pcm = as_pcm(stream.get_samples(event.start - _LEAD_SECONDS, event.at))
        stem = f"{file_name_of(event.phrase)}-{time.strftime('%Y%m%d-%H%M%S')}-{event.start:.2f}"
        for number in itertools.count(1):
            path = self._folder / (f"{stem}.wav" if number == 1 else f"{stem}-{number}.wav")
            try:
                with path.open("xb") as file, wav_writer(file) as clip:
                    clip.writeframes(pcm)
            except FileExistsError:  # another run, or another phrase with the same file name
                continue
            except OSError as error:
                _log.warning("%s was not saved: %s", path, cause_of(error))
            return
