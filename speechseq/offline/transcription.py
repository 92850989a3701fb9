"""Recordings to segments, as they are decoded."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from speechseq.arrays import Floats
from speechseq.audio.sources import Recording
from speechseq.errors import AudioError
from speechseq.offline.pieces import Piece, cut_into_pieces
from speechseq.offline.reader import Reader
from speechseq.results import Segment
from speechseq.runtime.batching import read_in_order


class Advance(NamedTuple):
    """A recording has been read up to `seconds`."""

    recording: Recording
    seconds: float
    segment: Segment | None


class End(NamedTuple):
    recording: Recording
    error: AudioError | None


def transcribe_all(reader: Reader, recordings: Iterable[Recording], nbest: int) -> Iterator[Advance | End]:
    """For each recording in turn, its advances and then its end. Short ones can share a batch."""
    for (recording, item), log_probs in read_in_order(
        reader.runner, _pieces(recordings, reader.bands), _features
    ):
        if isinstance(item, Piece):
            assert log_probs is not None
            yield Advance(recording, item.end, reader.segment(item, log_probs, nbest))
        else:
            yield End(recording, item)


_Item = tuple[Recording, Piece | AudioError | None]


def _pieces(recordings: Iterable[Recording], bands: int) -> Iterator[_Item]:
    for recording in recordings:
        try:
            yield from ((recording, piece) for piece in cut_into_pieces(recording, bands))
        except AudioError as error:
            yield recording, error
        else:
            yield recording, None


def _features(item: _Item) -> Floats | None:
    return item[1].features if isinstance(item[1], Piece) else None
