"""The loaded recogniser: files, streams and live sources."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Unpack

from speechseq.audio.decoding import AudioFile
from speechseq.audio.sources import Audio, AudioArray, recording_of
from speechseq.audio.units import FRAME_SECONDS, SAMPLE_RATE
from speechseq.decoding.grammar.matching import CommandsPath, Grammar, load_grammar
from speechseq.defaults import (
    DEFAULT_STEP,
    DEFAULT_THRESHOLD,
    Backend,
    Channels,
    Device,
    Eagerness,
    PauseChoice,
    Speakers,
)
from speechseq.errors import SpeechseqError
from speechseq.live.captions import Captioner
from speechseq.live.listening import Listening, Source
from speechseq.live.stream import Stream
from speechseq.live.turn_options import TurnOptions
from speechseq.pipeline.aligning import align_recording
from speechseq.pipeline.channels import transcribe_channels
from speechseq.pipeline.loading import ModelName, load_pipeline
from speechseq.pipeline.scoring import score_text
from speechseq.pipeline.stages import Pipeline
from speechseq.pipeline.transcription import Advance, End, transcript_of
from speechseq.progress import Progress
from speechseq.results import Segment
from speechseq.settings import Changes
from speechseq.text.script import script_words
from speechseq.transcript import Transcript


class Recognizer:
    """Get one from `speechseq.load`. Any number of threads and streams can share it."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline, self._model = pipeline, pipeline.model

    def using(self, **settings: Unpack[Changes]) -> "Recognizer":
        """Another recogniser on the same loaded model, with these settings changed."""
        return Recognizer(self.pipeline.changed(**settings))

    def transcribe(
        self,
        audio: Audio,
        *,
        sample_rate: int | None = None,
        nbest: int = 1,
        channels: Channels = "mix",
        speakers: Speakers | None = None,
        track: int | None = None,
    ) -> Transcript:
        """Recognise a path, a file open in binary, or int16 or float samples at `sample_rate`.

        With `channels="split"` each channel is read apart, and each segment has its `channel`.
        With `speakers`, which is "auto" or their number, each word and segment has its `speaker`.
        `track` picks one of a file's audio tracks, counted from 1.
        """
        return transcript_of(self._updates(audio, sample_rate, nbest, channels, speakers, track))

    def segments(
        self,
        audio: Audio,
        *,
        sample_rate: int | None = None,
        nbest: int = 1,
        channels: Channels = "mix",
        speakers: Speakers | None = None,
        track: int | None = None,
    ) -> Iterator[Segment]:
        """As `transcribe`, but gives each segment as soon as it is read, or split channels once all are."""
        for update in self._updates(audio, sample_rate, nbest, channels, speakers, track):
            if isinstance(update, End):
                transcript_of([update])
            elif update.segment:
                yield update.segment

    def align(
        self, audio: Audio, text: str, *, sample_rate: int | None = None, track: int | None = None
    ) -> Transcript:
        """Times for the words of `text`, spelt as they are there. Mismatches are logged as warnings."""
        recording = self._recording(audio, sample_rate, track)
        return align_recording(self._model.ctc("align"), recording, script_words(text))

    def score(
        self, audio: Audio, text: str, *, sample_rate: int | None = None, track: int | None = None
    ) -> float:
        """How well `text` fits up to 30 s of audio, as the search would score it. Higher is better."""
        return score_text(self._model, self._recording(audio, sample_rate, track), text)

    def stream(
        self,
        sample_rate: int = SAMPLE_RATE,
        *,
        step: float | None = None,
        pause: PauseChoice | None = None,
        partials: bool = True,
        activity: bool = False,
        threshold: float = DEFAULT_THRESHOLD,
        eagerness: Eagerness = "medium",
        commands: CommandsPath | Grammar | None = None,
    ) -> Stream:
        """Captions for audio that you feed yourself.

        pause: the seconds of silence that end an utterance, or "auto" to follow the words.
        partials: False gives only finals, at a fraction of the cost.
        activity: add `speech_start` and `speech_end` events.
        threshold: from 0 to 1. Higher needs surer speech, and above 0.5 louder speech too.
        eagerness: "low", "medium" or "high": how soon the pause "auto" ends an utterance.
        step: run the model this often. By default that is every 0.48 s, and pauses are found in between.
        commands: a YAML file of sentence templates. Finals then have `intent` and `slots`.
        """
        pipeline = self.pipeline if commands is None else self.pipeline.with_commands(load_grammar(commands))
        options = TurnOptions(pause, threshold, eagerness)
        captioner = Captioner(pipeline, options, partials=partials, activity=activity, is_paced=step is None)
        if step is None:  # a program that takes turns gets each end in the frame in which it falls
            step = DEFAULT_STEP if pause is None and partials and not activity else FRAME_SECONDS
        return Stream([captioner], self._model.chunking.mel_bands, sample_rate, step)

    def listen(
        self,
        source: Source,
        *,
        sample_rate: int | None = None,
        pause: PauseChoice | None = None,
        partials: bool = True,
        activity: bool = False,
        threshold: float = DEFAULT_THRESHOLD,
        eagerness: Eagerness = "medium",
        track: int | None = None,
        commands: CommandsPath | Grammar | None = None,
    ) -> Listening:
        """Captions for a microphone, a recording, or any iterable of blocks at `sample_rate`."""
        grammar = None if commands is None else load_grammar(commands)
        new_stream = partial(
            self.stream,
            pause=pause,
            partials=partials,
            activity=activity,
            threshold=threshold,
            eagerness=eagerness,
            commands=grammar,
        )
        return Listening(new_stream, source, sample_rate, track, self.pipeline.settings.language)

    def _recording(self, audio: Audio, sample_rate: int | None, track: int | None) -> AudioFile | AudioArray:
        return recording_of(audio, sample_rate, track, self.pipeline.settings.language)

    def _updates(
        self,
        audio: Audio,
        sample_rate: int | None,
        nbest: int,
        channels: Channels,
        speakers: Speakers | None,
        track: int | None,
    ) -> Iterator[Advance | End]:
        check_nbest(nbest, self._model.beam)
        pipeline = self.pipeline if speakers is None else self.pipeline.changed(speakers=speakers)
        return transcribe_channels(pipeline, [self._recording(audio, sample_rate, track)], nbest, channels)


def load(
    model: ModelName | None = None,
    *,
    ensemble: ModelName | Iterable[ModelName] = (),
    device: Device = "auto",
    backend: Backend = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
    **settings: Unpack[Changes],
) -> Recognizer:
    """Load a model by hub name or from a folder. The first time, it is downloaded and converted.

    Without a model, the best one for the `language` and `task` is chosen, and speech that turns out not to be
    English goes to the model for its language.
    `progress(task, done, total)` is called during that work. `ensemble` names more attention models to
    average with. The settings are those of `Recognizer.using`.
    """
    pipeline = load_pipeline(
        model,
        ensemble=ensemble,
        device=device,
        backend=backend,
        threads=threads,
        progress=progress,
        **settings,
    )
    return Recognizer(pipeline)


def check_nbest(nbest: int, beam: int) -> None:
    if not 1 <= nbest <= beam:
        raise SpeechseqError(f"nbest must be from 1 to the beam width ({beam}), not {nbest}")
