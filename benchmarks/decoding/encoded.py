"""One pass of the network over a set of clips, to be decoded in many ways."""

import statistics
import time
from collections.abc import Sequence

from export.testbed.corpus import Clip
from speechseq.arrays import Floats
from speechseq.audio.chunking import Chunk, cut_into_chunks
from speechseq.audio.decoding import AudioFile
from speechseq.models.protocol import FrameModel

Encoded = list[list[tuple[Chunk, Floats]]]  # the chunks of each clip


def encode_all(model: FrameModel, clips: Sequence[Clip]) -> tuple[Encoded, float]:
    """With the seconds it took, audio decoding and features included."""
    started = time.perf_counter()
    cut = (cut_into_chunks(AudioFile(clip.path), model.chunking) for clip in clips)
    encoded = [[(chunk, model.encode(chunk)) for chunk in chunks] for chunks in cut]
    return encoded, time.perf_counter() - started


def decode_all(model: FrameModel, encoded: Encoded, rounds: int = 3) -> tuple[list[str], float]:
    """The text of each clip, and the median seconds. Each round prepares the hotwords anew."""
    times = []
    for _ in range(rounds):
        started = time.perf_counter()
        fresh = model.using(model.settings.changed({"hotwords": ()})).using(model.settings)
        hypotheses = [[fresh.decode(*chunk) for chunk in chunks] for chunks in encoded]
        times.append(time.perf_counter() - started)
    texts = [
        " ".join(w.text for r in clip if r.is_speech for w in model.unformatted(r.words))
        for clip in hypotheses
    ]
    return texts, statistics.median(times)
