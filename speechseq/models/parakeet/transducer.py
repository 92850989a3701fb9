"""Parakeet with a token-and-duration transducer (TDT). It knows 25 languages and punctuates."""

from collections.abc import Sequence
from functools import partial
from statistics import fmean

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.chunking import Chunk, ChunkingOptions
from speechseq.decoding.biasing.alphabets import cost_tokens
from speechseq.decoding.ctc import Search, TokenHypothesis
from speechseq.decoding.marks import with_marks_attached
from speechseq.decoding.transducer import TransducerSearch
from speechseq.decoding.vocabulary import Vocabulary
from speechseq.decoding.words import FrameWord, to_words
from speechseq.defaults import DEFAULT_MODEL, TRANSDUCER_LANGUAGES
from speechseq.errors import SpeechseqError
from speechseq.models.engines import Engine
from speechseq.models.gaps import with_gaps_decoded
from speechseq.models.inspection import Guide
from speechseq.models.parakeet.card_encoder import open_encoder
from speechseq.models.parakeet.encoder import FastConformerEncoder
from speechseq.models.parakeet.features import plain_features, transducer_features
from speechseq.models.parakeet.streaming import CacheAwareDecoder
from speechseq.models.parakeet.transducer_runner import TransducerRunner
from speechseq.models.phonemes.vad import count_speech_frames
from speechseq.models.protocol import FrameModel, Hypothesis, StreamingDecoder
from speechseq.models.speech import SYLLABLE_FRAMES, Evidence, is_speech
from speechseq.settings import Settings
from speechseq.store.checkpoint import TOKENIZER

# It is as unsure of a real word alone as of the "Oh." that it reads into a bark.
_SPEECH = (Evidence(words=4), Evidence(words=1, speech_frames=SYLLABLE_FRAMES))
# Into a scrap of speech it reads a "Yeah." or a stock phrase, of which it is unsure.
_LEAST_GAP_PROBABILITY = 0.5


class ParakeetTransducer(FrameModel):
    default_beam = 1
    honours = frozenset({"hotwords"})
    punctuates = True
    # It often reads nothing at all then, in float32 too.
    reads_from_mid_word = False
    languages = tuple(TRANSDUCER_LANGUAGES)
    streams = True
    encoder: FastConformerEncoder

    def __init__(self, name: str, engines: Sequence[Engine], settings: Settings) -> None:
        [engine] = engines
        self.chunking = ChunkingOptions(mel_bands=engine.config.mel_bands)
        self._decoder = TransducerRunner(engine)
        vocabulary = Vocabulary.from_file(engine.folder / TOKENIZER, engine.config.tokens, engine.blank)
        encoder = open_encoder(engine)
        super().__init__(name, engines, settings, encoder, vocabulary)

    def _configure(self, settings: Settings) -> None:
        super()._configure(settings)
        if self.beam > 1:
            raise SpeechseqError(f"{self.name} has no beam search; use --model {DEFAULT_MODEL}")
        # The network cannot be told a language, so the search keeps to that language's letters.
        self._token_costs = cost_tokens(self.vocabulary, settings.language) if settings.language else None

    def features(self, chunk: Chunk) -> Floats:
        return transducer_features(chunk.power)

    def streaming_decoder(self, start: int) -> StreamingDecoder:
        return CacheAwareDecoder(self, self.encoder, plain_features, start)

    def new_search(self, first_frame: int) -> Search:
        hotwords = self.hotwords if self.settings.hotwords else None
        return TransducerSearch(self._decoder, self.vocabulary, first_frame, hotwords, self._token_costs)

    def _join_tokens(self, hypothesis: TokenHypothesis) -> list[FrameWord]:
        # A mark may come long after its word, and says nothing of the word's time or probability.
        spikes = list(hypothesis.spikes)
        for index, spike in enumerate(spikes[1:], 1):
            spelling = self.vocabulary.spellings[spike.token]
            if not (self.vocabulary.starts_word[spike.token] or any(map(str.isalnum, spelling))):
                spikes[index] = spikes[index - 1]._replace(token=spike.token, log_prob=0.0)
        return with_marks_attached(to_words(spikes, self.vocabulary))

    def decode(
        self, chunk: Chunk, encoded: Floats, nbest: int = 1, language: str | None = None
    ) -> Hypothesis:
        hypothesis = super().decode(chunk, encoded)
        words = with_gaps_decoded(chunk, hypothesis.words, self._speech_in)
        return hypothesis._replace(words=words, is_speech=self._is_speech(chunk, words))

    def predictions(self, chunk: Chunk, guide: Guide) -> Floats:
        encoded, frame, prediction = self.encode(chunk), 0, self._decoder.first
        while frame < len(encoded) and not guide.is_done:
            token, duration = guide.choose(*self._decoder.join(encoded[frame], prediction))
            if token != self.vocabulary.blank:
                prediction = self._decoder.predict(prediction, token)
            frame += max(duration, token == self.vocabulary.blank)
        return np.stack(guide.rows)

    def _speech_in(self, part: Chunk) -> list[FrameWord]:
        words = self.words_of(self.search(self.first_frame_of(part), self.encode(part)).hypotheses()[0])
        is_sure = bool(words) and fmean(word.probability for word in words) >= _LEAST_GAP_PROBABILITY
        return words if is_sure and self._is_speech(part, words) else []

    def _is_speech(self, chunk: Chunk, words: list[FrameWord]) -> bool:
        return is_speech(words, _SPEECH, count_frames=partial(count_speech_frames, chunk.samples))
