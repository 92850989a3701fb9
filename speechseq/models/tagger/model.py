"""Runs the tagger on one window of words."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from speechseq.decoding.abbreviations import ABBREVIATIONS, TITLES
from speechseq.decoding.marks import bare
from speechseq.decoding.spoken_forms import spoken_forms
from speechseq.errors import SpeechseqError
from speechseq.models.tagger.inputs import WordPieces
from speechseq.runtime.onnx_session import OnnxSession

GRAPH_FILE, VOCABULARY_FILE = "tagger.onnx", "vocabulary.txt"
LONGEST_WINDOW_WORDS = 99  # of at most four pieces each, for which the network has positions
_SAID = {written: said for written, said in ABBREVIATIONS.items() if written in TITLES or " " in said}


class Tag(NamedTuple):
    """The probabilities for one word."""

    comma: float
    full_stop: float
    question: float
    capital: float  # as inside a sentence
    upper: float
    spoken_mark: float  # of the last word of a mark's name: that the mark is meant, and not a noun

    @property
    def end(self) -> float:
        return self.full_stop + self.question

    @property
    def end_mark(self) -> str:
        return "?" if self.question > self.full_stop else "."

    @property
    def mark(self) -> str:
        no_mark = 1 - self.end - self.comma
        if self.end > max(self.comma, no_mark):
            return self.end_mark
        return "," if self.comma > no_mark else ""

    def write(self, word: str) -> str:
        """In its case. A word that a rule or a model has already given capitals, digits or dots stays."""
        if not word.islower() or not word.replace("'", "").replace("-", "").isalpha():
            return word
        if self.capital + self.upper <= 0.5:
            return word
        stem, apostrophe, ending = word.partition("'")
        return stem.upper() + apostrophe + ending if self.upper > self.capital else word.capitalize()


class Tagger:
    """Holds no state of any recording."""

    def __init__(self, graph: bytes, vocabulary: Sequence[str], cuda: bool = False) -> None:
        if cuda:
            from speechseq.models.tagger.precision import dequantise  # onnx is slow to import

            graph = dequantise(graph)
        self._session = OnnxSession(graph, 1, cuda=cuda, spin=False)
        self._pieces = WordPieces(vocabulary)

    def tag(self, words: Sequence[str], pauses_s: Sequence[float | None]) -> list[Tag]:
        """The pauses lie between the words. The last word's tag says whether the words may end there."""
        pieces, pauses, ends = self._pieces.encode([_say(word) for word in words], [*pauses_s, None])
        inputs = {"pieces": np.array([pieces], np.int64), "pauses": np.array([pauses], np.int64)}
        [[probabilities]] = self._session.run(inputs)
        return [Tag(*row) for row in probabilities[ends].tolist()]


@cache
def load_tagger(cuda: bool = False) -> Tagger:
    folder = files("speechseq.models.tagger")
    vocabulary = (folder / VOCABULARY_FILE).read_text(encoding="utf-8").split()
    return Tagger((folder / GRAPH_FILE).read_bytes(), vocabulary, cuda)


def _say(word: str) -> str:
    """The tagger learnt from text in spoken form."""
    if word.replace("'", "").isalpha() or word in _SAID:
        return _SAID.get(word, word)
    try:
        return " ".join(spoken_forms(bare(word))[0])
    except SpeechseqError:  # it is too long, or not in Latin letters
        return word
