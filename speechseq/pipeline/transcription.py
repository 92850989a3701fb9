"""Recordings to segments, as they are decoded."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from speechseq.audio.chunking import Chunk, cut_into_chunks
from speechseq.audio.sources import Recording
from speechseq.errors import AudioError
from speechseq.models.protocol import AnyModel
from speechseq.pipeline.stages import Scribe
from speechseq.results import Segment


class Advance(NamedTuple):
    """A recording has been read up to `seconds`."""

    recording: Recording
    seconds: float
    segment: Segment | None


class End(NamedTuple):
    """A recording is done, or could not be read to its end. `language` is the one most spoken in it."""

    error: AudioError | None
    language: str


def transcribe_all(model: AnyModel, recordings: Iterable[Recording], nbest: int) -> Iterator[Advance | End]:
    """For each recording in turn, its advances and then its end. Short ones can share a batch."""
    scribe, spoken = Scribe(model), Counter[str]()
    for item, encoded in model.encode_all(_jobs(recordings, model)):
        if not isinstance(item, tuple):
            yield End(item, max(spoken, key=spoken.__getitem__, default=model.assumed_language))
            scribe, spoken = Scribe(model), Counter[str]()
            continue
        recording, chunk = item
        hypothesis, segment = model.decode(chunk, encoded, nbest, scribe.language), None
        if hypothesis.is_speech:
            segment = scribe.segment(chunk, hypothesis)
            spoken[hypothesis.language] += len(segment.text)
        yield Advance(recording, chunk.end, segment)


def _jobs(
    recordings: Iterable[Recording], model: AnyModel
) -> Iterator[tuple[tuple[Recording, Chunk] | AudioError | None, Chunk | None]]:
    for recording in recordings:
        try:
            for chunk in cut_into_chunks(recording, model.bands, model.cuts):
                yield (recording, chunk), chunk
        except AudioError as error:
            yield error, None
        else:
            yield None, None
