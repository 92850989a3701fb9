"""The loaded recogniser: files, streams and live sources."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import aclosing, closing
from dataclasses import replace
from functools import partial
from typing import Literal, TypedDict, Unpack, cast, overload

from speechseq.audio.decoding import AudioFile
from speechseq.audio.samples import is_bytes
from speechseq.audio.sources import Audio, AudioArray, is_file, recording_of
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
from speechseq.errors import AudioError, SpeechseqError
from speechseq.languages import best_model_for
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
from speechseq.settings import Changes, Hotwords
from speechseq.text.script import script_words
from speechseq.threads import in_thread
from speechseq.transcript import Transcript


class Options(TypedDict, total=False):
    """What one call to transcribe takes."""

    sample_rate: int | None
    nbest: int
    channels: Channels
    speakers: Speakers | None
    track: int | None
    language: str | None
    hotwords: Hotwords | None


class Recognizer:
    """Get one from `speechseq.load`. Any number of threads and streams can share it."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline, self._model = pipeline, pipeline.model

    def using(self, **settings: Unpack[Changes]) -> "Recognizer":
        """Another recogniser on the same loaded model, with these settings changed."""
        return Recognizer(self.pipeline.changed(**settings))

    def transcribe(self, audio: Audio, **options: Unpack[Options]) -> Transcript:
        """Recognise a path, a file open in binary, or int16 or float samples at `sample_rate`.

        With `channels="split"` each channel is read apart, and each segment has its `channel`.
        With `speakers`, which is "auto" or their number, each word and segment has its `speaker`.
        `track` picks one of a file's audio tracks, counted from 1.
        `language` and `hotwords` take the place of the recogniser's own, for this call.
        """
        return transcript_of(self._updates([audio], **options))

    def segments(self, audio: Audio, **options: Unpack[Options]) -> Iterator[Segment]:
        """As `transcribe`, but gives each segment as soon as it is read, or split channels once all are."""
        with closing(self._updates([audio], **options)) as updates:
            for update in updates:
                if isinstance(update, End):
                    transcript_of([update])
                elif update.segment:
                    yield update.segment

    @overload
    def transcribe_many(
        self,
        audios: Iterable[Audio],
        *,
        return_exceptions: Literal[False] = False,
        **options: Unpack[Options],
    ) -> list[Transcript]: ...

    @overload
    def transcribe_many(
        self, audios: Iterable[Audio], *, return_exceptions: bool, **options: Unpack[Options]
    ) -> Sequence[Transcript | AudioError]: ...

    def transcribe_many(
        self, audios: Iterable[Audio], *, return_exceptions: bool = False, **options: Unpack[Options]
    ) -> Sequence[Transcript | AudioError]:
        """A transcript of each, in order. They share the cores, or a GPU's batches.

        With `return_exceptions`, audio that cannot be read has its error in the list, and the rest goes on.
        """
        with closing(self._updates(_several(audios), **options)) as updates:
            return [_result_of(update, return_exceptions) for update in updates if isinstance(update, End)]

    async def transcribe_async(self, audio: Audio, **options: Unpack[Options]) -> Transcript:
        """`transcribe` on another thread. If it is cancelled, it stops after the chunks that it has begun."""
        async with aclosing(in_thread(self._updates([audio], **options))) as updates:
            return transcript_of([update async for update in updates if isinstance(update, End)])

    async def transcribe_many_async(
        self, audios: Iterable[Audio], *, return_exceptions: bool = False, **options: Unpack[Options]
    ) -> Sequence[Transcript | AudioError]:
        """`transcribe_many` on another thread. It is cancelled as `transcribe_async` is."""
        async with aclosing(in_thread(self._updates(_several(audios), **options))) as updates:
            return [_result_of(end, return_exceptions) async for end in updates if isinstance(end, End)]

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
        audios: Iterable[Audio],
        *,
        sample_rate: int | None = None,
        nbest: int = 1,
        channels: Channels = "mix",
        speakers: Speakers | None = None,
        track: int | None = None,
        language: str | None = None,
        hotwords: Hotwords | None = None,
    ) -> Generator[Advance | End, None, None]:
        given = {"speakers": speakers, "language": language, "hotwords": hotwords}
        pipeline = self._for_one_call(cast(Changes, {k: v for k, v in given.items() if v is not None}))
        check_nbest(nbest, pipeline.model.beam)

        def open_each() -> Iterator[AudioFile | AudioArray]:
            for audio in audios:
                yield recording_of(audio, sample_rate, track, pipeline.settings.language)

        yield from transcribe_channels(pipeline, open_each(), nbest, channels)

    def _for_one_call(self, changes: Changes) -> Pipeline:
        """Unless a model was named, a language that it lacks goes to the one that `load` would choose."""
        if not changes:
            return self.pipeline
        settings, models = self.pipeline.settings.changed(changes), self.pipeline.languages
        if settings.language in (None, *self._model.languages) or not models.can_load:
            return self.pipeline.using(settings)
        name = best_model_for(settings.language, settings.task)
        if name == self._model.name:
            return self.pipeline.using(settings)
        model = models.load(name, settings)
        # It has dropped the settings that it lacks, but hotwords that were given now must not be ignored.
        asked = (
            replace(model.settings, hotwords=settings.hotwords) if "hotwords" in changes else model.settings
        )
        return replace(self.pipeline, model=model.using(asked))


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


def _several(audios: Iterable[Audio]) -> Iterable[Audio]:
    """A path, a file and an array can be iterated too."""
    if (
        is_file(audios)
        or is_bytes(audios)
        or hasattr(audios, "__array_interface__")
        or not isinstance(audios, Iterable)
    ):
        raise SpeechseqError("transcribe_many takes a list of recordings; for one, use transcribe")
    return audios


def _result_of(end: End, returns_error: bool) -> Transcript | AudioError:
    return end.error if end.error and returns_error else transcript_of([end])


def check_nbest(nbest: int, beam: int) -> None:
    if not 1 <= nbest <= beam:
        raise SpeechseqError(f"nbest must be from 1 to the beam width ({beam}), not {nbest}")
