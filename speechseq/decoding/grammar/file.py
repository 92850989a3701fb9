"""The keys of a file of sentence templates in Home Assistant's format, and the check of its shape."""

import difflib
import re
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, get_args, get_origin

import msgspec
from hassil.util import is_template
from msgspec import Meta, Struct, field

from speechseq.decoding.grammar.yaml_items import Item, LineError

_MOST_MISTAKES = 5  # in one message
_Whole = Annotated[int, Meta(gt=-(10**18), lt=10**18, description="a whole number")]
_Step = Annotated[int, Meta(gt=0, description="a whole number above 0")]
_Factor = Annotated[float, Meta(gt=-1e18, lt=1e18, description="a number")]
_Fractions = Annotated[Literal["halves", "tenths"] | None, Meta(description="halves or tenths")]
_Switch = Annotated[bool, Meta(description="true or false")]
_English = Annotated[
    str, Meta(pattern=r"(?i)^en($|[-_])", description="en, as commands can only be in English")
]


class Template(NamedTuple):
    value: str | float
    line: int

    @property
    def text(self) -> str:
        return str(self.value).strip()


class _Section(Struct, kw_only=True, eq=False):
    """Its fields but `line` are keys."""

    place: ClassVar[str]
    ignored: ClassVar[tuple[str, ...]] = ()  # keys that only Home Assistant uses
    line: int = 0


class Range(_Section):
    place = "in a range"
    ignored = ("type", "digits", "words", "words_language")
    start: _Whole = field(name="from")
    to: _Whole
    step: _Step = 1
    fractions: _Fractions = None
    multiplier: _Factor = 1


class ListValue(_Section):
    place = "in a list's value"
    ignored = ("metadata",)
    said: Template = field(name="in")
    out: Any = None
    context: dict[str, Any] = {}


class SlotList(_Section):
    place = "in a list"
    values: list[ListValue] = []
    range: Range | None = None
    wildcard: _Switch = False


class Block(_Section):
    """Sentences that share their fixed slots."""

    place = "in a block of sentences"
    ignored = (
        "response",
        "metadata",
        "settings",
        "required_keywords",
        "inferred_domain",
        "name_domains",
        "example",
        "speech_to_phrase",
    )
    sentences: list[Template]
    slots: dict[str, Any] = {}
    requires_context: dict[str, Any] = {}
    excludes_context: dict[str, Any] = {}
    lists: dict[str, SlotList] = {}
    expansion_rules: dict[str, Template] = {}


class Intent(_Section):
    place = "in an intent"
    data: list[Block]


class _Responses(_Section):
    place = "under 'responses'"
    ignored = ("intents", "errors")


class _Settings(_Section):
    place = "under 'settings'"
    ignored = ("ignore_whitespace", "filter_with_regex")


class CommandFile(_Section):
    place = "at the top of the file"
    intents: dict[str, Intent]
    language: _English = "en"
    lists: dict[str, SlotList] = {}
    expansion_rules: dict[str, Template] = {}
    skip_words: list[Template] = []
    responses: _Responses | None = None
    settings: _Settings | None = None


def check_command_file(document: Item) -> CommandFile:
    if not isinstance(document.content, dict) or not document.content:
        raise LineError(document.line, "it has no 'intents:' with sentences under it")
    checker = _Checker()
    commands: CommandFile = checker.convert(document, CommandFile, "the file")
    if checker.mistakes:
        (line, cause), *others = sorted(checker.mistakes)
        raise LineError(line, "; ".join([cause, *(f"line {number}: {more}" for number, more in others)]))
    if not commands.intents:
        raise LineError(document.line, "it has no 'intents:' with sentences under it")
    return commands


class _Checker:
    """Converts items to the types above, and goes on after a mistake to find the others."""

    def __init__(self) -> None:
        self.mistakes: set[tuple[int, str]] = set()

    def convert(self, item: Item, shape: Any, name: str) -> Any:
        if len(self.mistakes) >= _MOST_MISTAKES:
            return None
        try:
            return self._convert(item, shape, name)
        except LineError as error:
            self.mistakes.add((error.line, str(error)))
            return None

    def _convert(self, item: Item, shape: Any, name: str) -> Any:
        content, origin, inner = item.content, get_origin(shape), get_args(shape)
        if shape is Any:
            return item.unwrap()
        if origin is Annotated:
            try:
                return msgspec.convert(item.unwrap(), shape, strict=False)
            except msgspec.ValidationError as error:
                raise LineError(
                    item.line, f"{name} must be {inner[1].description}, not {item.unwrap()!r:.40}"
                ) from error
        if origin is list:
            if not isinstance(content, list):
                raise LineError(item.line, f"{name} must be a list, with '- ' before each item")
            return [self.convert(each, inner[0], f"an item of {name}") for each in content]
        if origin not in (dict, None):  # an optional section
            shape = inner[0]
        if shape is ListValue and not isinstance(content, dict):
            said = self._convert(item, Template, name)
            return ListValue(said, None if is_template(said.text) else content)
        if shape is Template:
            if not isinstance(content, str | int | float):
                advice = "is empty" if content is None else "must be text; put it in quotes"
                raise LineError(item.line, f"{name} {advice}")
            return Template(content, item.line)
        if not isinstance(content, dict):
            raise LineError(item.line, f"{name} must have keys under it, each with a colon and no '- '")
        if origin is dict:
            return {key: self._convert_named(each, inner[1], key, name) for key, each in content.items()}
        return self._convert_section(content, shape, name, item.line)

    def _convert_named(self, item: Item, shape: Any, key: str, parent: str) -> Any:
        """The user chooses these keys, but would not choose one of the format's longer ones."""
        if re.fullmatch("(requires|excludes)_context|expansion_rules|skip_words", key) or (key, shape) == (
            "lists",
            Intent,
        ):
            self.mistakes.add((item.line, f"{key!r} is indented too far, under {parent}"))
            return None
        return self.convert(item, shape, f"{key!r:.40}")

    def _convert_section(self, items: dict[str, Item], shape: type[_Section], name: str, line: int) -> Any:
        fields, values, mistakes_before = _list_fields(shape), dict[str, Any](), len(self.mistakes)
        for key, item in items.items():
            if key in fields:
                if item.content is not None:
                    values[fields[key].name] = self.convert(item, fields[key].type, repr(key))
            elif key in shape.ignored or (shape is CommandFile and item.has_anchor):
                continue  # users keep what they alias under keys of their own
            elif len(self.mistakes) < _MOST_MISTAKES:
                self.mistakes.add(
                    (item.line, f"{key!r:.40} is no key {shape.place} ({_advise(key, item, shape)})")
                )
        if len(self.mistakes) > mistakes_before:
            return None
        if missing := [key for key, each in fields.items() if each.required and each.name not in values]:
            raise LineError(line, f"{name} has no {missing[0]!r} with something under it")
        return shape(**values, line=line)


@cache
def _list_fields(shape: type[_Section]) -> dict[str, msgspec.structs.FieldInfo]:
    return {each.encode_name: each for each in msgspec.structs.fields(shape) if each.name != "line"}


def _advise(key: str, item: Item, shape: type[_Section]) -> str:
    if isinstance(item.content, dict) and "data" in item.content:
        return "if it is an intent, it belongs directly under 'intents'"
    keys = {other: [*_list_fields(other), *other.ignored] for other in _Section.__subclasses__()}
    if places := [other.place for other in keys if key in keys[other]]:
        return f"it belongs {' or '.join(places)}; check its indentation"
    if alike := difflib.get_close_matches(key.lower(), keys[shape], 1):
        return f"did you mean {alike[0]!r}?"
    return f"the keys are {', '.join(_list_fields(shape) or shape.ignored)}"
