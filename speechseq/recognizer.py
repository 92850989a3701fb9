"""The loaded recogniser: files, streams and live sources."""

import os
from collections.abc import Iterable, Iterator
from typing import Unpack

from speechseq.audio.sources import Audio, recording_of
from speechseq.audio.units import SAMPLE_RATE
from speechseq.defaults import DEFAULT_MODEL, DEFAULT_STEP, Backend, Channels, Device
from speechseq.errors import SpeechseqError
from speechseq.live.captions import Captioner
from speechseq.live.listening import Listening, Source
from speechseq.live.stream import Stream
from speechseq.models.ctc import CtcModel
from speechseq.models.loading import load_reader
from speechseq.models.protocol import AnyModel
from speechseq.pipeline.aligning import align_recording
from speechseq.pipeline.channels import transcribe_channels
from speechseq.pipeline.scoring import score_text
from speechseq.pipeline.transcription import End
from speechseq.progress import Progress, no_progress
from speechseq.results import Segment
from speechseq.settings import Changes, Settings
from speechseq.text.script import script_words
from speechseq.transcript import Transcript

ModelName = str | os.PathLike[str]


class Recognizer:
    """Get one from `speechseq.load`. Any number of threads and streams can share it."""

    def __init__(self, reader: AnyModel) -> None:
        self._reader = reader

    def using(self, **settings: Unpack[Changes]) -> "Recognizer":
        """Another recogniser on the same loaded model, with these settings changed."""
        return Recognizer(self._reader.using(self._reader.settings.changed(settings)))

    def transcribe(
        self, audio: Audio, *, sample_rate: int | None = None, nbest: int = 1, channels: Channels = "mix"
    ) -> Transcript:
        """Recognise a path, a file open in binary, or int16 or float samples at `sample_rate`.

        With `channels="split"` each channel is read apart, and each segment has its `channel`.
        """
        *segments, end = self._segments_and_end(audio, sample_rate, nbest, channels)
        assert isinstance(end, End)
        return Transcript(tuple(item for item in segments if isinstance(item, Segment)), end.language)

    def segments(
        self, audio: Audio, *, sample_rate: int | None = None, nbest: int = 1, channels: Channels = "mix"
    ) -> Iterator[Segment]:
        """As `transcribe`, but gives each segment as soon as it is read, or split channels once all are."""
        items = self._segments_and_end(audio, sample_rate, nbest, channels)
        return (item for item in items if isinstance(item, Segment))

    def align(self, audio: Audio, text: str, *, sample_rate: int | None = None) -> Transcript:
        """Times for the words of `text`, spelt as they are there. Mismatches are logged as warnings."""
        reader = self._ctc_reader("align")
        return align_recording(reader, recording_of(audio, sample_rate), script_words(text))

    def score(self, audio: Audio, text: str, *, sample_rate: int | None = None) -> float:
        """How well `text` fits up to 30 s of audio, as the search would score it. Higher is better."""
        return score_text(self._reader, recording_of(audio, sample_rate), text)

    def stream(self, sample_rate: int = SAMPLE_RATE, *, step: float = DEFAULT_STEP) -> Stream:
        """Captions for audio that you feed yourself."""
        return Stream([Captioner(self._reader)], self._reader.bands, sample_rate, step)

    def listen(self, source: Source, *, sample_rate: int | None = None) -> Listening:
        """Captions for a microphone, a recording, or any iterable of blocks at `sample_rate`."""
        return Listening(self.stream, source, sample_rate)

    def _segments_and_end(
        self, audio: Audio, sample_rate: int | None, nbest: int, channels: Channels = "mix"
    ) -> Iterator[Segment | End]:
        check_nbest(nbest, self._reader.beam)
        for update in transcribe_channels(self._reader, [recording_of(audio, sample_rate)], nbest, channels):
            if isinstance(update, End):
                if update.error:
                    raise update.error
                yield update
            elif update.segment:
                yield update.segment

    def _ctc_reader(self, doing: str = "do this") -> CtcModel:
        if not isinstance(self._reader, CtcModel):
            raise SpeechseqError(f"{self._reader.name} cannot {doing}; use --model {DEFAULT_MODEL}")
        return self._reader


def load(
    model: ModelName = DEFAULT_MODEL,
    *,
    ensemble: ModelName | Iterable[ModelName] = (),
    device: Device = "auto",
    backend: Backend = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
    **settings: Unpack[Changes],
) -> Recognizer:
    """Load a model by hub name or from a folder. The first time, it is downloaded and converted.

    `progress(task, done, total)` is called during that work. `ensemble` names more attention models to
    average with. The settings are those of `Recognizer.using`.
    """
    others = [ensemble] if isinstance(ensemble, str | os.PathLike) else ensemble
    # Not as a Path, which would respell a hub name on Windows.
    names = [os.path.expanduser(name) for name in (model, *others)]  # noqa: PTH111
    chosen = Settings().changed(settings)
    return Recognizer(load_reader(names, device, backend, threads, chosen, progress or no_progress))


def check_nbest(nbest: int, beam: int) -> None:
    if not 1 <= nbest <= beam:
        raise SpeechseqError(f"nbest must be from 1 to the beam width ({beam}), not {nbest}")
