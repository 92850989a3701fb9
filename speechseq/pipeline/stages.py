"""A model with the stages that follow recognition, the same for files and for a stream's finals."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from speechseq.audio.chunking import Chunk
from speechseq.audio.units import seconds
from speechseq.decoding.grammar.matching import CommandMatcher, Grammar
from speechseq.decoding.marks import plain
from speechseq.decoding.words import FrameWord
from speechseq.languages import UNDETERMINED
from speechseq.models.protocol import AnyModel, Hypothesis
from speechseq.models.speakers.loading import SpeakerModels
from speechseq.models.whisper.punctuation import Punctuator
from speechseq.pipeline.drafts import Draft, Ending, EnglishRule, Rewrite, Stage
from speechseq.pipeline.punctuation import PassageHook, Punctuation, PunctuationModel
from speechseq.pipeline.seams import Seams
from speechseq.pipeline.speakers import SpeakerAttribution
from speechseq.pipeline.timing import timed
from speechseq.results import Turn, Word
from speechseq.settings import Settings
from speechseq.text.capitals import with_name_capitals
from speechseq.text.english import guess_english
from speechseq.text.fillers import without_fillers
from speechseq.text.numbers import with_digits
from speechseq.text.orthography import find_old_spellings, with_modern_spelling
from speechseq.text.prose import ends_clause
from speechseq.text.sentences import Segmenter


@dataclass(frozen=True)
class Pipeline:
    """It holds no state of any recording, so threads and streams share one."""

    model: AnyModel
    punctuation: PunctuationModel = field(default_factory=PunctuationModel)
    speaker_models: SpeakerModels = field(default_factory=SpeakerModels)
    commands: CommandMatcher | None = None  # for a stream's finals

    @property
    def settings(self) -> Settings:
        return self.model.settings

    @property
    def needs_punctuation(self) -> bool:
        return not (self.settings.plain or self.model.punctuates)

    @property
    def punctuator(self) -> Punctuator | None:
        """If one is needed, and can be had."""
        return self.punctuation.load() if self.needs_punctuation else None

    @property
    def has_marks(self) -> bool:
        return self.punctuator is not None or (self.model.punctuates and not self.settings.plain)

    def using(self, settings: Settings) -> "Pipeline":
        return replace(self, model=self.model.using(settings))

    def with_commands(self, grammar: Grammar) -> "Pipeline":
        """The rule that rejects other speech holds for the models that verify wake phrases."""
        if not self.model.verifies_phrases or (model := self.model.ctc("match commands")) is not self.model:
            raise self.model.refusal("match commands")
        return replace(self, commands=CommandMatcher(grammar, model.vocabulary))

    def stages(self, on_passage: PassageHook | None = None) -> list[Stage]:
        """In order, and new for each recording or stream."""
        stages: list[Stage] = [WholeSentences(self.model.punctuates), EnglishRule(with_modern_spelling)]
        if punctuator := self.punctuator:
            stages.append(Punctuation(punctuator, on_passage))
        if self.has_marks:
            stages += [EnglishRule(with_digits), EnglishRule(with_name_capitals)]
        # After numbers, for which a filler bridges the pause that it fills.
        if self.settings.fillers == "drop":
            stages.append(EnglishRule(without_fillers))
        if self.settings.plain and self.model.punctuates:
            stages.append(Rewrite(_unformatted))
        return stages


class PostProcessor:
    """Takes the hypotheses of one recording or stream through the stages. Calls give the finished words."""

    def __init__(
        self, pipeline: Pipeline, turns: Sequence[Turn] | None = None, on_passage: PassageHook | None = None
    ) -> None:
        self.language: str | None = None  # of the last speech
        self._stages, self._seams = pipeline.stages(on_passage), Seams()
        self._gave_words = set[Stage]()  # since the last flush
        self._timed_until = 0.0
        self._translates, self._was_english = pipeline.settings.task == "translate", False
        if turns is not None:
            self._stages.insert(0, SpeakerAttribution(turns))

    def feed(self, chunk: Chunk, hypothesis: Hypothesis) -> list[Word]:
        """Of a chunk that holds speech."""
        self.language = hypothesis.language
        own = self._seams.own_words(chunk, hypothesis.words)
        pairs = zip(
            timed(own, min(max(chunk.start, self._timed_until), chunk.end), chunk.end), own, strict=True
        )
        words = [Draft(w.word, w.start, w.end, w.probability, verbatim=said.as_typed) for w, said in pairs]
        if not self._is_english(words, hypothesis.language):
            words = [replace(word, is_english=False) for word in words]
        self._timed_until = words[-1].end if words else self._timed_until
        for stage in self._stages:
            stage.hear(chunk)
            if words := stage.process(words):
                self._gave_words.add(stage)
        return [word.published() for word in words]

    def flush(self, goes_on: bool = False) -> list[Word]:
        """If it `goes_on`, the last word gets no full stop and the next no capital."""
        return self._flush(Ending.PAUSE if goes_on else Ending.END)

    def cut(self) -> list[Word]:
        """Up to the last place where text can break, in speech that goes on."""
        return self._flush(Ending.CUT)

    def _is_english(self, words: Sequence[Draft], language: str) -> bool:
        """German and Portuguese need their "um"."""
        if language != UNDETERMINED:
            return language == "en" or self._translates
        if (verdict := guess_english(words)) is not None:
            self._was_english = verdict
        return self._was_english

    def _flush(self, ending: Ending) -> list[Word]:
        words: list[Draft] = []
        for stage in self._stages:
            words = stage.process(words)
            # At a cut, a stage is pressed for words only if it has given none by itself.
            if ending is not Ending.CUT or not (words or stage in self._gave_words):
                words = words + stage.flush(ending)
        self._gave_words.clear()
        return [word.published() for word in words]


class WholeSentences(Stage):
    """So that no later stage sees half an expression. Before there are marks, pauses stand in for them."""

    def __init__(self, has_marks: bool) -> None:
        self._segmenter = Segmenter[Draft](has_marks)

    def process(self, words: list[Draft]) -> list[Draft]:
        return [word for sentence in self._segmenter.feed(words) for word in sentence]

    def flush(self, ending: Ending) -> list[Draft]:
        if ending is not Ending.CUT:
            return self._segmenter.take()
        clauses = [at for at, word in enumerate(self._segmenter.held, 1) if ends_clause(word.word)]
        return self._segmenter.take(max(clauses, default=None))


def _unformatted(words: Sequence[Draft]) -> Iterator[Draft]:
    return (replace(word, word=text) for word in words if (text := plain(word.word)))


def unformat_words(model: AnyModel, words: list[FrameWord]) -> list[FrameWord]:
    """As partials and commits show them: without marks or capitals, and in today's spelling."""
    words = model.unformatted(words)
    spoken = [Word(word.text, seconds(word.start), seconds(word.end), word.probability) for word in words]
    edits = find_old_spellings(spoken, {index for index, word in enumerate(words) if word.as_typed})
    for start, end, text in reversed(list(edits)):
        probability = math.prod(word.probability for word in words[start:end])
        joined = FrameWord(text, words[start].start, words[end - 1].end, probability)
        words = [*words[:start], joined, *words[end:]]
    return words
