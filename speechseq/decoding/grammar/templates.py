"""Compiles sentence templates, as hassil parses them, into a graph. No sentence is ever listed."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hassil import expression as syntax
from hassil.parse_expression import parse_sentence
from hassil.parser import ParseError
from hassil.util import check_excluded_context, check_required_context, is_template

from speechseq.decoding.grammar.file import (
    Block,
    CommandFile,
    IntentBlocks,
    ListValue,
    Range,
    SlotList,
    check_shape,
    read_command_file,
)
from speechseq.decoding.grammar.graph import (
    ANY_REST,
    ANY_START,
    Meaning,
    Node,
    SlotEnd,
    SlotStart,
    Written,
    letters_in,
)
from speechseq.decoding.spoken_forms import MARKS, spoken_forms
from speechseq.errors import SpeechseqError

_MOST_NUMBERS = 10_001  # in a range
_MOST_PERMUTED = 8
_LONGEST_TEMPLATE = 5000
_BRACKETS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_FRACTIONS = {None: [0], "halves": [0, 5], "tenths": list(range(10))}
_GAP = Written(" ")


def compile_file(path: str | os.PathLike[str]) -> tuple[Node, tuple[str, ...]]:
    """The start of the graph, and the names of the intents."""
    with _naming(os.fspath(path)):
        file = read_command_file(Path(os.path.expanduser(path)))  # noqa: PTH111
        start, end, shared = Node(), Node(returns=True), dict[object, Node]()
        compiler = _Compiler(file, Block([]), shared)
        with _naming("skip_words"):
            before, after = compiler.add_skip_words(start), Node()
            compiler.add_skip_words(after).skip(to=end)
        for intent, content in file.intents.items():
            blocks = check_shape(content, IntentBlocks, f"the intent {intent}").data
            if not any(block.sentences for block in blocks):
                raise SpeechseqError(f"the intent {intent} has no sentences")
            for block in blocks:
                compiler = _Compiler(file, block, shared)
                for sentence in block.sentences:
                    with _naming(f"the sentence {sentence!r:.200} of {intent}"):
                        first = before.skip(Meaning(intent, block.slots))
                        compiler.add(_parse(sentence), first).skip(to=after)
    return start, tuple(file.intents)


@contextmanager
def _naming(place: str) -> Iterator[None]:
    try:
        yield
    except SpeechseqError as error:
        raise SpeechseqError(f"{place}: {error}") from error
    except RecursionError as error:
        raise SpeechseqError(f"{place}: it is nested too deeply") from error


def _parse(template: object) -> syntax.Expression:
    if isinstance(template, bool) or not isinstance(template, str | int | float):
        raise SpeechseqError("it must be text; put it in quotes")
    if not (text := str(template).strip()) or len(text) > _LONGEST_TEMPLATE:
        raise SpeechseqError(f"it must have from 1 to {_LONGEST_TEMPLATE} characters")
    # hassil takes some unpaired brackets for text, and does not say which one is wrong.
    opened: list[str] = []
    for character in re.sub(r"\\.", "", text):
        if character in _BRACKETS:
            opened.append(character)
        elif character in _BRACKETS.values() and not (opened and _BRACKETS[opened.pop()] == character):
            raise SpeechseqError(f"its {character!r} closes no bracket of that kind")
    if opened:
        raise SpeechseqError(f"its {opened[-1]!r} is never closed")
    try:
        return parse_sentence(text).expression
    except (ParseError, AssertionError) as error:
        raise SpeechseqError("it is not a template; look for brackets with nothing in them") from error


class _Compiler:
    """For one block of sentences. Each `add` goes on from a node, and gives the node at which it ends."""

    def __init__(self, file: CommandFile, block: Block, shared: dict[object, Node]) -> None:
        self._file, self._block = file, block
        self._lists = (file.lists or {}) | block.lists
        self._rules = (file.expansion_rules or {}) | block.expansion_rules
        self._subgraphs = {} if block.lists or block.expansion_rules else shared
        self._context = repr((block.requires_context, block.excludes_context))
        self._open: list[str] = []

    def add(self, part: syntax.Expression, node: Node) -> Node:
        if isinstance(part, syntax.TextChunk):
            return _add_text(part.text, node)
        if isinstance(part, syntax.RuleReference):
            return node.enter(self._subgraph(f"<{part.rule_name.strip()}>"))
        if isinstance(part, syntax.ListReference):
            slot = node.skip(SlotStart(part.slot_name.strip()))
            return slot.enter(self._subgraph(f"{{{part.list_name.strip()}}}"))
        if isinstance(part, syntax.Permutation):
            return self._add_permutation(part.items, node)
        if isinstance(part, syntax.Alternative):
            end = Node()
            for item in part.items:
                self.add(item, node.skip()).skip(to=end)
            return end
        assert isinstance(part, syntax.Group)
        for item in part.items:
            node = self.add(item, node)
        return node

    def add_skip_words(self, node: Node) -> Node:
        """Any number of them."""
        for words in self._file.skip_words or ():
            _add_text(f" {words} ", node.skip()).skip(to=node)
        return node.skip()

    def _add_permutation(self, items: list[syntax.Expression], node: Node) -> Node:
        """One node for each subset of the items that has been said."""
        if len(items) > _MOST_PERMUTED:
            raise SpeechseqError(f"a permutation can have {_MOST_PERMUTED} parts")
        subsets = [node.skip(), *(Node() for _ in range(2 ** len(items) - 1))]
        for index, item in enumerate(items):
            self.add(item, start := Node()).skip(to=Node(returns=True))
            for said, subset in enumerate(subsets):
                if not said >> index & 1:
                    subset.enter(start).skip(to=subsets[said | 1 << index])
        return subsets[-1]

    def _subgraph(self, reference: str) -> Node:
        if reference in self._open:
            raise SpeechseqError(f"{reference} refers to itself")
        if (key := (reference, self._context)) not in self._subgraphs:
            self._open.append(reference)
            build = self._build_rule if reference[0] == "<" else self._build_list
            build(reference[1:-1], start := Node(), Node(returns=True))
            self._subgraphs[key] = start
            self._open.pop()
        return self._subgraphs[key]

    def _build_rule(self, name: str, start: Node, end: Node) -> None:
        if name not in self._rules:
            raise SpeechseqError(f"there is no <{name}> under 'expansion_rules'")
        with _naming(f"the rule <{name}>"):
            self.add(_parse(self._rules[name]), start).skip(to=end)

    def _build_list(self, name: str, start: Node, end: Node) -> None:
        if inline := re.fullmatch(r"(\d{1,9})\.\.(\d{1,9})(?:,([1-9]\d{0,8}))?", name):
            return _add_range(Range(int(inline[1]), int(inline[2]), int(inline[3] or 1)), start, end)
        if name not in self._lists:
            raise SpeechseqError(f"there is no {{{name}}} under 'lists'")
        slot_list = check_shape(self._lists[name], SlotList, f"the list {{{name}}}")
        with _naming(f"the list {{{name}}}"):
            if slot_list.values:
                for value in slot_list.values:
                    self._add_value(value if isinstance(value, ListValue) else _as_value(value), start, end)
            elif slot_list.range:
                _add_range(slot_list.range, start, end)
            elif slot_list.wildcard:
                inside = start.skip(_GAP).spell(ANY_START)
                inside.letters = {ANY_START: inside, ANY_REST: inside}
                inside.skip(Written(None)).skip(SlotEnd(None)).skip(_GAP, end)
            else:
                raise SpeechseqError("it needs 'values', 'range' or 'wildcard: true'")
        return None

    def _add_value(self, value: ListValue, start: Node, end: Node) -> None:
        if value.context and not (
            check_required_context(self._block.requires_context, value.context, allow_missing_keys=True)
            and check_excluded_context(self._block.excludes_context, value.context)
        ):
            return
        with _naming(f"the value {value.said!r:.200}"):
            if not (said := str(value.said).strip()):
                raise SpeechseqError("it is empty")
            last = self.add(_parse(said), start) if is_template(said) else _add_text(said, start)
        last.skip(SlotEnd(value.out), end)


def _as_value(said: Any) -> ListValue:
    return ListValue(said, None if is_template(str(said)) else said)


def _add_text(text: str, node: Node) -> Node:
    for word in re.findall(r"\s+|\S+", text):
        if word.isspace():
            node = node.skip(_GAP)
        elif MARKS.sub("", word).strip("'_"):
            forms, end = _say(word), Node()
            written = word.lower().strip('.,!?;:"') if any(map(str.isalnum, word)) else f" {forms[0]} "
            for letters in dict.fromkeys(map(letters_in, forms)):
                node.spell(letters).skip(Written(written), end)
            node = end
    return node


def _add_range(numbers: Range, start: Node, end: Node) -> None:
    wholes, fractions = range(numbers.start, numbers.to + 1, numbers.step), _FRACTIONS[numbers.fractions]
    if not wholes or wholes[_MOST_NUMBERS // len(fractions) :]:
        raise SpeechseqError(f"a range goes upwards, and can have {_MOST_NUMBERS} numbers")
    for whole in wholes:
        for tenths in fractions if whole < numbers.to else [0]:
            number = round(whole + tenths / 10, 1) if tenths else whole
            value = number if numbers.multiplier is None else round(number * numbers.multiplier, 9)
            forms = _say_number(number)
            for form in forms:
                start.spell(letters_in(form)).skip(Written(form)).skip(SlotEnd(value), end)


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
