"""The loaded recogniser: files, streams and live sources."""

import os
from collections.abc import Iterator

from speechseq.audio.sources import Audio, recording_of
from speechseq.audio.units import SAMPLE_RATE
from speechseq.defaults import DEFAULT_BEAM, DEFAULT_MODEL, DEFAULT_STEP, WIDEST_BEAM, Backend, Device
from speechseq.errors import SpeechseqError
from speechseq.live.captions import Captioner
from speechseq.live.listening import Listening, Source
from speechseq.live.stream import Stream
from speechseq.offline.reader import Reader
from speechseq.offline.transcription import End, transcribe_all
from speechseq.results import Segment, Transcript
from speechseq.runtime.loading import load_model
from speechseq.runtime.progress import Progress, no_progress
from speechseq.search.vocabulary import Vocabulary


class Recognizer:
    """Get one from `speechseq.load`. Any number of threads and streams can share it."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def transcribe(self, audio: Audio, *, sample_rate: int | None = None, nbest: int = 1) -> Transcript:
        """Recognise a path, a file open in binary, or int16 or float samples at `sample_rate`."""
        return Transcript(tuple(self.segments(audio, sample_rate=sample_rate, nbest=nbest)))

    def segments(self, audio: Audio, *, sample_rate: int | None = None, nbest: int = 1) -> Iterator[Segment]:
        """As `transcribe`, but gives each segment as soon as it is read."""
        check_nbest(nbest, self._reader.beam)
        for update in transcribe_all(self._reader, [recording_of(audio, sample_rate)], nbest):
            if isinstance(update, End):
                if update.error:
                    raise update.error
            elif update.segment:
                yield update.segment

    def stream(self, sample_rate: int = SAMPLE_RATE, *, step: float = DEFAULT_STEP) -> Stream:
        """Captions for audio that you feed yourself."""
        return Stream([Captioner(self._reader)], self._reader.bands, sample_rate, step)

    def listen(self, source: Source, *, sample_rate: int | None = None) -> Listening:
        """Captions for a microphone, a recording, or any iterable of blocks at `sample_rate`."""
        return Listening(self.stream, source, sample_rate)


def load(
    model: str | os.PathLike[str] = DEFAULT_MODEL,
    *,
    device: Device = "auto",
    backend: Backend = "auto",
    threads: int | None = None,
    beam: int = DEFAULT_BEAM,
    progress: Progress | None = None,
) -> Recognizer:
    """Load a model by hub name or from a folder. The first time, it is downloaded and converted.

    `progress(task, done, total)` is called during that work. A `beam` of 1 is greedy decoding.
    """
    if not 1 <= beam <= WIDEST_BEAM:
        raise SpeechseqError(f"beam must be from 1 to {WIDEST_BEAM}, not {beam}")
    name = os.path.expanduser(model)  # noqa: PTH111  (a Path would respell a hub name on Windows)
    runner, tokenizer_file, blank = load_model(name, device, backend, threads, progress or no_progress)
    return Recognizer(Reader(runner, Vocabulary.from_file(tokenizer_file, runner.sizes.tokens, blank), beam))


def check_nbest(nbest: int, beam: int) -> None:
    if not 1 <= nbest <= beam:
        raise SpeechseqError(f"nbest must be from 1 to the beam width ({beam}), not {nbest}")
