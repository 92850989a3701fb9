"""The settings of `speechseq train`, and the TOML file that holds them."""

import difflib
import json
import math
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from types import UnionType
from typing import Any, ClassVar, Literal, Union, get_args, get_origin, get_type_hints

from speechseq.defaults import Device
from speechseq.errors import SpeechseqError
from speechseq.evaluation.text_files import read_lines

FORMAT_VERSION = 1
_LARGEST_NUMBER = 2**32 - 1
_KINDS = {bool: "true or false", str: "text in quotes", Path: "a path in quotes"}


@dataclass(frozen=True)
class Config:
    """What all tasks have. A task's subclass adds keys, each with a default.

    A number must be above 0, unless 0 is its default or its key is in `MAY_BE_ZERO`.
    """

    MAY_BE_ZERO: ClassVar[tuple[str, ...]] = ()

    task: str = "finetune"
    data: Path | None = None
    minutes: float | None = None
    steps: int | None = None
    seed: int = 0
    device: Device = "auto"
    threads: int | None = None
    mixed_precision: bool = True

    def as_keys(self) -> dict[str, Any]:
        given = {key: value for key, value in asdict(self).items() if value is not None}
        return {
            key: str(value.resolve()) if isinstance(value, Path) else value for key, value in given.items()
        }

    def as_toml(self) -> str:
        keys = {"version": FORMAT_VERSION} | self.as_keys()
        return "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in keys.items())


def read_keys(path: Path) -> dict[str, Any]:
    try:
        keys = tomllib.loads("\n".join([*read_lines(path), ""]))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SpeechseqError(f"{path} is not valid TOML: {error}") from error
    if type(version := keys.pop("version", FORMAT_VERSION)) is not int or version < 1:
        raise SpeechseqError(f"{path}: 'version' must be a whole number, such as {FORMAT_VERSION}")
    if version > FORMAT_VERSION:
        raise SpeechseqError(f"{path} has version {version}, from a newer speechseq: upgrade")
    return keys


def checked(kind: type[Config], keys: Mapping[str, Any], file: Path | None) -> dict[str, Any]:
    """`keys` are from `file`, and paths relative to it, or else they are flags."""
    hints, values = {field.name: get_type_hints(kind)[field.name] for field in fields(kind)}, {}
    for key, value in keys.items():
        where = f"{file}: {key!r}" if file else f"--{key}"
        if key not in hints:
            close = difflib.get_close_matches(key, hints, 1)
            hint = f"did you mean {close[0]!r}?" if close else f"it has {', '.join(hints)}"
            raise SpeechseqError(f"{where} is not a setting of this task; {hint}")
        zero = getattr(kind, key) == 0 or key in kind.MAY_BE_ZERO
        try:
            values[key] = _value(value, hints[key], zero, file.parent if file else Path())
        except ValueError as wanted:
            raise SpeechseqError(f"{where} must be {wanted}, not {value!r}") from None
    return values


def _value(value: Any, hint: Any, zero: bool, folder: Path) -> Any:
    if get_origin(hint) in (Union, UnionType):  # with None, which TOML cannot say
        hint = get_args(hint)[0]
    if get_origin(hint) is Literal:
        if value not in get_args(hint):
            raise ValueError(f"one of {', '.join(get_args(hint))}")
    elif hint in (int, float):
        is_number = type(value) in (int, hint) and value <= _LARGEST_NUMBER and math.isfinite(value)
        if not is_number or value < 0 or (value == 0 and not zero):
            raise ValueError(f"a {'whole ' * (hint is int)}number {'from' if zero else 'above'} 0")
        return hint(value)
    elif hint is Path and isinstance(value, str | Path) and "\0" not in str(value):
        return folder / Path(value).expanduser()
    elif type(value) is not hint:
        raise ValueError(_KINDS[hint])
    return value
