"""A model with the stages that follow recognition, the same for files and for a stream's finals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from speechseq.audio.chunking import Chunk
from speechseq.decoding.marks import bare
from speechseq.models.protocol import AnyModel, Hypothesis
from speechseq.pipeline.drafts import Draft, Rewrite, Stage
from speechseq.pipeline.punctuation import Punctuation, PunctuationModel
from speechseq.pipeline.timing import segment_of, timed
from speechseq.results import Segment
from speechseq.settings import Settings
from speechseq.text.numbers import with_digits


@dataclass(frozen=True)
class Pipeline:
    """It holds no state of any recording, so threads and streams share one."""

    model: AnyModel
    punctuation: PunctuationModel = field(default_factory=PunctuationModel)

    @property
    def settings(self) -> Settings:
        return self.model.settings

    @property
    def needs_punctuation(self) -> bool:
        return not (self.settings.plain or self.model.punctuates)

    def using(self, settings: Settings) -> "Pipeline":
        return replace(self, model=self.model.using(settings))

    def stages(self) -> list[Stage]:
        """In order, and new for each recording or stream."""
        if self.settings.plain:
            return [Rewrite(_unformatted)] if self.model.punctuates else []
        if self.needs_punctuation and (punctuator := self.punctuation.load()):
            return [Punctuation(punctuator), Rewrite(_inverse_normalised)]
        return []


class PostProcessor:
    """Takes the hypotheses of one recording or stream through the stages."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.language: str | None = None  # of the last speech
        self._stages = pipeline.stages()

    def segment(self, chunk: Chunk, hypothesis: Hypothesis) -> Segment:
        """The hypothesis must hold words."""
        self.language = hypothesis.language
        pairs = zip(timed(hypothesis.words, chunk.start, chunk.end), hypothesis.words, strict=True)
        words = [Draft(w.word, w.start, w.end, w.probability, verbatim=said.as_typed) for w, said in pairs]
        for stage in self._stages:
            stage.hear(chunk)
            words = stage.process(words)
        segment = segment_of(tuple(word.published() for word in words))
        return replace(segment, alternatives=hypothesis.alternatives)


def _unformatted(words: Sequence[Draft]) -> Iterator[Draft]:
    return (replace(word, word=text) for word in words if (text := bare(word.word).lower()))


def _inverse_normalised(words: Sequence[Draft]) -> Sequence[Draft]:
    """Inverse text normalisation."""
    return with_digits(words, keep={index for index, word in enumerate(words) if word.verbatim})
