"""One pass of the network over a set of clips, to be decoded in many ways."""

import statistics
import time
from collections.abc import Sequence

from benchmarks.corpus import Clip
from speechseq.arrays import Floats
from speechseq.audio.decoding import AudioFile
from speechseq.offline.ctc_reader import CtcReader
from speechseq.offline.pieces import Piece, cut_into_pieces

Encoded = list[list[tuple[Piece, Floats]]]  # the pieces of each clip


def encode_all(reader: CtcReader, clips: Sequence[Clip]) -> tuple[Encoded, float]:
    """With the seconds it took, audio decoding and features included."""
    started = time.perf_counter()
    cut = (cut_into_pieces(AudioFile(clip.path), reader.bands) for clip in clips)
    encoded = [[(piece, reader.encode(piece)) for piece in pieces] for pieces in cut]
    return encoded, time.perf_counter() - started


def decode_all(reader: CtcReader, encoded: Encoded, rounds: int = 3) -> tuple[list[str], float]:
    """The text of each clip, and the median seconds. Each round prepares the hotwords anew."""
    times = []
    for _ in range(rounds):
        started = time.perf_counter()
        fresh = reader.using(reader.settings.changed({"hotwords": ()})).using(reader.settings)
        readings = [[fresh.decode(*piece) for piece in pieces] for pieces in encoded]
        times.append(time.perf_counter() - started)
    texts = [" ".join(w.text for r in clip if r.is_speech for w in r.words) for clip in readings]
    return texts, statistics.median(times)
