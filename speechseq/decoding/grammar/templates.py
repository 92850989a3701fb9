"""Compiles sentence templates, as hassil parses them, into a graph. No sentence is ever listed."""

import os
import re
from collections import ChainMap
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from hassil import expression as syntax
from hassil.parse_expression import parse_sentence
from hassil.parser import ParseError
from hassil.util import check_excluded_context, check_required_context, is_template

from speechseq.decoding.grammar.file import (
    Block,
    CommandFile,
    ListValue,
    Range,
    SlotList,
    Template,
    check_command_file,
)
from speechseq.decoding.grammar.graph import (
    ANY_REST,
    ANY_START,
    RETURN,
    Call,
    Meaning,
    Node,
    SlotEnd,
    SlotStart,
    Written,
    merge_nodes,
)
from speechseq.decoding.grammar.spelling import GAP, add_text, build_range, count_numbers
from speechseq.decoding.grammar.yaml_items import LineError, parse_yaml
from speechseq.errors import SpeechseqError
from speechseq.files import problem, read_text

_LARGEST_MEGABYTES = 1
_LONGEST_TEMPLATE_CHARACTERS = 5000
_DEEPEST = 100  # brackets and rules inside each other
_TOO_DEEP = "it is nested too deeply"
# Ranges and permutations take little room in a file, and much in the graph.
_MOST_NUMBERS = 30_003  # in a file
_FREELY_PERMUTED, _MOST_PERMUTED = 4, 8
_MOST_SUBSETS_IN_SENTENCE, _MOST_SUBSETS_IN_FILE = 2**_MOST_PERMUTED, 16 * 2**_MOST_PERMUTED
_BRACKETS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_REFERS = re.compile("[<{]")
_Reference = syntax.RuleReference | syntax.ListReference


def compile_file(path: str | os.PathLike[str]) -> tuple[Node, tuple[str, ...]]:
    """The start of the graph, and the names of the intents."""
    path = Path(os.path.expanduser(path))  # noqa: PTH111
    text = read_text(path, _LARGEST_MEGABYTES)
    # With all that aliases and blocks repeat written out.
    most_characters = len(text) + min(2000 + 10 * len(text), 400_000)
    try:
        file = check_command_file(parse_yaml(text, most_characters))
        return _Compiler(file, most_characters).compile(), tuple(file.intents)
    except LineError as error:
        raise problem(path, error.line, str(error)) from error


@contextmanager
def _naming(place: str, line: int) -> Iterator[None]:
    """The message gives the innermost line, and the way there if that is short."""
    try:
        yield
    except LineError as error:
        raise LineError(error.line, f"{place}: " * (len(str(error)) < 200) + str(error)) from None
    except SpeechseqError as error:
        raise LineError(line, f"{place}: {error}") from error


class _Parsed(NamedTuple):
    expression: syntax.Expression
    references: tuple[str, ...]  # as "<rule>" and "{list}"
    depth: int
    subsets: int  # of the parts of its long permutations


def _parse(text: str) -> _Parsed:
    if not 0 < len(text) <= _LONGEST_TEMPLATE_CHARACTERS:
        raise SpeechseqError(f"it must have from 1 to {_LONGEST_TEMPLATE_CHARACTERS} characters")
    # hassil takes some unpaired brackets for text, and does not say which one is wrong.
    opened, depth = list[str](), 0
    for character in re.sub(r"\\.", "", text):
        if character in _BRACKETS:
            opened.append(character)
            depth = max(depth, len(opened))
        elif character in _BRACKETS.values() and not (opened and _BRACKETS[opened.pop()] == character):
            raise SpeechseqError(f"its {character!r} closes no bracket of that kind")
    if opened:
        raise SpeechseqError(f"its {opened[-1]!r} is never closed")
    if depth > _DEEPEST:
        raise SpeechseqError(_TOO_DEEP)
    try:
        expression = parse_sentence(text).expression
    except (ParseError, AssertionError) as error:
        raise SpeechseqError("it is not a template; look for brackets with nothing in them") from error
    parts = list(_list_parts(expression))
    references = [_name(part) for part in parts if isinstance(part, _Reference)]
    lengths = [len(part.items) for part in parts if isinstance(part, syntax.Permutation)]
    if max(lengths, default=0) > _MOST_PERMUTED:
        raise SpeechseqError(f"a permutation can have {_MOST_PERMUTED} parts")
    subsets = sum(2**length for length in lengths if length > _FREELY_PERMUTED)
    return _Parsed(expression, tuple(dict.fromkeys(references)), depth, subsets)


def _list_parts(part: syntax.Expression) -> Iterator[syntax.Expression]:
    yield part
    for item in part.items if isinstance(part, syntax.Group) else ():
        yield from _list_parts(item)


def _name(part: _Reference) -> str:
    if isinstance(part, syntax.RuleReference):
        return f"<{part.rule_name.strip()}>"
    return f"{{{part.list_name.strip()}}}"


class _Budget:
    def __init__(self, amount: int, refusal: str) -> None:
        self._left, self._refusal = amount, refusal

    def spend(self, amount: int) -> None:
        self._left -= amount
        if self._left < 0:
            raise SpeechseqError(self._refusal)


class _Subgraph(NamedTuple):
    start: Node
    depth: int
    subsets: int


class _Choice(NamedTuple):
    """The values of a list that fit a block's context."""

    values: list[ListValue]
    referring: dict[ListValue, Template]  # those that refer to rules or lists


class _Compiler:
    """Each `_add` goes on from a node, and gives the node at which it ends.

    A block can have rules, lists and a context of its own. A rule or list is built again for it only if
    these change what that holds.
    """

    def __init__(self, file: CommandFile, most_characters: int) -> None:
        self._file = file
        self._parsed: dict[str, _Parsed] = {}
        self._choices: dict[tuple[SlotList, str], _Choice] = {}
        self._values: dict[ListValue, Node] = {}
        self._built: dict[Hashable, _Subgraph] = {}
        self._scopes: dict[Hashable, dict[str, _Subgraph]] = {}
        self._open: list[str] = []
        self._characters = _Budget(
            most_characters,
            "too much is repeated for blocks with their own rules, lists or context; join such blocks",
        )
        self._numbers = _Budget(_MOST_NUMBERS, f"a file's ranges can have {_MOST_NUMBERS} numbers in all")
        self._subsets = _Budget(
            _MOST_SUBSETS_IN_FILE,
            "the file has too many long permutations; shorten them, or make one a rule and use that",
        )

    def compile(self) -> Node:
        start, after = Node(), Node()
        before = self._add_skip_words(start)
        self._add_skip_words(after).skip(to=RETURN)
        for name, intent in self._file.intents.items():
            if not any(block.sentences for block in intent.data):
                raise LineError(intent.line, f"the intent {name} has no sentences")
            for block in intent.data:
                self._enter(block)
                for sentence in block.sentences:
                    with _naming(f"the sentence {sentence.value!r:.200} of {name}", sentence.line):
                        self._add_template(sentence, before.skip(Meaning(name, block.slots))).skip(to=after)
        return start

    def _enter(self, block: Block) -> None:
        self._block = block
        self._lists = ChainMap(block.lists, self._file.lists)
        self._rules = ChainMap(block.expansion_rules, self._file.expansion_rules)
        self._context = repr((block.requires_context, block.excludes_context))
        self._scope = self._scopes.setdefault(
            block if block.lists or block.expansion_rules else self._context, {}
        )

    def _add_skip_words(self, node: Node) -> Node:
        """Any number of them."""
        for words in self._file.skip_words:
            with _naming("skip_words", words.line):
                add_text(f" {words.text} ", node.skip()).skip(to=node)
        return node.skip()

    def _add_template(self, template: Template, node: Node) -> Node:
        self._characters.spend(len(template.text))
        self._resolve(template)
        parsed = self._parsed[template.text]
        self._subsets.spend(parsed.subsets)
        return self._add(parsed.expression, node)

    def _add(self, part: syntax.Expression, node: Node) -> Node:
        if isinstance(part, syntax.TextChunk):
            return add_text(part.text, node)
        if isinstance(part, _Reference):
            slot = SlotStart(part.slot_name.strip()) if isinstance(part, syntax.ListReference) else None
            return node.skip(Call(self._scope[_name(part)].start, slot))
        if isinstance(part, syntax.Permutation):
            return self._add_permutation(part.items, node)
        if isinstance(part, syntax.Alternative):
            end = Node()
            for item in part.items:
                self._add(item, node.skip()).skip(to=end)
            return end
        assert isinstance(part, syntax.Group)
        for item in part.items:
            node = self._add(item, node)
        return node

    def _add_permutation(self, items: list[syntax.Expression], node: Node) -> Node:
        """One node for each subset of the items that has been said."""
        subsets = [node.skip(), *(Node() for _ in range(2 ** len(items) - 1))]
        for index, item in enumerate(items):
            call = Call(Node())
            self._add(item, call.subgraph).skip(to=RETURN)
            for said, subset in enumerate(subsets):
                if not said >> index & 1:
                    subset.skip(call, subsets[said | 1 << index])
        return subsets[-1]

    def _resolve(self, template: Template) -> tuple[tuple[_Subgraph, ...], int, int]:
        """What it refers to in this block, and its depth and subsets with those."""
        if template.text not in self._parsed:
            self._parsed[template.text] = _parse(template.text)
        _, references, depth, subsets = self._parsed[template.text]
        self._characters.spend(1 + len(references))
        for reference in references:
            if reference in self._scope:
                continue
            if reference in self._open or len(self._open) > _DEEPEST:
                raise SpeechseqError(
                    f"{reference} refers to itself" if reference in self._open else _TOO_DEEP
                )
            self._open.append(reference)
            find = self._find_rule if reference[0] == "<" else self._find_list
            self._scope[reference] = find(reference[1:-1])
            self._open.pop()
        subgraphs = tuple(self._scope[reference] for reference in references)
        if (depth := depth + max((subgraph.depth for subgraph in subgraphs), default=0)) > _DEEPEST:
            raise SpeechseqError(_TOO_DEEP)
        if (subsets := subsets + sum(subgraph.subsets for subgraph in subgraphs)) > _MOST_SUBSETS_IN_SENTENCE:
            raise SpeechseqError("it has too many long permutations for one sentence; shorten them")
        return subgraphs, depth, subsets

    def _find(self, key: Hashable, build: Callable[[], Node], templates: Iterable[Template]) -> _Subgraph:
        """It is built once for each `key` and for all that its templates refer to."""
        resolved = tuple(self._resolve(template) for template in templates)
        if (key, resolved) not in self._built:
            _, depths, subsets = zip(*resolved, ((), 0, 0), strict=True)
            self._built[key, resolved] = _Subgraph(build(), max(depths), max(subsets))
        return self._built[key, resolved]

    def _find_rule(self, name: str) -> _Subgraph:
        if name not in self._rules:
            raise SpeechseqError(f"there is no <{name}> under 'expansion_rules'")
        rule = self._rules[name]
        with _naming(f"the rule <{name}>", rule.line):
            return self._find(rule.text, partial(self._build_rule, rule), [rule])

    def _build_rule(self, rule: Template) -> Node:
        self._add_template(rule, start := Node()).skip(to=RETURN)
        return start

    def _find_list(self, name: str) -> _Subgraph:
        if inline := re.fullmatch(r"(\d{1,9})\.\.(\d{1,9})(?:,([1-9]\d{0,8}))?", name):
            return self._find_range(Range(int(inline[1]), int(inline[2]), int(inline[3] or 1)))
        if name not in self._lists:
            raise SpeechseqError(f"there is no {{{name}}} under 'lists'")
        slot_list = self._lists[name]
        with _naming(f"the list {{{name}}}", slot_list.line):
            if slot_list.values:
                choice = self._choose_values(slot_list)
                return self._find(
                    (slot_list, self._context), partial(self._build_values, choice), choice.referring.values()
                )
            if slot_list.range:
                return self._find_range(slot_list.range)
            if slot_list.wildcard:
                return self._find(None, _build_wildcard, [])
            raise SpeechseqError("it needs 'values', 'range' or 'wildcard: true'")

    def _find_range(self, numbers: Range) -> _Subgraph:
        key = numbers.start, numbers.to, numbers.step, numbers.fractions, numbers.multiplier
        return self._find(key, partial(self._build_range, numbers), [])

    def _build_range(self, numbers: Range) -> Node:
        self._numbers.spend(count_numbers(numbers))
        return build_range(numbers)

    def _choose_values(self, slot_list: SlotList) -> _Choice:
        if (slot_list, self._context) not in self._choices:
            self._characters.spend(len(slot_list.values))
            values = [value for value in slot_list.values if self._fits_context(value.context)]
            referring = {value: value.said for value in values if _REFERS.search(value.said.text)}
            self._choices[slot_list, self._context] = _Choice(values, referring)
        return self._choices[slot_list, self._context]

    def _fits_context(self, context: dict[str, Any]) -> bool:
        return not context or (
            check_required_context(self._block.requires_context, context, allow_missing_keys=True)
            and check_excluded_context(self._block.excludes_context, context)
        )

    def _build_values(self, choice: _Choice) -> Node:
        self._characters.spend(len(choice.values))
        for value in choice.values:
            if value not in self._values or value in choice.referring:
                with _naming(f"the value {value.said.value!r:.200}", value.said.line):
                    self._values[value] = self._build_value(value)
        return merge_nodes([self._values[value] for value in choice.values])

    def _build_value(self, value: ListValue) -> Node:
        if not (text := value.said.text):
            raise SpeechseqError("it is empty")
        start = Node()
        if is_template(text):
            self._add_template(value.said, start).skip(SlotEnd(value.out), RETURN)
        else:
            self._characters.spend(len(text))
            add_text(text, start).skip(SlotEnd(value.out), RETURN)
        return start


def _build_wildcard() -> Node:
    inside = (start := Node()).skip(GAP).spell(ANY_START)
    inside.letters = {ANY_START: inside, ANY_REST: inside}
    inside.skip(Written(None)).skip(SlotEnd(None)).skip(GAP, RETURN)
    return start
