"""Recordings to segments, as they are decoded."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from speechseq.audio.chunking import Chunk, ChunkingOptions, cut_into_chunks
from speechseq.audio.sources import Recording
from speechseq.errors import AudioError
from speechseq.pipeline.stages import Pipeline, PostProcessor
from speechseq.results import Segment
from speechseq.transcript import Transcript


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
    current = _Transcription(pipeline, nbest)
    for step, encoded in pipeline.model.encode_all(_jobs(recordings, pipeline.model.chunking)):
        if step.chunk is None:
            yield End(step.error, current.transcript())
            current = _Transcription(pipeline, nbest)
        else:
            yield Advance(step.recording, step.chunk.end, current.add(step.chunk, encoded))


def transcript_of(updates: Iterable[Advance | End]) -> Transcript:
    """Of a single recording. Its error is raised."""
    end = next(update for update in updates if isinstance(update, End))
    if end.error:
        raise end.error
    return end.transcript


class _Transcription:
    def __init__(self, pipeline: Pipeline, nbest: int) -> None:
        self._model, self._post_processor, self._nbest = pipeline.model, PostProcessor(pipeline), nbest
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
        return Transcript(tuple(self._segments), language)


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
