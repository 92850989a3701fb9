"""Recordings to segments, as they are decoded."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from speechseq.audio.chunking import Chunk, ChunkingOptions, cut_into_chunks
from speechseq.audio.sources import Recording
from speechseq.audio.spooled import SpooledRecording
from speechseq.errors import AudioError
from speechseq.pipeline.speakers import TurnFinder, report_steps
from speechseq.pipeline.stages import Pipeline, PostProcessor
from speechseq.results import Segment, Turn
from speechseq.transcript import Transcript

_DIARIZING_SHARE = 0.25  # of the time that a recording with speakers takes


class Advance(NamedTuple):
    """A recording has been read up to `seconds`."""

    recording: Recording
    seconds: float
    segment: Segment | None


class End(NamedTuple):
    """A recording is done, or could not be read to its end. The transcript has all that was read."""

    error: AudioError | None
    transcript: Transcript


def transcribe_all(
    pipeline: Pipeline, recordings: Iterable[Recording], nbest: int = 1
) -> Iterator[Advance | End]:
    """For each recording in turn, its advances and then its end. Short ones can share a batch."""
    if pipeline.settings.speakers:
        finder = TurnFinder(pipeline.speaker_models.load(pipeline.settings.speaker_model), pipeline.settings)
        for recording in recordings:
            yield from _transcribe_with_speakers(pipeline, finder, recording, nbest)
    else:
        yield from _transcribe(pipeline, recordings, nbest)


def _transcribe_with_speakers(
    pipeline: Pipeline, finder: TurnFinder, recording: Recording, nbest: int
) -> Iterator[Advance | End]:
    """The audio is heard twice, and the `seconds` of the advances span both passes."""
    with SpooledRecording() as spool:

        def advance(share: float) -> Advance:
            return Advance(recording, round(_DIARIZING_SHARE * share * (spool.duration or 0), 3), None)

        turns = yield from report_steps(finder.find(recording, spool), advance)
        for update in _transcribe(pipeline, [spool], nbest, turns):
            if isinstance(update, Advance):
                seconds = advance(1).seconds + (1 - _DIARIZING_SHARE) * update.seconds
                update = update._replace(recording=recording, seconds=round(seconds, 3))
            yield update


def _transcribe(
    pipeline: Pipeline, recordings: Iterable[Recording], nbest: int, turns: tuple[Turn, ...] | None = None
) -> Iterator[Advance | End]:
    current = _Transcription(pipeline, nbest, turns)
    for step, encoded in pipeline.model.encode_all(_jobs(recordings, pipeline.model.chunking)):
        if step.chunk is None:
            yield End(step.error, current.transcript())
            current = _Transcription(pipeline, nbest, turns)
        else:
            yield Advance(step.recording, step.chunk.end, current.add(step.chunk, encoded))


def transcript_of(updates: Iterable[Advance | End]) -> Transcript:
    """Of a single recording. Its error is raised."""
    end = next(update for update in updates if isinstance(update, End))
    if end.error:
        raise end.error
    return end.transcript


class _Transcription:
    def __init__(self, pipeline: Pipeline, nbest: int, turns: tuple[Turn, ...] | None) -> None:
        self._model, self._nbest, self._turns = pipeline.model, nbest, turns or ()
        self._post_processor = PostProcessor(pipeline, turns)
        self._segments, self._letters_by_language = list[Segment](), Counter[str]()

    def add(self, chunk: Chunk, encoded: object) -> Segment | None:
        hypothesis = self._model.decode(chunk, encoded, self._nbest, self._post_processor.language)
        if not hypothesis.is_speech:
            return None
        if not (segment := self._post_processor.segment(chunk, hypothesis)).words:
            return None
        self._segments.append(segment)
        self._letters_by_language[hypothesis.language] += len(segment.text)
        return segment

    def transcript(self) -> Transcript:
        """In the language that was spoken most."""
        spoken = self._letters_by_language
        language = max(spoken, key=spoken.__getitem__, default=self._model.assumed_language)
        return Transcript(tuple(self._segments), language, self._turns)


class _Step(NamedTuple):
    recording: Recording
    chunk: Chunk | None  # None at the recording's end
    error: AudioError | None = None


def _jobs(recordings: Iterable[Recording], chunking: ChunkingOptions) -> Iterator[tuple[_Step, Chunk | None]]:
    for recording in recordings:
        try:
            for chunk in cut_into_chunks(recording, chunking):
                yield _Step(recording, chunk), chunk
        except AudioError as error:
            yield _Step(recording, None, error), None
        else:
            yield _Step(recording, None), None
