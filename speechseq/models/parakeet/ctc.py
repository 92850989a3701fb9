"""Parakeet with a CTC head: the default model."""

from collections.abc import Sequence

from speechseq.arrays import Floats
from speechseq.audio.chunking import Chunk, ChunkingOptions
from speechseq.audio.timeline import Timeline
from speechseq.decoding.vocabulary import Vocabulary
from speechseq.models.ctc import CtcModel
from speechseq.models.engines import Engine
from speechseq.models.parakeet.card_encoder import open_encoder
from speechseq.models.parakeet.encoder import FastConformerEncoder
from speechseq.models.parakeet.features import (
    count_padding,
    ctc_features,
    excerpt_features,
    step_features,
)
from speechseq.models.parakeet.streaming import CtcCacheAwareDecoder
from speechseq.models.protocol import Excerpt, StreamingDecoder
from speechseq.settings import Settings
from speechseq.store.checkpoint import TOKENIZER


class ParakeetCtc(CtcModel):
    honours = CtcModel.honours | {"non_word_cost"}
    streams = verifies_phrases = True
    encoder: FastConformerEncoder

    def __init__(self, name: str, engines: Sequence[Engine], settings: Settings) -> None:
        [engine] = engines
        self.chunking = ChunkingOptions(mel_bands=engine.config.mel_bands)
        vocabulary = Vocabulary.from_file(engine.folder / TOKENIZER, engine.config.tokens, engine.blank)
        encoder = open_encoder(engine)
        super().__init__(name, engines, settings, encoder, vocabulary)

    def features(self, chunk: Chunk) -> Floats:
        return ctc_features(chunk.power)

    def first_frame_of(self, chunk: Chunk) -> int:
        return chunk.frames.start - count_padding(chunk.power)

    def streaming_decoder(self, start: int) -> StreamingDecoder:
        return CtcCacheAwareDecoder(self, self.encoder, step_features, start)

    def encode_excerpt(
        self, timeline: Timeline, start: int, end: int, lead: int, layers: Sequence[int]
    ) -> Excerpt:
        features = excerpt_features(timeline.power(start, end), lead)
        if not layers:
            return Excerpt(start - lead, self.encoder.encode([features])[0])
        [log_probs], [values] = self.encoder.encode_with_values(features[None], layers)
        return Excerpt(start - lead, log_probs, values)
