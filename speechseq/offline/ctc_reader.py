"""Reads with a CTC network."""

from typing import Self

from speechseq.arrays import Floats
from speechseq.defaults import DEFAULT_BEAM
from speechseq.offline.frame_reader import FrameReader
from speechseq.runtime.runner import Runner
from speechseq.search.ctc import Search, new_search
from speechseq.search.likelihood import text_log_prob
from speechseq.search.vocabulary import Vocabulary
from speechseq.settings import Settings


class CtcReader(FrameReader):
    default_beam = DEFAULT_BEAM
    honours = frozenset[str]()
    punctuates = False

    def __init__(self, name: str, runner: Runner, vocabulary: Vocabulary, settings: Settings) -> None:
        super().__init__(name, runner, vocabulary, ("en",), settings)

    def using(self, settings: Settings) -> Self:
        return type(self)(self.name, self.runner, self.vocabulary, settings)

    def new_search(self, first_frame: int) -> Search:
        return new_search(self.vocabulary.blank, self.beam, first_frame)

    def objective(self, encoded: Floats, text: str) -> float:
        return text_log_prob(encoded, text, self.vocabulary)
