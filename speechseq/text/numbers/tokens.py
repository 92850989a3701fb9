"""Words as the rules read them: in lower case, without fillers, and with "twenty-five" in two."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

from speechseq.results import Word
from speechseq.text.edits import Edit, find_sentences, list_cores, split_marks
from speechseq.text.fillers import is_filler
from speechseq.text.numbers.forms import is_number
from speechseq.text.sentences import LONGEST_PAUSE_S

# A word ends with its last token, so fluent speech has gaps of half a second.
_SHORTEST_PAUSE_S = 0.6
_SHORTEST_STOP_S = 2.5
_CUE_WORDS = 8  # on each side

# How firmly a token is parted from the one before.
JOINED, PAUSE, COMMA, STOP, TURN = range(5)


class _Token(NamedTuple):
    said: str
    word: int
    gap: int


class Tokens:
    """The words indexed in `keep` can be read but not rewritten. Those in `hidden` cannot be read either."""

    def __init__(self, words: Sequence[Word], keep: Collection[int], hidden: Collection[int] = ()) -> None:
        self._words, self._keep = words, keep
        self._sentences = [sentence for sentence in find_sentences(words) for _ in sentence]
        self._cores = list_cores(words)
        self._tokens: list[_Token] = []
        for index, core in enumerate(self._cores):
            if index in keep or not is_filler(words[index].word):
                first, *rest = [""] if index in hidden else _split_hyphens(core)
                before = self._tokens[-1].word if self._tokens else -1
                self._tokens.append(_Token(first, index, self._measure_gap(before, index)))
                self._tokens += [_Token(part, index, JOINED) for part in rest]
        self.said = [token.said for token in self._tokens]

    def __len__(self) -> int:
        return len(self._tokens)

    def gap(self, index: int) -> int:
        return self._tokens[index].gap if 0 <= index < len(self) else TURN

    def widest_gap(self, start: int, end: int) -> int:
        """Between any two of the tokens [start, end)."""
        return max(map(self.gap, range(start + 1, end)), default=JOINED)

    def at(self, index: int, widest_gap: int = PAUSE) -> str:
        """The token, if it follows the one before closely enough."""
        return self.said[index] if self.gap(index) <= widest_gap else ""

    def before(self, index: int, widest_gap: int = PAUSE) -> str:
        return self.said[index - 1] if self.gap(index) <= widest_gap else ""

    def follows(self, index: int, *phrases: str) -> int:
        """How many tokens from here make one of the phrases."""
        for phrase in map(str.split, phrases):
            if all(self.at(index + offset) == word for offset, word in enumerate(phrase)):
                return len(phrase)
        return 0

    def nearby(self, index: int, before: int = _CUE_WORDS, after: int = _CUE_WORDS) -> set[str]:
        """The words around a token, in its sentence."""
        word = self._tokens[index].word
        sentence = self._sentences[word]
        return set(self._cores[max(sentence.start, word - before) : min(sentence.stop, word + after + 1)])

    def is_lower_case(self, index: int) -> bool:
        return self._words[self._tokens[index].word].word.islower()

    def edit(self, start: int, end: int, text: str) -> Edit | None:
        """None if the tokens [start, end) are not whole words that may be rewritten."""
        first, last = self._tokens[start].word, self._tokens[end - 1].word
        outside = [self._tokens[index].word for index in (start - 1, end) if 0 <= index < len(self)]
        if {first, last} & set(outside) or any(index in self._keep for index in range(first, last + 1)):
            return None
        return Edit(first, last + 1, text)

    def _measure_gap(self, before: int, after: int) -> int:
        words = self._words[before : after + 1]
        if before < 0 or any(word.speaker != words[0].speaker for word in words):
            return TURN
        pause = max(following.start - word.end for word, following in pairwise(words))
        if pause >= LONGEST_PAUSE_S:
            return TURN
        marks = "".join(split_marks(word.word).closing for word in words[:-1])
        if len(words) > 2:  # commas and dashes around a filler are the filler's own
            marks = marks.replace(",", "").replace("—", "")
        elif self._sentences[before] != self._sentences[after]:
            return STOP
        if pause >= _SHORTEST_STOP_S:
            return STOP
        if marks or split_marks(words[-1].word).opening:
            return COMMA
        return PAUSE if pause >= _SHORTEST_PAUSE_S else JOINED


def _split_hyphens(core: str) -> list[str]:
    parts = re.split("[-\u2010\u2011]", core)
    is_spelt = all(part.isalpha() and (is_number(part) or part in ("and", "a", "point")) for part in parts)
    return parts if is_spelt and is_number(parts[0]) else [core]
