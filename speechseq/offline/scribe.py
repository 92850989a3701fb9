"""Writes down the readings of one recording or stream, in order."""

from dataclasses import replace

from speechseq.offline.pieces import Piece
from speechseq.offline.reader import AnyReader, Reading
from speechseq.offline.timing import segment_of, timed
from speechseq.results import Segment


class Scribe:
    def __init__(self, reader: AnyReader) -> None:
        self.reader = reader
        self.language: str | None = None  # of the last speech

    def segment(self, piece: Piece, reading: Reading) -> Segment:
        """The reading must hold words."""
        self.language = reading.language
        segment = segment_of(timed(reading.words, piece.start, piece.end))
        return replace(segment, alternatives=reading.alternatives)
