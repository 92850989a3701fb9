"""Recordings to segments, as they are decoded."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from speechseq.audio.sources import Recording
from speechseq.errors import AudioError
from speechseq.offline.pieces import Piece, cut_into_pieces
from speechseq.offline.reader import AnyReader
from speechseq.offline.scribe import Scribe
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


def transcribe_all(reader: AnyReader, recordings: Iterable[Recording], nbest: int) -> Iterator[Advance | End]:
    """For each recording in turn, its advances and then its end. Short ones can share a batch."""
    scribe, spoken = Scribe(reader), Counter[str]()
    for item, encoded in reader.encode_all(_jobs(recordings, reader)):
        if not isinstance(item, tuple):
            yield End(item, max(spoken, key=spoken.__getitem__, default=reader.assumed_language))
            scribe, spoken = Scribe(reader), Counter[str]()
            continue
        recording, piece = item
        reading, segment = reader.decode(piece, encoded, nbest, scribe.language), None
        if reading.is_speech:
            segment = scribe.segment(piece, reading)
            spoken[reading.language] += len(segment.text)
        yield Advance(recording, piece.end, segment)


def _jobs(
    recordings: Iterable[Recording], reader: AnyReader
) -> Iterator[tuple[tuple[Recording, Piece] | AudioError | None, Piece | None]]:
    for recording in recordings:
        try:
            for piece in cut_into_pieces(recording, reader.bands, reader.cuts):
                yield (recording, piece), piece
        except AudioError as error:
            yield error, None
        else:
            yield None, None
