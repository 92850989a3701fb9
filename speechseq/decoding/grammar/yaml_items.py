"""Parses YAML into items that know their lines. All that it gives is fit for JSON, as slots must be."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import yaml

from speechseq.errors import SpeechseqError

_DEEPEST = 30
_TOO_DEEP = "its items are nested too deeply"
_STANDARD_TAG = "tag:yaml.org,2002:"
# Fewer than in YAML 1.1, which would read the words "on" and "no" as switches, and 7:30 as 450.
_TYPES: dict[str, tuple[re.Pattern[str], Callable[[str], Any]]] = {
    "bool": (re.compile("true|True|false|False"), lambda text: text.lower() == "true"),
    "null": (re.compile("~|null|"), lambda text: None),
    "int": (re.compile("-?(?:0|[1-9][0-9]{0,17})"), int),
    "float": (re.compile(r"-?[0-9]{1,18}\.[0-9]+"), float),
}


class LineError(SpeechseqError):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


class Item(NamedTuple):
    line: int  # of its key, if it has one
    content: "str | float | list[Item] | dict[str, Item] | None"
    size: int = 1  # in characters, with aliases written out
    depth: int = 0
    has_anchor: bool = False

    def unwrap(self) -> Any:
        if isinstance(self.content, dict):
            return {key: item.unwrap() for key, item in self.content.items()}
        return [item.unwrap() for item in self.content] if isinstance(self.content, list) else self.content


def parse_yaml(text: str, most_characters: int) -> Item:
    """Aliases can make a small file stand for any amount, so `most_characters` counts what they stand for."""
    if odd := yaml.reader.Reader.NON_PRINTABLE.search(text) or re.search(r"(?m)^[ -]*(\w+:)?\xa0", text):
        cause = f"it has the invisible character {odd[0][-1]!r}; remove it, or put a plain space there"
        raise LineError(text.count("\n", 0, odd.start()) + 1, cause)
    lines = text.splitlines() or [""]
    events = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    try:
        return _Composer(events, lines, most_characters).read_document()
    except yaml.MarkedYAMLError as error:
        is_unclosed = re.search("quoted|flow|simple key", error.context or "")
        mark = error.context_mark if is_unclosed else error.problem_mark
        index = min(mark.line if mark else 0, len(lines) - 1)
        advice = "Check the indentation, and put sentences in quotes"
        cause = f"{lines[index].strip()!r:.200} is not YAML: {error.problem}"
        raise LineError(
            index + 1, f"{cause}. {'Indent with spaces' if chr(9) in lines[index] else advice}"
        ) from error


class _Composer:
    def __init__(self, events: Iterator[Any], lines: list[str], most_characters: int) -> None:
        self._events, self._lines, self._most_characters = events, lines, most_characters
        self._anchors: dict[str, Item] = {}

    def read_document(self) -> Item:
        document = Item(1, None)
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and (item := self._read(event, 0)).content is not None:
                if document.content is not None:
                    raise LineError(item.line, "a second document begins here; join the two into one")
                document = item
        return document

    def _read(self, event: Any, depth: int) -> Item:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise LineError(line, f"there is no &{event.anchor:.40} before *{event.anchor:.40}")
            return self._anchors[event.anchor]
        if depth > _DEEPEST:
            raise LineError(line, _TOO_DEEP)
        if event.anchor:
            self._anchors[event.anchor] = Item(line, None, depth=_DEEPEST)  # for an alias inside itself
        if isinstance(event, yaml.ScalarEvent):
            item = Item(line, self._read_scalar(event, line), len(event.value) + 1)
        else:
            item = self._read_collection(event, line, depth)
        if event.anchor:
            item = self._anchors[event.anchor] = item._replace(has_anchor=True)
        return item

    def _read_scalar(self, event: Any, line: int) -> Any:
        if not event.style:  # YAML would add an item that is indented too far to the text above it
            for index in range(line, min(event.end_mark.line + 1, len(self._lines))):
                if self._lines[index].lstrip().startswith("- "):
                    raise LineError(index + 1, "this item is indented further than the one above it")
        tag = (event.tag or "").removeprefix(_STANDARD_TAG)
        if tag == "str" or (event.style and not tag):
            return event.value
        for name, (pattern, convert) in _TYPES.items():
            if tag in ("", name) and pattern.fullmatch(event.value):
                return convert(event.value)
        if tag:
            raise LineError(line, f"{event.value!r:.40} cannot have the tag {tag!r:.40}; remove the tag")
        return event.value

    def _read_collection(self, start: Any, line: int, depth: int) -> Item:
        if start.tag not in (None, f"{_STANDARD_TAG}map", f"{_STANDARD_TAG}seq"):
            raise LineError(line, f"the tag {start.tag!r:.40} is not known; remove it")
        is_mapping, items, size = isinstance(start, yaml.MappingStartEvent), list[Item](), 1
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            if is_mapping and len(items) % 2 == 0 and isinstance(event, yaml.ScalarEvent):
                event.tag = "str"  # a key is text
            items.append(item := self._read(event, depth + 1))
            if (size := size + item.size) > self._most_characters:
                raise LineError(event.start_mark.line + 1, "its aliases stand for too much text")
            if item.depth >= _DEEPEST:
                raise LineError(event.start_mark.line + 1, _TOO_DEEP)
        deepest, has_anchor = max((item.depth for item in items), default=0), any(i.has_anchor for i in items)
        return Item(line, _pair_up(items) if is_mapping else items, size, deepest + 1, has_anchor)


def _pair_up(items: list[Item]) -> dict[str, Item]:
    merged, own = dict[str, Item](), dict[str, Item]()
    for key, value in zip(items[::2], items[1::2], strict=True):
        if not isinstance(key.content, str):
            raise LineError(key.line, "a key must be text; put a sentence with brackets in quotes")
        if key.content in own:  # the second would silently replace the first
            raise LineError(key.line, f"it has {key.content!r:.40} a second time")
        if key.content != "<<":
            own[key.content] = value._replace(line=key.line)
            continue
        for source in reversed(value.content) if isinstance(value.content, list) else [value]:
            if not isinstance(source.content, dict):
                raise LineError(key.line, "'<<' takes an alias of something with keys")
            merged |= source.content
    return merged | own
