"""A model with the stages that follow recognition, the same for files and for a stream's finals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from speechseq.audio.chunking import Chunk
from speechseq.audio.units import frames_in, seconds
from speechseq.decoding.marks import bare
from speechseq.decoding.words import FrameWord
from speechseq.languages import UNDETERMINED
from speechseq.models.protocol import AnyModel, Hypothesis
from speechseq.models.speakers.loading import SpeakerModels
from speechseq.pipeline.drafts import Draft, EnglishRule, Rewrite, Stage
from speechseq.pipeline.punctuation import Punctuation, PunctuationModel
from speechseq.pipeline.speakers import SpeakerAttribution
from speechseq.pipeline.timing import segment_of, timed
from speechseq.results import Segment, Turn
from speechseq.settings import Settings
from speechseq.text.capitals import with_name_capitals
from speechseq.text.english import guess_english
from speechseq.text.fillers import without_fillers
from speechseq.text.numbers import with_digits
from speechseq.text.orthography import with_modern_spelling


@dataclass(frozen=True)
class Pipeline:
    """It holds no state of any recording, so threads and streams share one."""

    model: AnyModel
    punctuation: PunctuationModel = field(default_factory=PunctuationModel)
    speaker_models: SpeakerModels = field(default_factory=SpeakerModels)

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
        stages: list[Stage] = [EnglishRule(with_modern_spelling)]
        if punctuator := self.needs_punctuation and self.punctuation.load():
            stages.append(Punctuation(punctuator))
        if not self.settings.plain and (punctuator or self.model.punctuates):
            stages += [EnglishRule(with_digits), EnglishRule(with_name_capitals)]
        if (
            self.settings.fillers == "drop"
        ):  # after numbers, for which a filler bridges the pause that it fills
            stages.append(EnglishRule(without_fillers))
        if self.settings.plain and self.model.punctuates:
            stages.append(Rewrite(_unformatted))
        return stages


class PostProcessor:
    """Takes the hypotheses of one recording or stream through the stages."""

    def __init__(self, pipeline: Pipeline, turns: Sequence[Turn] | None = None) -> None:
        self.language: str | None = None  # of the last speech
        self._stages = pipeline.stages()
        self._translates, self._was_english = pipeline.settings.task == "translate", False
        if turns is not None:
            self._stages.insert(0, SpeakerAttribution(turns))

    def segment(self, chunk: Chunk, hypothesis: Hypothesis) -> Segment:
        """The hypothesis must hold words. The segment holds none if they were all dropped as fillers."""
        self.language = hypothesis.language
        pairs = zip(timed(hypothesis.words, chunk.start, chunk.end), hypothesis.words, strict=True)
        words = [Draft(w.word, w.start, w.end, w.probability, verbatim=said.as_typed) for w, said in pairs]
        if not self._is_english(words, hypothesis.language):
            words = [replace(word, is_english=False) for word in words]
        for stage in self._stages:
            stage.hear(chunk)
            words = stage.process(words)
        if not words:
            return Segment(chunk.start, chunk.end, "", ())
        segment = segment_of(tuple(word.published() for word in words))
        return replace(segment, alternatives=hypothesis.alternatives)

    def _is_english(self, words: Sequence[Draft], language: str) -> bool:
        """German and Portuguese need their "um"."""
        if language != UNDETERMINED:
            return language == "en" or self._translates
        if (verdict := guess_english(words)) is not None:
            self._was_english = verdict
        return self._was_english


def _unformatted(words: Sequence[Draft]) -> Iterator[Draft]:
    return (replace(word, word=text) for word in words if (text := bare(word.word).lower()))


def unformat_words(model: AnyModel, words: list[FrameWord]) -> list[FrameWord]:
    """As partials and commits show them: without marks or capitals, and in today's spelling."""
    words = model.unformatted(words)
    drafts = [
        Draft(w.text, seconds(w.start), seconds(w.end), w.probability, verbatim=w.as_typed) for w in words
    ]
    return [
        FrameWord(word.word, frames_in(word.start), frames_in(word.end), word.probability, word.verbatim)
        for word in EnglishRule(with_modern_spelling).process(drafts)
    ]
