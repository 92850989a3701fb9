"""The pass over the audio that finds its speakers, before any word is heard."""

import io
import logging
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.decoding import AudioFile
from speechseq.audio.sources import Recording
from speechseq.audio.spooled import SpooledRecording
from speechseq.audio.units import SAMPLE_RATE
from speechseq.errors import AudioError, SpeechseqError
from speechseq.models.speakers.diarizer import Diarizer
from speechseq.pipeline.attribution import Speakers
from speechseq.settings import Settings, SpeakerClip

Result = TypeVar("Result")
Report = TypeVar("Report")

_CLIP_SECONDS = 60  # the rest of a clip is not read
_SPOOLED_SECONDS = 60  # in one step
_log = logging.getLogger(__name__)


class TurnFinder:
    """For any number of recordings. Its generators yield the share that is done after each short step."""

    def __init__(self, diarizer: Diarizer, settings: Settings) -> None:
        self._diarizer, self._settings = diarizer, settings
        self._voices: dict[str, Floats] = {}

    def learn_voices(self) -> Generator[float, None, None]:
        for name, clip in self._settings.speaker_clips.items():
            if name not in self._voices:
                steps = self._diarizer.learn_voice(_read_clip(name, clip))
                if (voice := (yield from report_steps(steps, lambda _: 0.0))) is None:
                    raise SpeechseqError(f"the clip for {name} needs a second of one voice; 5 to 10 are best")
                self._voices[name] = voice

    def find(self, recording: Recording, spool: SpooledRecording) -> Generator[float, None, Speakers]:
        """The recording is left in `spool`, since a pipe cannot be read again."""
        yield from self.learn_voices()
        reported = 0.0
        for seconds in spool.fill(recording):
            if seconds >= reported + _SPOOLED_SECONDS:
                reported = seconds
                yield 0.0
        count = self._settings.speakers
        diarization = yield from self._diarizer.diarize(
            spool, count if isinstance(count, int) else None, self._voices
        )
        found = diarization.names.values()
        if diarization.spans and (unheard := [name for name in self._voices if name not in found]):
            _log.warning("Nobody in %s sounds like %s", recording.name, names := " or ".join(unheard))
            spool.warnings += (f"Nobody in the recording sounds like {names}.",)
        return Speakers(diarization)


def run_to_end(steps: Generator[float, None, Result]) -> Result:
    while True:
        try:
            next(steps)
        except StopIteration as end:
            result: Result = end.value
            return result


def report_steps(
    steps: Generator[float, None, Result], report: Callable[[float], Report]
) -> Generator[Report, None, Result]:
    """As `yield from`, with each share of the work turned into a report."""
    with closing(steps):
        while True:
            try:
                share = next(steps)
            except StopIteration as end:
                result: Result = end.value
                return result
            yield report(share)


def _read_clip(name: str, clip: SpeakerClip) -> Floats:
    blocks, length = [np.zeros(0, np.float32)], 0
    try:
        for block in AudioFile(io.BytesIO(clip) if isinstance(clip, bytes) else Path(clip).expanduser()):
            blocks.append(block)
            if (length := length + len(block)) >= _CLIP_SECONDS * SAMPLE_RATE:
                break
    except AudioError as error:  # not as one, since no recording is to blame and each would fail alike
        raise SpeechseqError(f"the clip for {name} cannot be read: {error}") from error
    return np.concatenate(blocks)
