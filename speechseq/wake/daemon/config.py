"""The daemon's settings, and the TOML file that holds them."""

import difflib
import os
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from speechseq.defaults import DEFAULT_SENSITIVITY, Trigger
from speechseq.errors import SpeechseqError
from speechseq.wake.daemon.actions import checked_headers, checked_url
from speechseq.wake.phrases import typed_phrase

FORMAT_VERSION = 1
_LARGEST_FILE = 1_000_000


@dataclass(frozen=True)
class Rule:
    """What to listen for, as `text` or `detector`, and what to do then."""

    text: str | None = None
    detector: Path | None = None
    sensitivity: float = DEFAULT_SENSITIVITY
    run: str | None = None
    webhook: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    on: Trigger | None = None


@dataclass(frozen=True)
class DaemonSettings:
    rules: tuple[Rule, ...]
    pronunciations: Mapping[str, str] = field(default_factory=dict)
    mic: str | None = None
    light: bool = False
    then_transcribe: bool = False
    deaf_during_action: bool = False
    save_audio: Path | None = None


def settings_of(
    path: Path | None, flags: Mapping[str, Any], texts: list[str], detectors: list[Path]
) -> DaemonSettings:
    """`flags` replace the file's keys at the top, and those are the defaults for each phrase."""
    top, tables = _read(path) if path else ({}, [])
    pronunciations = {**top.get("pronunciations", {}), **flags.get("pronunciations", {})}
    for number, table in enumerate(tables, 1):
        try:
            if "text" in table:
                typed_phrase(table["text"], pronunciations)
        except SpeechseqError as error:
            raise SpeechseqError(f"{path}: 'text' of phrase {number} cannot be used: {error}") from error
    top = _overlaid(top, {**flags, "pronunciations": pronunciations})
    default = {key: top.pop(key) for key in _ACTION_KEYS if key in top}
    tables += [{"text": text} for text in texts] + [{"detector": detector} for detector in detectors]
    rules = [Rule(**_overlaid(default, table)) for table in tables]
    settings = DaemonSettings(tuple(rules), **top)
    for rule in rules:
        name = repr(rule.text or str(rule.detector))
        if rule.on == "final" and not settings.then_transcribe:
            raise SpeechseqError(f"'on' of {name} is \"final\", which never comes without then_transcribe")
        if rule.headers and not rule.webhook:
            raise SpeechseqError(f"{name} has 'headers' but no 'webhook' to send them to")
    return settings


def _overlaid(general: dict[str, Any], particular: dict[str, Any]) -> dict[str, Any]:
    """Headers are often secrets, and belong to the address they were written beside."""
    return general | ({"headers": {}} if "webhook" in particular else {}) | particular


def _read(path: Path) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            if len(text := file.read(_LARGEST_FILE + 1)) > _LARGEST_FILE:
                raise SpeechseqError("it is larger than 1 MB")
        content = tomllib.loads(text)
        if type(version := content.pop("version", FORMAT_VERSION)) not in (int, float):
            raise SpeechseqError("'version' must be a number, without quotes")
        if version != FORMAT_VERSION:
            raise SpeechseqError(f"'version' is {version!r}, and this speechseq reads {FORMAT_VERSION}")
        top = _checked(content, _TOP_KEYS, "", path.parent)
        return top, [
            _phrase(table, number, path.parent) for number, table in enumerate(top.pop("phrase", []), 1)
        ]
    except UnicodeError as error:
        raise SpeechseqError(f"{path} is not UTF-8; save it with that encoding") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SpeechseqError(f"{path} is not valid TOML: {error}{_quoted_line(text, str(error))}") from error
    except SpeechseqError as error:
        raise SpeechseqError(f"{path}: {error}") from error


def _quoted_line(text: str, message: str) -> str:
    """The key of the line that tomllib names. Its value may be a secret."""
    number = message.rpartition("(at line ")[2].partition(",")[0]
    key, equals, _ = text.split("\n")[int(number) - 1 if number.isdigit() else -1].partition("=")
    return f", at {key.strip()[:40]!r}" if equals else ""


def _phrase(table: dict[str, Any], number: int, folder: Path) -> dict[str, Any]:
    checked = _checked(table, _PHRASE_KEYS, f" of phrase {number}", folder)
    if ("text" in checked) == ("detector" in checked):
        raise SpeechseqError(f"phrase {number} needs either 'text' or 'detector'")
    return checked


def _checked(
    table: dict[str, Any], checks: Mapping[str, Callable[[Any], Any]], where: str, folder: Path
) -> dict[str, Any]:
    checked = {}
    for key, value in table.items():
        try:
            if key not in checks:
                raise SpeechseqError(_why_unknown(key, checks))
            result = checks[key](value)
        except SpeechseqError as error:
            raise SpeechseqError(f"{key!r}{where} {error}") from error
        checked[key] = folder / result if isinstance(result, Path) else result
    return checked


def _why_unknown(key: str, known: Mapping[str, object]) -> str:
    if key in ("version", *_TOP_KEYS) and key != "phrase":
        return "belongs at the top of the file, before the first [[phrase]]"
    if key in _PHRASE_KEYS:
        return "belongs under a [[phrase]]"
    if alike := difflib.get_close_matches(key.lower(), known, 1):
        return f"is unknown; did you mean {alike[0]!r}?"
    return f"is unknown; the keys are {', '.join(known)}"


def _must(holds: bool, expected: str) -> None:
    if not holds:
        raise SpeechseqError(f"must be {expected}")


def _text(value: Any) -> str:
    _must(isinstance(value, str) and bool(value.strip()) and "\0" not in value, "text in quotes")
    return str(value)


def _pronunciations(value: Any) -> dict[str, str]:
    for word, how in _texts(value).items():
        try:
            typed_phrase(word, {word: how})
        except SpeechseqError as error:
            raise SpeechseqError(f"cannot be used: {error}") from error
    return dict(value)


def _switch(value: Any) -> bool:
    _must(isinstance(value, bool), "true or false, without quotes")
    return bool(value)


def _share(value: Any) -> float:
    _must(type(value) in (int, float) and 0 <= value <= 1, "a number from 0 to 1, without quotes")
    return float(value)


def _trigger(value: Any) -> str:
    _must(value in get_args(Trigger), '"wake", "final" or "both"')
    return str(value)


def _texts(value: Any) -> dict[str, str]:
    _must(isinstance(value, dict), 'a table, such as { name = "value" }')
    for name, text in value.items():
        _must(isinstance(text, str), f"a table of texts in quotes, and {name!r} is not one")
    return dict(value)


def _tables(value: Any) -> list[dict[str, Any]]:
    _must(
        isinstance(value, list) and all(isinstance(v, dict) for v in value),
        "written as [[phrase]], on a line of its own",
    )
    return list(value)


def _path(value: Any) -> Path:
    return Path(os.path.expanduser(_text(value)))  # noqa: PTH111 (Path's own raises for an unknown user)


_ACTION_KEYS: dict[str, Callable[[Any], Any]] = {
    "sensitivity": _share,
    "run": _text,
    "webhook": lambda value: checked_url(_text(value)),
    "headers": lambda value: checked_headers(_texts(value)),
    "on": _trigger,
}
_PHRASE_KEYS = {"text": _text, "detector": _path, **_ACTION_KEYS}
_TOP_KEYS: dict[str, Callable[[Any], Any]] = {
    "phrase": _tables,
    "pronunciations": _pronunciations,
    "mic": lambda value: str(value) if type(value) is int else _text(value),
    "light": _switch,
    "then_transcribe": _switch,
    "deaf_during_action": _switch,
    "save_audio": _path,
    **_ACTION_KEYS,
}
