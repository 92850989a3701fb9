"""The settings of `speechseq train`, and the TOML file that holds them."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, ClassVar, Literal, Union, get_args, get_origin, get_type_hints

from msgspec import Meta

from speechseq.defaults import Device
from speechseq.toml_files import Schema, Switch, one_of, read_toml

FORMAT_VERSION = 1
_LARGEST_NUMBER = 2**32 - 1
_PLAIN_TYPES: dict[type, Any] = {
    bool: Switch,
    str: Annotated[str, Meta(description="text in quotes")],
    Path: Annotated[str, Meta(pattern=r"\A[^\x00]*\Z", description="a path in quotes"), Path],
}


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
    return read_toml(path, FORMAT_VERSION)


def checked(kind: type[Config], keys: Mapping[str, Any], file: Path | None) -> dict[str, Any]:
    """`keys` are from `file`, and paths relative to it, or else they are flags."""
    hints = get_type_hints(kind)
    types = {
        key: _constrain(hints[key], may_be_zero=getattr(kind, key) == 0 or key in kind.MAY_BE_ZERO)
        for key in (field.name for field in fields(kind))
    }
    return Schema(types, unknown="is not a setting of this task").validate(
        {key: str(value) if isinstance(value, Path) else value for key, value in keys.items()},
        file.parent if file else Path(),
        lambda key: f"{file}: {key!r}" if file else f"--{key}",
    )


def _constrain(hint: Any, may_be_zero: bool) -> Any:
    if get_origin(hint) in (Union, UnionType):  # with None, which TOML cannot say
        hint = get_args(hint)[0]
    if hint in (int, float):
        number = "a whole number" if hint is int else "a number"
        if may_be_zero:
            return Annotated[hint, Meta(ge=0, le=_LARGEST_NUMBER, description=f"{number} from 0")]
        return Annotated[hint, Meta(gt=0, le=_LARGEST_NUMBER, description=f"{number} above 0")]
    return one_of(hint) if get_origin(hint) is Literal else _PLAIN_TYPES[hint]
