"""Recordings to segments, as they are decoded."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from speechseq.audio.sources import Recording
from speechseq.errors import AudioError
from speechseq.offline.pieces import Piece, cut_into_pieces
from speechseq.offline.reader import Reader
from speechseq.results import Segment
from speechseq.runtime.scheduling import Job, read_in_order


class Advance(NamedTuple):
    """A recording has been read up to `seconds`."""

    recording: Recording
    seconds: float
    segment: Segment | None


class End(NamedTuple):
    """A recording is done, or could not be read to its end."""

    error: AudioError | None


def transcribe_all(reader: Reader, recordings: Iterable[Recording], nbest: int) -> Iterator[Advance | End]:
    """For each recording in turn, its advances and then its end. Short ones can share a batch."""
    for item, log_probs in read_in_order(reader.runner, _jobs(recordings, reader.bands)):
        if isinstance(item, End):
            yield item
        else:
            assert log_probs is not None
            recording, piece = item
            yield Advance(recording, piece.end, reader.segment(piece, log_probs, nbest))


def _jobs(recordings: Iterable[Recording], bands: int) -> Iterator[Job[tuple[Recording, Piece] | End]]:
    for recording in recordings:
        try:
            for piece in cut_into_pieces(recording, bands):
                yield (recording, piece), piece.features
        except AudioError as error:
            yield End(error), None
        else:
            yield End(None), None
