"""The models whose search moves through the encoder's frames in order."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator

from speechseq.arrays import Floats
from speechseq.audio.chunking import Chunk
from speechseq.decoding.ctc import Search, TokenHypothesis
from speechseq.decoding.vocabulary import Vocabulary
from speechseq.decoding.words import FrameWord, sounds_like_speech, to_words
from speechseq.models.parakeet.runner import Runner
from speechseq.models.protocol import Hypothesis, Model, Tag
from speechseq.results import Alternative
from speechseq.runtime.scheduling import read_in_order
from speechseq.settings import Settings


class FrameModel(Model[Floats]):
    def __init__(
        self,
        name: str,
        runner: Runner,
        vocabulary: Vocabulary,
        languages: tuple[str, ...],
        settings: Settings,
    ) -> None:
        super().__init__(name, runner.sizes.mel_bands, languages, settings)
        self.runner, self.vocabulary = runner, vocabulary

    @abstractmethod
    def new_search(self, first_frame: int) -> Search: ...

    def words_of(self, hypothesis: TokenHypothesis) -> list[FrameWord]:
        return to_words(hypothesis.spikes, self.vocabulary)

    def best_words(self, search: Search) -> list[FrameWord]:
        return self.words_of(search.hypotheses()[0])

    def search(self, chunk: Chunk, encoded: Floats) -> Search:
        search = self.new_search(chunk.first_frame)
        search.feed(encoded)
        return search

    def encode(self, chunk: Chunk) -> Floats:
        return self.runner.read([chunk.features])[0]

    def encode_all(self, jobs: Iterable[tuple[Tag, Chunk | None]]) -> Iterator[tuple[Tag, Floats | None]]:
        return read_in_order(self.runner, ((tag, chunk and chunk.features) for tag, chunk in jobs))

    def decode(
        self, chunk: Chunk, encoded: Floats, nbest: int = 1, language: str | None = None
    ) -> Hypothesis:
        hypotheses = self.search(chunk, encoded).hypotheses()
        # Several token sequences can spell one text; the likeliest stands for it.
        scores: dict[str, float] = {}
        for hypothesis in hypotheses if nbest > 1 else ():
            text = " ".join(word.text for word in self.words_of(hypothesis))
            scores.setdefault(text, round(hypothesis.log_prob, 4))
        alternatives = tuple(Alternative(*pair) for pair in scores.items())[:nbest]
        words = self.words_of(hypotheses[0])
        return Hypothesis(words, self.assumed_language, alternatives, sounds_like_speech(words))
