"""Hands speech that is not English to the model for its language, which has the last word on that."""

import math
from dataclasses import dataclass, field, replace
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

from speechseq.audio.chunking import Chunk, part_of
from speechseq.defaults import TRANSDUCER_LANGUAGES, TRANSDUCER_MODEL, WHISPER_MODEL
from speechseq.errors import ModelError, UnreadLanguageError
from speechseq.languages import NAMES, UNDETERMINED, best_model_for, spaced
from speechseq.models.protocol import Hypothesis
from speechseq.pipeline.language_check import (
    DOUBTFUL_LOG_ODDS,
    Guess,
    LanguageCheck,
    Stretch,
    split_into_stretches,
)
from speechseq.pipeline.stages import Pipeline
from speechseq.text.language_id import identify_text

# Log-odds of another language. Between these two, what follows may yet decide.
_SURE_LOG_ODDS, _ENGLISH_LOG_ODDS = 2.0, -2.0
# A model that needs no download is asked in doubt as well. Whisper is slow, and is misled by accents.
_LEAST_LOG_ODDS = {TRANSDUCER_MODEL: _ENGLISH_LOG_ODDS, WHISPER_MODEL: DOUBTFUL_LOG_ODDS[WHISPER_MODEL]}
# For a download, once all is heard. While more may follow, it takes `_SURE_LOG_ODDS` on top.
_DOWNLOAD_LOG_ODDS = {TRANSDUCER_MODEL: 1.0, WHISPER_MODEL: 3.0}
# The mean probability of the transducer's words: in any language, and in the one that was expected.
_SURE_PROBABILITY, _FAIR_PROBABILITY = 0.75, 0.4
_LONGEST_WAIT_S = 30.0  # of speech that is held back


class RoutedChunk(NamedTuple):
    """A chunk or a part of one, as the model of `pipeline` has read it."""

    pipeline: Pipeline
    chunk: Chunk
    hypothesis: Hypothesis


@dataclass
class _Part:
    stretch: Stretch
    since: int  # the frame at which the chunk before was cut, if they overlap
    readings: dict[str, RoutedChunk] = field(default_factory=dict)  # by language
    language: str = "en"
    guess: Guess | None = None


class Router:
    """Of one recording. It gets each chunk as the first model has read it, and may hold it back."""

    def __init__(self, pipeline: Pipeline, name: str, nbest: int) -> None:
        self._pipeline, self._models, self._name, self._nbest = pipeline, pipeline.languages, name, nbest
        self.check = LanguageCheck(pipeline)
        self._language: str | None = None  # of the last speech that was settled
        self._held: list[tuple[RoutedChunk, list[_Part]]] = []
        self._open: list[_Part] = []  # the end of what is held, whose language is not settled
        self._last_cut = self._english_parts = 0

    @property
    def _foreign(self) -> str | None:
        return None if self._language == "en" else self._language

    def feed(self, chunk: Chunk, hypothesis: Hypothesis) -> list[RoutedChunk]:
        whole = RoutedChunk(self._pipeline, chunk, hypothesis)
        words = hypothesis.words if hypothesis.is_speech else []
        if not (self.check.is_needed and self._models.can_load):
            self.check.hear(chunk, words)
            return [whole]
        parts = [_Part(stretch, self._last_cut) for stretch in split_into_stretches(chunk, words)]
        self._held.append((whole, parts))
        self._last_cut = chunk.cut or 0
        for part in parts:
            self._add(part)
        waited_s = sum(held.chunk.end - held.chunk.start for held, _ in self._held)
        return [] if self._open and waited_s < _LONGEST_WAIT_S else self.finish()

    def finish(self) -> list[RoutedChunk]:
        """All that is held."""
        self._decide()
        held, self._held = self._held, []
        return [reading for whole, parts in held for reading in _assemble(whole, parts)]

    def _add(self, part: _Part) -> None:
        """Settles it with the open parts before it, if it tells their language."""
        stretch = part.stretch
        if stretch.is_short and not stretch.is_sure:  # a "ja" or a "no" goes with its neighbours
            self._open.append(part)
            if len(self._open) == 1 and (self._language or not stretch.words):
                self._settle(self._language)
            return
        part.guess = self.check.judge(stretch, is_suspect=bool(self._foreign))
        if not part.guess:
            self._decide()
        self._open.append(part)
        if part.guess and (language := self._find_language(part, part.guess, _SURE_LOG_ODDS)):
            self._settle(language)
        elif not part.guess or self.check.evidence < _ENGLISH_LOG_ODDS:
            self._settle("en")

    def _decide(self) -> None:
        """Settles the open parts by the evidence that there is."""
        judged = [(part, part.guess) for part in self._open if part.guess]
        if language := judged and self._find_language(*max(judged, key=lambda pair: pair[1].log_odds), 0):
            self._settle(language)
        elif self._open:
            self.check.note_doubt()
            self._settle("en")

    def _find_language(self, part: _Part, guess: Guess, margin: float) -> str | None:
        """None if the doubt does not justify a model. The second is asked if the first is not convincing."""
        is_european = sum(guess.others.get(code, 0) for code in TRANSDUCER_LANGUAGES) >= 0.5
        likelier = TRANSDUCER_MODEL if is_european else WHISPER_MODEL
        first = best_model_for(self._foreign) if self._foreign else likelier
        if not (self._foreign or self._is_due(first, likelier, margin)):
            return None
        if language := self._ask(first, part, guess):
            return language
        second = WHISPER_MODEL if first == TRANSDUCER_MODEL else TRANSDUCER_MODEL
        if self._is_due(second, likelier, 0) and (language := self._ask(second, part, guess)):
            return language
        if self._foreign and guess.log_odds >= (0 if "en" in part.readings else _ENGLISH_LOG_ODDS):
            return self._foreign
        if "en" not in part.readings:
            self.check.note_doubt()
        return "en"

    def _is_due(self, name: str, likelier: str, margin: float) -> bool:
        if (evidence := self.check.evidence) < _LEAST_LOG_ODDS[name]:
            return False
        # The longer an English recording is, the likelier that some part of it sounds foreign by chance.
        least = _DOWNLOAD_LOG_ODDS[name] + margin + math.log1p(self._english_parts)
        return (name == likelier and evidence >= least) or not self._models.needs_download(name)

    def _ask(self, name: str, part: _Part, guess: Guess) -> str | None:
        """The language that this model hears, if it is convincing."""
        reading = self._read(name, part, guess.language)
        words, language = reading.hypothesis.words, reading.hypothesis.language
        if not (words and reading.hypothesis.is_speech):
            return None
        if language == UNDETERMINED:  # the transducer, which stumbles over a language that it lacks
            language = identify_text(spaced(word.text for word in words))
            is_expected = language == (self._foreign or guess.language) and guess.log_odds > 0
            least = _FAIR_PROBABILITY if is_expected else _SURE_PROBABILITY
            is_convincing = fmean(word.probability for word in words) >= least
        else:
            # What speaks against English says nothing of a change from one other language to the next.
            odds = math.exp((0 if self._foreign else min(self.check.evidence, 10)) - _SURE_LOG_ODDS)
            is_likely = reading.hypothesis.language_probability * (1 + odds) >= 1
            is_convincing = is_likely or language in ("en", self._foreign)
        if language == "en" or best_model_for(language) == name:
            part.readings[language] = reading._replace(
                hypothesis=reading.hypothesis._replace(language=language)
            )
        return language if is_convincing else None

    def _settle(self, language: str | None) -> None:
        if language and language != "en":
            name = best_model_for(language)
            self._models.announce(name, self._pipeline.settings, self._name, language)
            for part in self._open:
                part.language = language
                if language not in part.readings:
                    part.readings[language] = self._read(name, part, language, is_known=True)
        self._english_parts += language == "en"
        self.check.clear(was_english=language == "en")
        self._language, self._open = language, []

    def _read(self, name: str, part: _Part, language: str, is_known: bool = False) -> RoutedChunk:
        settings = self._pipeline.settings
        if self._models.needs_download(name):
            self._models.announce(name, settings, self._name, language)
        try:
            model = self._models.load(name, replace(settings, language=language if is_known else None))
        except ModelError as error:
            raise UnreadLanguageError(
                f"{self._name} sounds like {NAMES[language].title()}, which needs {error}; "
                "if it is English, use --language en"
            ) from error
        whole, (start, end) = part.stretch.chunk, (part.stretch.frames.start, part.stretch.frames.stop)
        cut = whole.cut if end == whole.frames.stop else None
        if not model.times_words_exactly:  # so words that lie in an overlap could not be told apart
            start, end = min(max(start, part.since), end - 1), min(end, cut or end)
        chunk = part_of(whole, start, max(end, start + 1), model.chunking.mel_bands)._replace(cut=cut)
        hypothesis = model.decode(chunk, model.encode(chunk), self._nbest)
        return RoutedChunk(replace(self._pipeline, model=model), chunk, hypothesis)


def _assemble(whole: RoutedChunk, parts: list[_Part]) -> list[RoutedChunk]:
    """A chunk that is all English stays as it was read."""
    if all(part.language == "en" for part in parts):
        return [whole]
    readings: list[RoutedChunk] = []
    for language, group in groupby(parts, lambda part: part.language):
        run = list(group)
        if language == "en":
            words = [word for part in run for word in part.stretch.words]
            chunk = whole.chunk if run[-1] is parts[-1] else whole.chunk._replace(cut=None)
            readings.append(RoutedChunk(whole.pipeline, chunk, Hypothesis(words, "en")))
        else:
            readings += [part.readings[language] for part in run]
    return readings
