"""Adds words and ranges of numbers to a graph, in each way that they can be said."""

import re
from functools import partial

from speechseq.decoding.grammar.file import Range
from speechseq.decoding.grammar.graph import RETURN, LazyNode, Node, SlotEnd, Written, letters_in
from speechseq.decoding.spoken_forms import MARKS, spoken_forms
from speechseq.errors import SpeechseqError

GAP = Written(" ")
_MOST_NUMBERS = 10_001  # in a range
_FRACTIONS = {None: [0], "halves": [0, 5], "tenths": list(range(10))}
_Said = tuple[str, str, float]  # a number's letters, words and value


def add_text(text: str, node: Node) -> Node:
    for word in re.findall(r"\s+|\S+", text):
        if word.isspace():
            node = node.skip(GAP)
        elif MARKS.sub("", word).strip("'_"):
            forms, end = _say(word), Node()
            written = word.lower().strip('.,!?;:"“”') if any(map(str.isalnum, word)) else f" {forms[0]} "
            for letters in dict.fromkeys(map(letters_in, forms)):
                node.spell(letters).skip(Written(written), end)
            node = end
    return node


def count_numbers(numbers: Range) -> int:
    wholes = (numbers.to - numbers.start) // numbers.step + 1
    if not 0 < (count := (wholes - 1) * len(_FRACTIONS[numbers.fractions]) + 1) <= _MOST_NUMBERS:
        raise SpeechseqError(f"a range goes upwards, and can have {_MOST_NUMBERS} numbers")
    return count


def build_range(numbers: Range) -> Node:
    said: list[_Said] = []
    for whole in range(numbers.start, numbers.to + 1, numbers.step):
        for tenths in _FRACTIONS[numbers.fractions] if whole < numbers.to else [0]:
            number = round(whole + tenths / 10, 1) if tenths else whole
            value = round(number * numbers.multiplier, 9)
            said += [(letters_in(form), form, value) for form in _say_number(number)]
    return _build_trie(said, 0)


def _build_trie(said: list[_Said], spelt: int) -> Node:
    """Lazily, since a search enters few of its branches."""
    node, branches = Node(), dict[str, list[_Said]]()
    for entry in said:
        letters, form, value = entry
        if len(letters) == spelt:
            node.skip(Written(form)).skip(SlotEnd(value), RETURN)
        else:
            branches.setdefault(letters[spelt], []).append(entry)
    for letter, branch in branches.items():
        node.letters[letter] = LazyNode(partial(_build_trie, branch, spelt + 1))
    return node


def _say_number(number: float) -> list[str]:
    if number < 0:
        return [f"{sign} {form}" for sign in ("minus", "negative") for form in _say_number(-number)]
    forms = _say(str(number))
    if number % 1 == 0.5:
        forms += [f"{form} and a half" for form in _say(str(int(number)))]
    return forms + [f"a{form[3:]}" for form in forms if form.startswith(("one hundred", "one thousand"))]


def _say(word: str) -> list[str]:
    try:
        return [form for [form] in spoken_forms(word)]
    except SpeechseqError as error:
        raise SpeechseqError(
            f"{word!r:.40} cannot be said; write it in Latin letters, as it sounds"
        ) from error
