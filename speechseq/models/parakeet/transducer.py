"""Reads with Parakeet's transducer, which knows 25 languages and writes its own punctuation."""

from typing import Self

from speechseq.arrays import Floats
from speechseq.audio.chunking import Chunk
from speechseq.decoding.ctc import Search, TokenHypothesis
from speechseq.decoding.marks import with_marks_attached
from speechseq.decoding.transducer import TransducerSearch
from speechseq.decoding.vocabulary import Vocabulary
from speechseq.decoding.words import FrameWord, to_words
from speechseq.defaults import DEFAULT_MODEL
from speechseq.errors import SpeechseqError
from speechseq.models.frame_synchronous import FrameModel
from speechseq.models.gaps import with_gaps_read
from speechseq.models.parakeet.runner import Runner
from speechseq.models.parakeet.transducer_runner import TransducerRunner
from speechseq.models.phonemes.model import count_clear_sounds
from speechseq.models.protocol import Hypothesis
from speechseq.settings import Settings

_LANGUAGES = "bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk"


class TransducerModel(FrameModel):
    default_beam = 1
    honours = frozenset[str]()
    punctuates = True

    def __init__(
        self, name: str, runner: Runner, decoder: TransducerRunner, vocabulary: Vocabulary, settings: Settings
    ) -> None:
        super().__init__(name, runner, vocabulary, tuple(_LANGUAGES.split()), settings)
        if self.beam > 1:
            raise SpeechseqError(f"{name} has no beam search; use --model {DEFAULT_MODEL}")
        self._decoder = decoder

    def using(self, settings: Settings) -> Self:
        return type(self)(self.name, self.runner, self._decoder, self.vocabulary, settings)

    def new_search(self, first_frame: int) -> Search:
        return TransducerSearch(self._decoder, self.vocabulary.blank, first_frame)

    def words_of(self, hypothesis: TokenHypothesis) -> list[FrameWord]:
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
        words = with_gaps_read(chunk, hypothesis.words, self._speech_in)
        return hypothesis._replace(words=words, is_speech=_is_speech(chunk, words))

    def objective(self, encoded: Floats, text: str) -> float:
        raise SpeechseqError(f"{self.name} cannot score a given text; use --model {DEFAULT_MODEL}")

    def _speech_in(self, part: Chunk) -> list[FrameWord]:
        words = self.best_words(self.search(part, self.encode(part)))
        return words if _is_speech(part, words) else []


def _is_speech(chunk: Chunk, words: list[FrameWord]) -> bool:
    """It is as unsure of a real word alone as of the "Oh." that it reads into a bark."""
    return len(words) > 3 or bool(words and count_clear_sounds(chunk.samples))
