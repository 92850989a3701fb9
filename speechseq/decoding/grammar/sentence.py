"""Reads a path through a grammar: its intent, its slots, and its words as written and as said."""

import copy
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from speechseq.arrays import Floats
from speechseq.decoding.grammar.graph import Meaning, Node, SlotEnd, SlotStart, letters_in, trace_marks
from speechseq.decoding.grammar.search import Emission
from speechseq.decoding.spoken_forms import spelling_of
from speechseq.decoding.vocabulary import Vocabulary
from speechseq.decoding.words import FrameWord


class Sentence(NamedTuple):
    intent: str
    slots: dict[str, Any]
    words: list[FrameWord]  # as the file has them: "lamp 12"
    spoken: list[FrameWord]  # "lamp twelve"

    def means_the_same(self, other: "Sentence") -> bool:
        return (self.intent, self.slots) == (other.intent, other.slots)


class _Character(NamedTuple):
    written: str
    spoken: str
    emissions: Sequence[Emission]


def read_sentence(
    start: Node, path: Sequence[Emission], log_probs: Floats, vocabulary: Vocabulary
) -> Sentence:
    by_symbol = [emission for emission in path for _ in emission.symbols]
    symbols = "".join(emission.symbols for emission in path)
    intent, slots, written_to = "", dict[str, Any](), 0
    characters: list[_Character] = []
    open_slots: list[tuple[str, int]] = []
    for mark, offset in trace_marks(start, symbols):
        if isinstance(mark, Meaning):
            intent, slots = mark.intent, dict(mark.slots)
        elif isinstance(mark, SlotStart):
            open_slots.append((mark.name, len(characters)))
        elif isinstance(mark, SlotEnd):
            name, first = open_slots.pop()
            words = "".join(character.written for character in characters[first:]).split()
            slots[name] = " ".join(words) if mark.value is None else mark.value
        else:
            part = slice(written_to, offset)
            characters += _spell(mark.text, symbols[part], by_symbol[part], vocabulary)
            written_to = offset
    written, spoken = [], []
    for word in re.finditer(r"\S+", "".join(character.written for character in characters)):
        own = characters[word.start() : word.end()]
        emissions = sorted({emission for character in own for emission in character.emissions})
        probability = math.exp(sum(float(log_probs[frame, token]) for frame, token, _ in emissions))
        written.append(timed := FrameWord(word[0], emissions[0].frame, emissions[-1].frame + 1, probability))
        said = spelling_of("".join(character.spoken for character in own))
        spoken += [timed._replace(text=text) for text in said.split()]
    return Sentence(intent, copy.deepcopy(slots), written, spoken)


def _spell(
    text: str | None, letters: str, emissions: list[Emission], vocabulary: Vocabulary
) -> Iterator[_Character]:
    """Of the text between two marks, for which those letters were emitted."""
    if text is None:
        yield from (_Character(c, c, [e]) for e in emissions for c in vocabulary.pieces[e.token])
    elif letters_in(spelling_of(text)) == letters and sum(map(str.isalpha, text)) == len(letters):
        heard = iter(emissions)
        yield from (_Character(c, c, [next(heard)] if c.isalpha() else emissions[-1:]) for c in text)
    else:  # digits and signs, whose words are parted as the model parted them
        said = "".join(
            " " * (vocabulary.starts_word[emission.token] and emissions[at - 1 : at] != [emission]) + letter
            for at, (letter, emission) in enumerate(zip(letters, emissions, strict=True))
        )
        first = len(text) - len(text.lstrip())
        yield from (_Character(c, said if at == first else "", emissions) for at, c in enumerate(text))
