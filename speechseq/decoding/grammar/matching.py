"""Decides whether speech is one of a grammar's sentences, and reads its intent and slots."""

import copy
import math
import os
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from speechseq.arrays import Floats
from speechseq.decoding.grammar.graph import Meaning, Node, SlotEnd, SlotStart, trace_marks
from speechseq.decoding.grammar.search import Emission, GrammarSearch, SentencePath
from speechseq.decoding.vocabulary import Vocabulary
from speechseq.decoding.words import FrameWord
from speechseq.errors import SpeechseqError
from speechseq.extras import require

# A sentence is rejected if it falls short of the best path by more than this for each of its letters...
_SHORTFALL_PER_LETTER_NATS = 1.5
# ...or by more than this within the time of a word, since one wrong name makes another command.
_WORD_SHORTFALL_NATS, _WORD_FRAMES = 22.0, 8
# Less, if the model is sure of all that it heard: by its doubt for each token's frame, in nats.
_SURE_WORD_SHORTFALL_NATS, _SURE_DOUBTS_NATS = 14.0, (0.0, 0.05)
# There, a frame in which nothing was heard counts for less: noise hides sounds, and other names add them.
_UNHEARD_WEIGHT = 0.5
# Other words are someone else's if they are this much quieter, or come this long after the sentence.
_QUIETER_DB, _GAP_FRAMES = 4.0, 6
_LONGER_SENTENCE_FRAMES = 12  # how long to wait where a sentence can go on
_SPILL_FRAMES = 3  # by which a word's sound outlasts its tokens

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
    intent: str
    slots: dict[str, Any]
    words: list[FrameWord]
    settled_at: float  # the frame from which no more is waited for; infinite while a longer sentence is said


class CommandMatcher:
    """Holds no state of any recording, so threads and streams share one."""

    def __init__(self, grammar: Grammar, vocabulary: Vocabulary) -> None:
        self._grammar, self._vocabulary = grammar, vocabulary
        self._search = GrammarSearch(grammar.start, vocabulary)

    def match(
        self, log_probs: Floats, first_frame: int = 0, levels: Floats | None = None
    ) -> CommandMatch | None:
        """With `levels`, each frame's in decibels, the sentence may lie amid other people's speech."""
        fits = self._search.measure_fits(log_probs)
        path, limit = self._search.find(fits), self._choose_word_limit(log_probs)
        if not (path and self._is_close(path, fits, 0, len(fits), limit)):
            path = None if levels is None else self._find_amid_speech(fits, levels, limit)
        return path and self._read(path, log_probs, first_frame)

    def _choose_word_limit(self, log_probs: Floats) -> float:
        heard = np.count_nonzero(log_probs.argmax(axis=1) != self._vocabulary.blank)
        doubt = -log_probs.max(axis=1).sum() / max(heard, 1)
        return float(np.interp(doubt, _SURE_DOUBTS_NATS, (_SURE_WORD_SHORTFALL_NATS, _WORD_SHORTFALL_NATS)))

    def _find_amid_speech(self, fits: Floats, levels: Floats, limit: float) -> SentencePath | None:
        if (path := self._search.find(fits, amid_speech=True)) is None:
            return None
        start, end = path.emissions[0].frame, path.emissions[-1].frame + 1
        spoken = np.flatnonzero(fits[:, self._vocabulary.blank] < 0)
        before, after = spoken[spoken < start], spoken[spoken >= end]
        loudest = levels[max(start - 1, 0) : end + 1].max() - _QUIETER_DB
        if len(before) and levels[before[0] : max(start - _SPILL_FRAMES, before[0] + 1)].max() > loudest:
            return None
        if len(after) and after[0] < end + _GAP_FRAMES:
            following = levels[end + _SPILL_FRAMES : end + _SPILL_FRAMES + _GAP_FRAMES]
            if len(following) < _SPILL_FRAMES or following.max() > loudest:
                return None
        return path if self._is_close(path, fits, start, end, limit) else None

    def measure_shortfalls(self, path: SentencePath, fits: Floats) -> Floats:
        """By frame."""
        chosen = fits[:, self._vocabulary.blank].copy()
        ends = [emission.frame for emission in path.emissions[1:]] + [len(fits)]
        for (frame, token, _), end in zip(path.emissions, ends, strict=True):
            chosen[frame] = fits[frame, token]
            while (frame := frame + 1) < end and fits[frame, token] > chosen[frame]:  # it is held
                chosen[frame] = fits[frame, token]
        return -chosen

    def _is_close(self, path: SentencePath, fits: Floats, start: int, end: int, word_limit: float) -> bool:
        shortfalls = self.measure_shortfalls(path, fits)[start:end]
        letters = sum(len(symbols) for _, _, symbols in path.emissions if symbols.isalpha())
        weights = np.where(fits[start:end, self._vocabulary.blank] < 0, 1, _UNHEARD_WEIGHT)
        return bool(
            shortfalls.sum() <= _SHORTFALL_PER_LETTER_NATS * letters
            and np.convolve(weights * shortfalls, np.ones(_WORD_FRAMES)).max() <= word_limit
        )

    def _read(self, path: SentencePath, log_probs: Floats, first_frame: int) -> CommandMatch:
        by_symbol = [emission for emission in path.emissions for _ in emission.symbols]
        symbols = "".join(emission.symbols for emission in path.emissions)
        intent, slots, text, written_to = "", dict[str, Any](), "", 0
        sources: list[list[Emission]] = []  # of each character of the text
        open_slots: list[tuple[str, int]] = []
        for mark, offset in trace_marks(self._grammar.start, symbols):
            if isinstance(mark, Meaning):
                intent, slots = mark.intent, dict(mark.slots)
            elif isinstance(mark, SlotStart):
                open_slots.append((mark.name, len(text)))
            elif isinstance(mark, SlotEnd):
                name, start = open_slots.pop()
                slots[name] = " ".join(text[start:].split()) if mark.value is None else mark.value
            else:
                for piece, emissions in self._write(mark.text, by_symbol[written_to:offset]):
                    text, sources = text + piece, sources + [emissions] * len(piece)
                written_to = offset
        words = []
        for word in re.finditer(r"\S+", text):
            emissions = sorted(
                {emission for source in sources[word.start() : word.end()] for emission in source}
            )
            probability = math.exp(sum(float(log_probs[frame, token]) for frame, token, _ in emissions))
            start, end = first_frame + emissions[0].frame, first_frame + emissions[-1].frame + 1
            words.append(FrameWord(word[0], start, end, probability))
        wait = _LONGER_SENTENCE_FRAMES if path.can_go_on else _GAP_FRAMES
        return CommandMatch(
            intent, copy.deepcopy(slots), words, words[-1].end + wait if path.is_leading else math.inf
        )

    def _write(self, text: str | None, emissions: list[Emission]) -> list[tuple[str, list[Emission]]]:
        """Pieces of text, each with what was heard for it."""
        if text is None:
            return [(self._vocabulary.pieces[emission.token], [emission]) for emission in emissions]
        if sum(map(str.isalpha, text)) != len(emissions):  # digits, which are longer said than written
            return [(text, emissions)]
        heard = iter(emissions)
        return [(character, [next(heard)] if character.isalpha() else emissions[-1:]) for character in text]
