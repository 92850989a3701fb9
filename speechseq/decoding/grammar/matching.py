"""Decides whether speech is one of a grammar's sentences."""

import math
import os
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from speechseq.arrays import Floats
from speechseq.decoding.grammar.background import Levels, find_foreground
from speechseq.decoding.grammar.graph import ANY_REST, ANY_START, Node, letters_in
from speechseq.decoding.grammar.search import Emission, GrammarSearch, SentencePath
from speechseq.decoding.grammar.sentence import Sentence, read_sentence
from speechseq.decoding.rivals import QUIET_SNR_DB, Hearing, Verdict
from speechseq.decoding.vocabulary import Vocabulary
from speechseq.decoding.words import join_words
from speechseq.errors import SpeechseqError
from speechseq.extras import require

LEAST_CONFIDENCE = 0.5
# How long to wait after a sentence, and after one that can go on.
_WAIT_FRAMES, _LONGER_SENTENCE_WAIT_FRAMES = 6, 12
_BEGINNING_NATS = 8.0  # lenient, since all that it decides is a longer wait

CommandsPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Grammar:
    """A file of commands, checked and compiled. It needs no model."""

    start: Node = field(repr=False)
    intents: tuple[str, ...]


def load_grammar(commands: CommandsPath | Grammar) -> Grammar:
    if isinstance(commands, Grammar):
        return commands
    if not isinstance(commands, str | os.PathLike):
        raise SpeechseqError(f"commands must be the path of a YAML file, not {commands!r:.40}")
    require("commands", "a file of commands")
    from speechseq.decoding.grammar.templates import compile_file

    return Grammar(*compile_file(commands))


class CommandMatch(NamedTuple):
    """The sentence that is nearest to some speech. It is obeyed only if it `is_accepted`."""

    sentence: Sentence
    verdict: Verdict
    share: float  # of its meaning, among the grammar's sentences
    runner_up: Sentence | None  # with another meaning
    settled_at: float  # the frame from which no more is waited for; infinite while a longer sentence is said

    @property
    def confidence(self) -> float:
        return self.verdict.probability * self.share

    @property
    def is_accepted(self) -> bool:
        return self.confidence >= LEAST_CONFIDENCE

    def explain(self) -> str:
        if self.runner_up and self.share < self.verdict.probability:
            doubt = f"it may also be {join_words(self.runner_up.words)!r} ({1 - self.share:.2f})"
        else:
            doubt = self.verdict.weakest.explain()
        return (
            f"{'taken' if self.is_accepted else 'refused'} as {join_words(self.sentence.words)!r} "
            f"({self.sentence.intent}): confidence {self.confidence:.2f}, "
            f"threshold {LEAST_CONFIDENCE:.2f}; {doubt}"
        )


class CommandMatcher:
    """Holds no state of any recording, so threads and streams share one."""

    def __init__(self, grammar: Grammar, vocabulary: Vocabulary) -> None:
        self._grammar, self._vocabulary = grammar, vocabulary
        self._search = GrammarSearch(grammar.start, vocabulary)

    def match(
        self, log_probs: Floats, first_frame: int = 0, snr: float = QUIET_SNR_DB, levels: Levels | None = None
    ) -> CommandMatch | None:
        """None if no sentence is near. With `levels`, others may talk meanwhile."""
        if not (hearing := Hearing(log_probs, self._vocabulary, snr)).words:
            return None
        fits = self._search.measure_fits(log_probs)
        path = self._search.find(fits)
        match = path and self._choose(path, hearing, log_probs, first_frame)
        if levels is None or (match and match.is_accepted):
            return match
        if (path := self._search.find(fits, amid_speech=True)) is None:
            return match
        own = find_foreground(hearing.words, path.emissions[0].frame, path.emissions[-1].frame + 1, levels)
        return self._choose(path, hearing.within(own), log_probs, first_frame) if own else match

    def is_unfinished(self, log_probs: Floats) -> bool:
        """Whether the speech is the beginning of a sentence."""
        return self._search.measure_beginning(self._search.measure_fits(log_probs)) < _BEGINNING_NATS

    def _choose(
        self, path: SentencePath, hearing: Hearing, log_probs: Floats, first_frame: int
    ) -> CommandMatch:
        by_letters: dict[str, Sentence] = {}
        # A wildcard's words are as they were heard, so other spellings of them are no rivals.
        shapes = {_shape_of(emissions): emissions for emissions in (*path.rivals[::-1], path.emissions)}
        for emissions in (shapes.pop(_shape_of(path.emissions)), *shapes.values()):
            sentence = read_sentence(self._grammar.start, emissions, log_probs, self._vocabulary)
            by_letters.setdefault(letters_in(join_words(sentence.spoken)), sentence)
        judged = [(sentence, hearing.judge(sentence.spoken)) for sentence in by_letters.values()]
        judged.sort(key=lambda pair: (not pair[1].agrees, -pair[1].preference))
        best, verdict = judged[0]
        odds = [math.exp(min(other.preference - verdict.preference, 0)) for _, other in judged]
        others = [at for at, (sentence, _) in enumerate(judged) if not sentence.means_the_same(best)]
        words = [w._replace(start=first_frame + w.start, end=first_frame + w.end) for w in best.words]
        wait = _LONGER_SENTENCE_WAIT_FRAMES if path.can_go_on else _WAIT_FRAMES
        return CommandMatch(
            best._replace(words=words),
            verdict,
            1 - sum(odds[at] for at in others) / sum(odds),
            judged[others[0]][0] if others else None,
            words[-1].end + wait if path.is_leading else math.inf,
        )


def _shape_of(emissions: list[Emission]) -> str:
    return re.sub(f"[{ANY_START}{ANY_REST}]+", ANY_START, "".join(emission.symbols for emission in emissions))
