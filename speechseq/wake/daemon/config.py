"""The daemon's settings, and the TOML file that holds them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from speechseq.defaults import (
    DEFAULT_SENSITIVITY,
    LONGEST_FOLLOW_UP_S,
    LONGEST_PAUSE_S,
    SHORTEST_PAUSE_S,
    PauseChoice,
    Trigger,
)
from speechseq.errors import SpeechseqError
from speechseq.toml_files import Schema, Switch, one_of, read_toml
from speechseq.wake.daemon.actions import checked_headers, checked_url
from speechseq.wake.phrases import typed_phrase

FORMAT_VERSION = 1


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
    timeout: float | None = None  # seconds


@dataclass(frozen=True)
class DaemonSettings:
    rules: tuple[Rule, ...]
    pronunciations: Mapping[str, str] = field(default_factory=dict)
    mic: str | None = None
    light: bool = False
    then_transcribe: bool = False
    deaf_during_action: bool = False
    save_audio: Path | None = None
    pause: PauseChoice | None = None
    commands: Path | None = None
    follow_up: float = 0
    adapt: bool = False
    adapt_file: Path | None = None
    intents: Mapping[str, Rule] = field(default_factory=dict)  # of which only the action counts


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
    if top.get("follow_up"):  # an action's reply must not be taken for one
        top = {"deaf_during_action": True} | top | {"then_transcribe": True}
    if "adapt_file" in top:
        top.setdefault("adapt", True)
    if "commands" in top:
        top["then_transcribe"] = True
    elif "intents" in top:
        raise SpeechseqError(f"{path}: [[intent]] needs a file of sentences; give 'commands' or --commands")
    if "intents" in top:
        inherited = {"timeout": top.get("timeout")}
        top["intents"] = {name: Rule(**inherited | table) for name, table in top["intents"].items()}
    default = {key: top.pop(key) for key in _ACTION_KEYS if key in top}
    tables += [{"text": text} for text in texts] + [{"detector": detector} for detector in detectors]
    rules = [Rule(**_overlaid(default, table)) for table in tables]
    settings = DaemonSettings(tuple(rules), **top)
    if settings.pause is not None and not settings.then_transcribe:
        raise SpeechseqError("'pause' ends the command after a phrase, so it needs then_transcribe")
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
    keys = read_toml(path, FORMAT_VERSION)
    top = _TOP.validate(keys, path.parent, lambda key: f"{path}: {key!r}")
    for number, table in enumerate(top.pop("intent", []), 1):
        intent = _read_intent(table, number, path)
        if top.setdefault("intents", {}).setdefault(name := intent.pop("name"), intent) is not intent:
            raise SpeechseqError(f"{path}: the intent {name!r} is given twice")
    return top, [_read_phrase(table, number, path) for number, table in enumerate(top.pop("phrase", []), 1)]


def _read_phrase(table: dict[str, Any], number: int, path: Path) -> dict[str, Any]:
    phrase = _PHRASE.validate(table, path.parent, lambda key: f"{path}: {key!r} of phrase {number}")
    if ("text" in phrase) == ("detector" in phrase):
        raise SpeechseqError(f"{path}: phrase {number} needs either 'text' or 'detector'")
    return phrase


def _read_intent(table: dict[str, Any], number: int, path: Path) -> dict[str, Any]:
    intent = _INTENT.validate(table, path.parent, lambda key: f"{path}: {key!r} of intent {number}")
    if "name" not in intent or not ("run" in intent or "webhook" in intent):
        raise SpeechseqError(f"{path}: intent {number} needs a 'name', and 'run' or 'webhook'")
    if "headers" in intent and "webhook" not in intent:
        raise SpeechseqError(f"{path}: intent {number} has 'headers' but no 'webhook' to send them to")
    return intent


def _check_texts(table: dict[str, Any]) -> dict[str, str]:
    """msgspec would not say which entry is wrong."""
    for name, text in table.items():
        if not isinstance(text, str):
            raise SpeechseqError(f"must be a table of texts in quotes, and {name!r} is not one")
    return table


def _check_pronunciations(pronunciations: dict[str, str]) -> dict[str, str]:
    for word, how in pronunciations.items():
        try:
            typed_phrase(word, {word: how})
        except SpeechseqError as error:
            raise SpeechseqError(f"cannot be used: {error}") from error
    return pronunciations


_NOT_BLANK = r"\A(?=\s*\S)[^\x00]*\Z"
_Text = Annotated[str, Meta(pattern=_NOT_BLANK, description="text in quotes")]
_Texts = Annotated[dict[str, Any], Meta(description='a table, such as { name = "value" }'), _check_texts]
_ACTION_KEYS: dict[str, Any] = {
    "sensitivity": Annotated[float, Meta(ge=0, le=1, description="a number from 0 to 1, without quotes")],
    "run": _Text,
    "webhook": Annotated[_Text, checked_url],
    "headers": Annotated[_Texts, checked_headers],
    "on": one_of(Trigger),
    "timeout": Annotated[
        float,
        Meta(gt=0, le=86_400, description="a number of seconds above 0 and up to 86400, without quotes"),
    ],
}
_PHRASE_KEYS: dict[str, Any] = {"text": _Text, "detector": Annotated[_Text, Path], **_ACTION_KEYS}
_TOP_KEYS: dict[str, Any] = {
    "phrase": Annotated[
        list[dict[str, Any]], Meta(description="written as [[phrase]], on a line of its own")
    ],
    "intent": Annotated[
        list[dict[str, Any]], Meta(description="written as [[intent]], on a line of its own")
    ],
    "commands": Annotated[_Text, Path],
    "pronunciations": Annotated[_Texts, _check_pronunciations],
    "mic": Annotated[
        int | Annotated[str, Meta(pattern=_NOT_BLANK)], Meta(description="a number, or a name in quotes"), str
    ],
    "light": Switch,
    "then_transcribe": Switch,
    "pause": Annotated[
        Annotated[float, Meta(ge=SHORTEST_PAUSE_S, le=LONGEST_PAUSE_S)] | Literal["auto"],
        Meta(description=f'"auto", or seconds from {SHORTEST_PAUSE_S} to {LONGEST_PAUSE_S} without quotes'),
    ],
    "follow_up": Annotated[
        float,
        Meta(
            ge=0, le=LONGEST_FOLLOW_UP_S, description=f"up to {LONGEST_FOLLOW_UP_S} seconds, without quotes"
        ),
    ],
    "deaf_during_action": Switch,
    "save_audio": Annotated[_Text, Path],
    "adapt": Switch,
    "adapt_file": Annotated[_Text, Path],
    **_ACTION_KEYS,
}
_TOP = Schema(
    _TOP_KEYS, misplaced=dict.fromkeys(_PHRASE_KEYS, "belongs under a [[phrase]]"), may_hold_secrets=True
)
_INTENT = Schema(
    {"name": _Text} | {key: _ACTION_KEYS[key] for key in ("run", "webhook", "headers", "timeout")},
    misplaced={"commands": "belongs at the top of the file, before the first [[intent]]"},
    may_hold_secrets=True,
)
_PHRASE = Schema(
    _PHRASE_KEYS,
    misplaced=dict.fromkeys(
        {"version", *_TOP_KEYS} - {"phrase", "intent"},
        "belongs at the top of the file, before the first [[phrase]]",
    ),
    may_hold_secrets=True,
)
