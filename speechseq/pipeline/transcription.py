"""Recordings to segments, as they are decoded."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from speechseq.audio.chunking import Chunk
from speechseq.audio.inspection import Inspection
from speechseq.audio.sources import Recording
from speechseq.audio.spooled import SpooledRecording
from speechseq.audio.units import seconds
from speechseq.errors import AudioError, UnreadLanguageError
from speechseq.models.protocol import Hypothesis
from speechseq.pipeline.attribution import Speakers
from speechseq.pipeline.reading import read_all
from speechseq.pipeline.routing import RoutedChunk, Router
from speechseq.pipeline.speakers import TurnFinder, report_steps
from speechseq.pipeline.stages import Pipeline, PostProcessor
from speechseq.pipeline.timing import segment_of
from speechseq.results import Alternative, Segment, Word
from speechseq.text.sentences import Segmenter
from speechseq.transcript import Transcript

_DIARIZING_SHARE = 0.25  # of the time that a recording with speakers takes


class Advance(NamedTuple):
    """A recording has been read up to `seconds`. There is one for each new segment."""

    recording: Recording
    seconds: float
    segment: Segment | None


class End(NamedTuple):
    """A recording is done, or could not be read to its end. The transcript has all that was read."""

    error: AudioError | None
    transcript: Transcript
    chunk_ends: tuple[float, ...] = ()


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

        speakers = yield from report_steps(finder.find(recording, spool), advance)
        for update in _transcribe(pipeline, [spool], nbest, speakers):
            if isinstance(update, Advance):
                seconds = advance(1).seconds + (1 - _DIARIZING_SHARE) * update.seconds
                update = update._replace(recording=recording, seconds=round(seconds, 3))
            yield update


def _transcribe(
    pipeline: Pipeline, recordings: Iterable[Recording], nbest: int, speakers: Speakers | None = None
) -> Iterator[Advance | End]:
    current: Transcription | None = None
    abandoned: list[Recording] = []
    jobs = ((step, step.chunk) for step in read_all(recordings, pipeline.model, nbest, abandoned))
    for step, encoded in pipeline.model.encode_for_search(jobs):
        recording, error = step.recording, step.error
        if recording in abandoned:  # a chunk that was encoded ahead
            continue
        current = current or Transcription(pipeline, recording, nbest, speakers)
        try:
            if step.chunk is not None:
                done: Sequence[Segment | None] = current.add(step.chunk, current.decode(step.chunk, encoded))
                yield from (Advance(recording, current.seconds, segment) for segment in done or [None])
                continue
            yield from (Advance(recording, current.seconds, segment) for segment in current.finish())
        except UnreadLanguageError as unread:
            abandoned[:], error = [recording], unread
        yield current.end(error)
        current = None


def transcript_of(updates: Iterable[Advance | End]) -> Transcript:
    """Of a single recording. Its error is raised."""
    [end] = (update for update in updates if isinstance(update, End))
    if end.error:
        raise end.error
    return end.transcript


class Transcription:
    """Of one recording. A segment is a sentence or a turn's part of one, or with an n-best list a chunk."""

    def __init__(
        self, pipeline: Pipeline, recording: Recording, nbest: int = 1, speakers: Speakers | None = None
    ) -> None:
        self._model, self._recording, self._nbest, self._speakers = pipeline.model, recording, nbest, speakers
        self._router = Router(pipeline, recording.name, nbest)
        self._segments, self._letters_by_language = list[Segment](), Counter[str]()
        self._chunk_ends: list[float] = []
        self._last_cut: int | None = None
        self._start_writing(pipeline)

    @property
    def seconds(self) -> float:
        """That have been decoded."""
        return self._chunk_ends[-1] if self._chunk_ends else 0.0

    def decode(self, chunk: Chunk, encoded: object) -> Hypothesis:
        return self._model.decode(chunk, encoded, self._nbest, self._post_processor.language)

    def add(self, chunk: Chunk, hypothesis: Hypothesis) -> list[Segment]:
        """The segments that are now complete."""
        self._chunk_ends.append(chunk.end if chunk.cut is None else seconds(chunk.cut))
        return self._write_all(self._router.feed(chunk, hypothesis))

    def finish(self) -> list[Segment]:
        return self._write_all(self._router.finish()) + self._flush()

    def end(self, error: AudioError | None = None) -> End:
        """After `finish`. The transcript is in the language that was spoken most."""
        spoken = self._letters_by_language
        language = max(spoken, key=spoken.__getitem__, default=self._model.assumed_language)
        inspection = Inspection(self._recording.name)
        if finding := self._router.check.finding:
            inspection.warn(finding)
        warnings = self._recording.warnings + inspection.warnings
        turns = self._speakers.list_turns() if self._speakers else ()
        transcript = Transcript(tuple(self._segments), language, turns, warnings)
        return End(error, transcript, tuple(self._chunk_ends))

    def _start_writing(self, pipeline: Pipeline) -> None:
        """Each model has its own stages."""
        self._writer_name, self._has_marks = pipeline.model.name, pipeline.has_marks
        self._post_processor = PostProcessor(pipeline, self._speakers)
        self._segmenter = Segmenter[Word](self._has_marks)

    def _write_all(self, readings: list[RoutedChunk]) -> list[Segment]:
        return [segment for reading in readings for segment in self._write(reading)]

    def _write(self, reading: RoutedChunk) -> list[Segment]:
        (pipeline, chunk, hypothesis), done, words = reading, list[Segment](), list[Word]()
        if pipeline.model.name != self._writer_name:
            done = self._flush()
            self._start_writing(pipeline)
            if cut := self._last_cut:  # the other model has written what lies before it
                hypothesis = hypothesis._replace(
                    words=[word for word in hypothesis.words if word.start >= cut]
                )
        self._last_cut = chunk.cut
        if hypothesis.is_speech:
            self._letters_by_language[hypothesis.language] += sum(len(word.text) for word in hypothesis.words)
            words = self._post_processor.feed(chunk, hypothesis)
        if self._nbest > 1:
            words += self._post_processor.flush(goes_on=chunk.cut is not None)
            return done + self._keep([words], hypothesis.alternatives)
        done += self._keep(self._segmenter.feed(words))
        # Without marks, a silence is the best sign there is that a sentence has ended.
        return done if self._has_marks or chunk.cut is not None else done + self._flush()

    def _flush(self) -> list[Segment]:
        return self._keep([*self._segmenter.feed(self._post_processor.flush()), self._segmenter.take()])

    def _keep(self, groups: list[list[Word]], alternatives: tuple[Alternative, ...] = ()) -> list[Segment]:
        segments = [replace(segment_of(tuple(words)), alternatives=alternatives) for words in groups if words]
        self._segments += segments
        return segments
