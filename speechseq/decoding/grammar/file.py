"""Reads a file of sentence templates in Home Assistant's format, and checks its shape."""

import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, TypeVar

import msgspec
import yaml
from msgspec import Meta, Struct, field

from speechseq.errors import SpeechseqError, cause_of

_LARGEST_BYTES = 1_000_000
_MOST_ITEMS, _DEEPEST = 300_000, 30  # aliases can make a small file stand for any number
_Shape = TypeVar("_Shape")
Template = str | int | float


class Range(Struct):
    start: int = field(name="from")
    to: int
    step: Annotated[int, Meta(gt=0)] = 1
    fractions: Literal["halves", "tenths"] | None = None
    multiplier: float | None = None


class ListValue(Struct):
    said: Template = field(name="in")
    out: Any = None
    context: dict[str, Any] | None = None


class SlotList(Struct):
    values: list[Template | ListValue] | None = None
    range: Range | None = None
    wildcard: bool = False


class Block(Struct):
    """Sentences that share their fixed slots."""

    sentences: list[Any]
    slots: dict[str, Any] = {}
    requires_context: dict[str, Any] = {}
    excludes_context: dict[str, Any] = {}
    lists: dict[str, Any] = {}
    expansion_rules: dict[str, Any] = {}


class IntentBlocks(Struct):
    data: list[Block]


class CommandFile(Struct):
    intents: dict[str, Any]
    language: str = "en"
    lists: dict[str, Any] | None = None
    expansion_rules: dict[str, Any] | None = None
    skip_words: list[str] | None = None


class _Loader(yaml.SafeLoader):
    """YAML 1.1 would read the words "on" and "no" as switches, and 7:30 as 450."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        names = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in names:  # the second would silently replace the first
                    raise SpeechseqError(f"line {key.start_mark.line + 1} has {key.value!r} a second time")
                names.add(key.value)
                key.tag = "tag:yaml.org,2002:str"
        return super().construct_mapping(node, deep)


for _tag, _pattern in {
    "bool": "true|True|false|False",
    "null": "~|null|",
    "int": "-?(?:0|[1-9][0-9]{0,17})",
    "float": r"-?[0-9]{1,18}\.[0-9]+",
    "merge": "<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(rf"(?:{_pattern})\Z"), None)


def read_command_file(path: Path) -> CommandFile:
    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST_BYTES + 1)
    except OSError as error:
        raise SpeechseqError(f"it cannot be read: {cause_of(error)}") from error
    if len(content) > _LARGEST_BYTES:
        raise SpeechseqError(f"a file of commands can have {_LARGEST_BYTES // 10**6} MB")
    try:
        document = yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        raise SpeechseqError(_describe(error)) from error
    except yaml.YAMLError as error:
        raise SpeechseqError("it is not text in UTF-8; save it as that") from error
    except (RecursionError, ValueError) as error:
        raise SpeechseqError(f"it is not YAML that can be read: {cause_of(error)}") from error
    if not (isinstance(document, dict) and document.get("intents")):
        raise SpeechseqError("it has no 'intents:' with sentences under it")
    _check_plain(document)
    commands = check_shape(document, CommandFile, "the file")
    if not re.match(r"en($|[-_])", commands.language, re.IGNORECASE):
        raise SpeechseqError(f"its language is {commands.language!r}, and commands can only be in English")
    return commands


def check_shape(value: object, shape: type[_Shape], name: str) -> _Shape:
    try:
        return msgspec.convert(value, shape, strict=False)
    except msgspec.ValidationError as error:
        raise SpeechseqError(f"{name} is not laid out as it should be: {error}") from error


def _check_plain(document: object) -> None:
    """Slots go into events, so all must be fit for JSON."""
    waiting, count = [(document, 0)], 0
    while waiting:
        value, depth = waiting.pop()
        if (count := count + 1) > _MOST_ITEMS or depth > _DEEPEST:
            raise SpeechseqError("it holds too many items, or they are nested too deeply")
        if isinstance(value, dict | list):
            waiting += [(item, depth + 1) for item in (value.values() if isinstance(value, dict) else value)]
        elif not isinstance(value, str | int | float | None):
            raise SpeechseqError(f"it holds {value!r:.40}, which is neither text nor a number")


def _describe(error: yaml.MarkedYAMLError) -> str:
    mark = error.problem_mark
    if mark is None or mark.buffer is None:
        return f"it is not YAML: {error.problem}"
    if error.context_mark and "quoted" in (error.context or ""):
        mark = error.context_mark
    line = [*str(mark.buffer).rstrip("\0").splitlines(), ""][mark.line :][:1] or [""]
    advice = "Indent with spaces" if "\t" in line[0] else "Check the indentation, and put sentences in quotes"
    return f"line {mark.line + 1}, {line[0].strip()!r:.200}, is not YAML: {error.problem}. {advice}"
