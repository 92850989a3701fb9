"""Runs the tagger on windows of words."""

import logging
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from speechseq.arrays import Floats
from speechseq.decoding.abbreviations import SHORTENED
from speechseq.decoding.marks import bare
from speechseq.decoding.spoken_forms import spoken_forms
from speechseq.errors import DeviceError, SpeechseqError
from speechseq.models.tagger.inputs import Inputs, WordPieces
from speechseq.runtime.batching import BatchQueue
from speechseq.runtime.onnx_session import OnnxSession

GRAPH_FILE, VOCABULARY_FILE = "tagger.onnx", "vocabulary.txt"
LONGEST_WINDOW_WORDS = 99  # of at most four pieces each, for which the network has positions
_BATCH_WINDOWS = 32
_MASKED = np.float32(-1e4)
_log = logging.getLogger(__name__)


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
        self._session = OnnxSession(graph, 1, cuda=cuda, spin=False)
        self._pieces = WordPieces(vocabulary)

    def tag(self, words: Sequence[str], pauses_s: Sequence[float | None]) -> list[Tag]:
        """The pauses lie between the words. The last word's tag says whether the words may end there."""
        window = self._pieces.encode([_say(word) for word in words], [*pauses_s, None])
        return [Tag(*row) for row in self._run(window)[window.ends].tolist()]

    def _run(self, window: Inputs) -> Floats:
        [[probabilities]] = self._session.run(_pad([window]))
        return np.asarray(probabilities)


class CardTagger(Tagger):
    """The windows that wait for the card share its next call."""

    def __init__(self, graph: bytes, vocabulary: Sequence[str]) -> None:
        from speechseq.models.tagger.card_graph import adapt_graph  # onnx is slow to import

        super().__init__(adapt_graph(graph), vocabulary, cuda=True)
        self.queue = BatchQueue[Inputs, Floats](lambda _: 1)

    def _run(self, window: Inputs) -> Floats:
        return self.queue.encode([window], self._run_batch, _BATCH_WINDOWS)[0]

    def _run_batch(self, windows: list[Inputs]) -> list[Floats]:
        inputs, lengths = _pad(windows), np.array([len(window.pieces) for window in windows])
        is_padding = np.arange(lengths.max()) >= lengths[:, None, None, None]
        return list(self._session.run(inputs | {"mask": is_padding * _MASKED})[0])


@cache
def load_tagger(cuda: bool = False) -> Tagger:
    folder = files("speechseq.models.tagger")
    vocabulary = (folder / VOCABULARY_FILE).read_text(encoding="utf-8").split()
    try:
        return (CardTagger if cuda else Tagger)((folder / GRAPH_FILE).read_bytes(), vocabulary)
    except DeviceError as error:
        _log.warning("The tagger runs on the CPU, which holds the GPU back: %s", error)
        return load_tagger()


def _pad(windows: Sequence[Inputs]) -> dict[str, np.ndarray]:
    pieces, pauses = np.zeros((2, len(windows), max(len(window.pieces) for window in windows)), np.int64)
    for row, window in enumerate(windows):
        pieces[row, : len(window.pieces)], pauses[row, : len(window.pauses)] = window.pieces, window.pauses
    return {"pieces": pieces, "pauses": pauses}


def _say(word: str) -> str:
    """The tagger learnt from text in spoken form."""
    if word.replace("'", "").isalpha() or word in SHORTENED:
        return SHORTENED.get(word, word)
    try:
        return " ".join(spoken_forms(bare(word))[0])
    except SpeechseqError:  # it is too long, or not in Latin letters
        return word
