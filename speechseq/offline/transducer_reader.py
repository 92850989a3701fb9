"""Reads with Parakeet's transducer, which knows 25 languages and writes its own punctuation."""

from typing import Self

from speechseq.arrays import Floats
from speechseq.defaults import DEFAULT_MODEL
from speechseq.errors import SpeechseqError
from speechseq.offline.frame_reader import FrameReader
from speechseq.offline.gaps import with_gaps_read
from speechseq.offline.pieces import Piece
from speechseq.offline.reader import Reading
from speechseq.runtime.phonemes import count_clear_sounds
from speechseq.runtime.runner import Runner
from speechseq.runtime.transducer_runner import TransducerRunner
from speechseq.search.ctc import Hypothesis, Search
from speechseq.search.transducer import TransducerSearch
from speechseq.search.vocabulary import Vocabulary
from speechseq.search.words import FrameWord, to_words
from speechseq.settings import Settings
from speechseq.text.plain import with_marks_attached

_LANGUAGES = "bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk"


class TransducerReader(FrameReader):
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

    def words_of(self, hypothesis: Hypothesis) -> list[FrameWord]:
        # A mark may come long after its word, and says nothing of the word's time or probability.
        spikes = list(hypothesis.spikes)
        for index, spike in enumerate(spikes[1:], 1):
            spelling = self.vocabulary.spellings[spike.token]
            if not (self.vocabulary.starts_word[spike.token] or any(map(str.isalnum, spelling))):
                spikes[index] = spikes[index - 1]._replace(token=spike.token, log_prob=0.0)
        return with_marks_attached(to_words(spikes, self.vocabulary))

    def decode(self, piece: Piece, encoded: Floats, nbest: int = 1, language: str | None = None) -> Reading:
        reading = super().decode(piece, encoded)
        words = with_gaps_read(piece, reading.words, self._speech_in)
        return reading._replace(words=words, is_speech=_is_speech(piece, words))

    def objective(self, encoded: Floats, text: str) -> float:
        raise SpeechseqError(f"{self.name} cannot score a given text; use --model {DEFAULT_MODEL}")

    def _speech_in(self, part: Piece) -> list[FrameWord]:
        words = self.best_words(self.search(part, self.encode(part)))
        return words if _is_speech(part, words) else []


def _is_speech(piece: Piece, words: list[FrameWord]) -> bool:
    """It is as unsure of a real word alone as of the "Oh." that it reads into a bark."""
    return len(words) > 3 or bool(words and count_clear_sounds(piece.samples))
