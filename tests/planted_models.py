"""A CTC model without a network."""

import numpy as np

from speechseq.audio.chunking import Chunk
from speechseq.decoding.vocabulary import Vocabulary
from speechseq.models.ctc import CtcModel
from speechseq.runtime.pool import SessionPool
from speechseq.runtime.scheduling import Encoder


class PlantedEncoder(Encoder):
    """It hears the nth of `chunks` as the nth of `outputs`. `calls` lists those that it was given."""

    rows_per_frame = 8

    def __init__(self, chunks=(), outputs=()):
        super().__init__(SessionPool(lambda _: object()))
        self._chunks, self._outputs, self.calls = [chunk.power.tobytes() for chunk in chunks], outputs, []

    def encode_on(self, session, batch):
        self.calls += (indices := [self._chunks.index(features.tobytes()) for features in batch])
        return [self._outputs[index] for index in indices]


class PlantedCtc(CtcModel):
    def __init__(self, tokens, settings, encoder=None):
        super().__init__("planted", [], settings, encoder or PlantedEncoder(), Vocabulary(tokens, blank=0))

    def features(self, chunk):
        return chunk.power


def chunk_at(frame, frames=100):
    """Silent, and long enough to get no padding."""
    samples = np.zeros(1280 * frames, np.float32)
    return Chunk(0.08 * frame, 0.08 * (frame + frames), samples, np.zeros((8 * frames, 80), np.float32))
