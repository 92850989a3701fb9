"""Reads the TOML files that users write, and validates their keys with msgspec."""

import difflib
import os
import re
import tomllib
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, get_args

import msgspec
from msgspec import Meta

from speechseq.errors import SpeechseqError
from speechseq.files import problem, read_text
from speechseq.versions import check_version

Switch = Annotated[bool, Meta(description="true or false, without quotes")]
_Version = Annotated[float, Meta(ge=1, description="a number such as 1, without quotes")]
_MOST_KEY_PARTS = 16  # tomllib's time and memory grow with the square of their number
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\."""
_DEEP_KEY = re.compile(rf"(?:^|[\[{{,])(?:{_KEY_PART}){{{_MOST_KEY_PARTS}}}", re.MULTILINE)


def one_of(choices: Any) -> Any:
    """The type of a key that takes one of a `Literal`'s values."""
    return Annotated[choices, Meta(description=f"one of {', '.join(get_args(choices))}, in quotes")]


@dataclass(frozen=True)
class Schema:
    """The keys of one table.

    Each type is `Annotated` with a `Meta` whose description completes "must be ...". Functions after
    it are applied to the valid value in turn, and may refuse it with a `SpeechseqError`.
    """

    types: Mapping[str, Any]
    unknown: str = "is unknown"
    misplaced: Mapping[str, str] = field(default_factory=dict)  # what to say of another table's keys
    may_hold_secrets: bool = False  # which no message may repeat

    def validate(
        self, table: Mapping[str, Any], folder: Path, name_of: Callable[[str], str]
    ) -> dict[str, Any]:
        """Paths are relative to `folder`. A message starts with `name_of(key)`."""
        values = {}
        for key, given in table.items():
            try:
                value = self._convert(key, given)
            except SpeechseqError as error:
                raise SpeechseqError(f"{name_of(key)} {error}") from error
            # Path's own expanduser raises for an unknown user.
            values[key] = folder / os.path.expanduser(value) if isinstance(value, Path) else value  # noqa: PTH111
        return values

    def _convert(self, key: str, given: Any) -> Any:
        if key not in self.types:
            raise SpeechseqError(self._explain_unknown(key))
        _, meta, *steps = get_args(self.types[key])
        try:
            value = msgspec.convert(given, self.types[key])
        except msgspec.ValidationError as error:
            instead = "" if self.may_hold_secrets else f", not {given!r}"
            raise SpeechseqError(f"must be {meta.description}{instead}") from error
        for step in steps:
            value = step(value)
        return value

    def _explain_unknown(self, key: str) -> str:
        if key in self.misplaced:
            return self.misplaced[key]
        if alike := difflib.get_close_matches(key.lower(), self.types, 1):
            return f"{self.unknown}; did you mean {alike[0]!r}?"
        return f"{self.unknown}; the keys are {', '.join(self.types)}"


def read_toml(path: Path, newest_version: int, largest_megabytes: int = 1) -> dict[str, Any]:
    """The file's keys, without `version`, which is checked and may be left out."""
    text = read_text(path, largest_megabytes)
    if deep := _DEEP_KEY.search(text):
        line = text.count("\n", 0, deep.start()) + 1
        raise problem(path, line, f"a key can have at most {_MOST_KEY_PARTS} parts")
    try:
        keys = tomllib.loads(text + "\n")  # or a mistake in the last line would get no line number
    except (ValueError, RecursionError) as error:
        place = _describe_place(text, str(error))
        raise SpeechseqError(f"{path} is not valid TOML: {error}{place}") from error
    version = keys.pop("version", newest_version)
    Schema({"version": _Version}).validate({"version": version}, path.parent, lambda key: f"{path}: {key!r}")
    check_version(version, newest_version, path)
    return keys


def _describe_place(text: str, message: str) -> str:
    """The key of the line that tomllib names, since its value may be a secret, and any odd character."""
    place = re.search(r"at line (\d+), column (\d+)\)$", message)
    line = text.split("\n")[int(place[1]) - 1 if place else -1]
    key, equals, _ = line.partition("=")
    character = line[int(place[2]) - 1 :][:1] if place else ""
    # Word processors and web pages put in curly quotes and no-break spaces.
    name = "" if character.isascii() else unicodedata.name(character, ascii(character)).lower()
    return (f", at {key.strip()[:40]!r}" if equals else "") + (f", which has a {name}" if name else "")
