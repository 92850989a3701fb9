"""A model with the stages that follow recognition, the same for files and for a stream's finals."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import Unpack

from speechseq.audio.chunking import Chunk
from speechseq.audio.units import seconds
from speechseq.decoding.grammar.matching import CommandMatcher, Grammar
from speechseq.decoding.marks import plain
from speechseq.decoding.words import FrameWord
from speechseq.languages import UNDETERMINED
from speechseq.models.multilingual import LanguageModels
from speechseq.models.protocol import AnyModel, Hypothesis
from speechseq.models.speakers.loading import SpeakerModels
from speechseq.models.tagger.model import Tagger, load_tagger
from speechseq.pipeline.attribution import Speakers, with_speaker_stages
from speechseq.pipeline.drafts import Draft, Ending, EnglishRule, Rewrite, Stage
from speechseq.pipeline.punctuation import Punctuation, with_names_kept
from speechseq.pipeline.seams import Seams
from speechseq.pipeline.timing import timed
from speechseq.results import Word
from speechseq.settings import Changes, Settings
from speechseq.text.abbreviating import with_abbreviations
from speechseq.text.capitals import with_name_capitals
from speechseq.text.english import guess_english
from speechseq.text.fillers import without_fillers
from speechseq.text.numbers import may_be_part, may_go_on, with_digits
from speechseq.text.orthography import find_old_spellings, with_modern_spelling
from speechseq.text.prose import ends_clause
from speechseq.text.sentences import Segmenter


@dataclass(frozen=True)
class Pipeline:
    """It holds no state of any recording, so threads and streams share one."""

    model: AnyModel
    speaker_models: SpeakerModels = field(default_factory=SpeakerModels)
    languages: LanguageModels = field(default_factory=LanguageModels)
    commands: CommandMatcher | None = None  # for a stream's finals

    @property
    def settings(self) -> Settings:
        return self.model.settings

    @property
    def needs_punctuation(self) -> bool:
        return not (self.settings.plain or self.model.punctuates)

    @property
    def tagger(self) -> Tagger:
        """On the card, if the model runs there in ONNX Runtime."""
        if any(engine.cuda and engine.backend == "onnx" for engine in self.model.engines):
            return load_tagger(cuda=True)
        return load_tagger()  # the endpointer's too: any argument would be cached as a second copy

    @property
    def has_marks(self) -> bool:
        return not self.settings.plain

    def using(self, settings: Settings) -> "Pipeline":
        return replace(self, model=self.model.using(settings))

    def changed(self, **changes: Unpack[Changes]) -> "Pipeline":
        return self.using(self.settings.changed(changes))

    def freeze(self) -> "Pipeline":
        """It loads no model for another language, and warns instead."""
        return replace(self, languages=self.languages.freeze())

    def with_commands(self, grammar: Grammar) -> "Pipeline":
        """The rule that rejects other speech holds for the models that verify wake phrases."""
        if not self.model.verifies_phrases or (model := self.model.ctc("match commands")) is not self.model:
            raise self.model.refusal("match commands")
        return replace(self, commands=CommandMatcher(grammar, model.vocabulary))

    def stages(self) -> list[Stage]:
        """In order, and new for each recording or stream."""
        # Before marks, which would part the words of a number, or of "a m".
        rules = [with_modern_spelling, *([with_digits, with_abbreviations] if self.has_marks else [])]
        stages: list[Stage] = [WholeSentences(self.model.punctuates, [EnglishRule(rule) for rule in rules])]
        if self.needs_punctuation:
            stages.append(Punctuation(self.tagger))
        if self.has_marks:
            # A title is known by the capital after it.
            stages += [EnglishRule(with_name_capitals), EnglishRule(with_abbreviations)]
        # After numbers, for which a filler bridges the pause that it fills.
        stages += self.filler_stages()
        if self.settings.plain and self.model.punctuates:
            stages.append(Rewrite(_unformatted))
        return stages

    def filler_stages(self) -> list[Stage]:
        if self.settings.fillers == "keep":
            return []
        return [
            Rewrite(partial(with_names_kept, self.tagger, is_plain=self.settings.plain)),
            EnglishRule(without_fillers),
        ]


class PostProcessor:
    """Takes the hypotheses of one recording or stream through the stages. Calls give the finished words."""

    def __init__(
        self,
        pipeline: Pipeline,
        speakers: Speakers | None = None,
        on_speech: Callable[[Chunk, list[FrameWord]], None] | None = None,
    ) -> None:
        self._on_speech = on_speech
        self.language: str | None = None  # of the last speech
        self._stages, self._seams = pipeline.stages(), Seams()
        self._gave_words = set[Stage]()  # since the last flush
        self._timed_until = 0.0
        self._translates, self._was_english = pipeline.settings.task == "translate", False
        if speakers is not None:
            self._stages = with_speaker_stages(self._stages, speakers, pipeline.has_marks)

    def feed(self, chunk: Chunk, hypothesis: Hypothesis) -> list[Word]:
        """Of a chunk that holds speech."""
        if self._on_speech:
            self._on_speech(chunk, hypothesis.words)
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
    """Applies rules to sentences, so that none sees half an expression. Pauses stand in for missing marks."""

    def __init__(self, has_marks: bool, rules: Sequence[Stage]) -> None:
        self._segmenter, self._rules = Segmenter[Draft](has_marks), rules
        self._held: list[Draft] = []  # whole sentences, at whose end a number or an address may go on

    def process(self, words: list[Draft]) -> list[Draft]:
        sentences, written = self._segmenter.feed(words), list[Draft]()
        for sentence, following in pairwise([[], *sentences, self._segmenter.held]):
            self._held += sentence
            if self._held and not may_go_on(self._held[-1], following[0] if following else None):
                written += self._rewrite([])
        return written

    def flush(self, ending: Ending) -> list[Draft]:
        held = self._segmenter.held
        if ending is not Ending.CUT:
            return self._rewrite(self._segmenter.take())
        clauses = [at for at, word in enumerate(held, 1) if ends_clause(word.word)]
        numbers = {at for at, word in enumerate(held) if may_be_part(word)}
        clear = [at for at in range(1, len(held) + 1) if not numbers & {at - 2, at - 1, at}]
        return self._rewrite(
            self._segmenter.take(max({*clear} & {*clauses} or clear or clauses, default=None))
        )

    def _rewrite(self, more: list[Draft]) -> list[Draft]:
        words, self._held = self._held + more, []
        for rule in self._rules:
            words = rule.process(words)
        return words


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
