"""`interface.txt` lists what the manual shows, which programs may rely on. All else is free to change."""

import dataclasses
import inspect
import re
from typing import get_args

import typer.main

import speechseq
from speechseq.cli.main import app
from tests.support import ROOT

LISTED = set((ROOT / "tests/interface.txt").read_text(encoding="utf-8").splitlines())
PAGES = [
    ROOT / "README.md",
    *(page for page in ROOT.glob("docs/*.md") if page.stem not in ("architecture", "corpus", "figures")),
]
CODE = " ".join(
    code
    for page in PAGES
    for code in re.findall(r"(?s:```.*?```)|`[^`]+`|(?m:^ {4,}\S.*)", page.read_text(encoding="utf-8"))
)
NAME = r"-{0,2}[A-Za-z_][\w-]*"
NAMES = set(re.findall(NAME, CODE))
# The manual knows an event by its `type`.
EVENT_TYPES = {kind.__name__: kind.type for kind in get_args(speechseq.Event)}


def flags_of(command, path):
    yield [path]
    for parameter in command.params:
        if parameter.param_type_name == "option":
            yield [f"{path} {flag}" for flag in (*parameter.opts, *parameter.secondary_opts)]
    for name, inner in getattr(command, "commands", {}).items():
        yield from flags_of(inner, f"{path} {name}")


def parameters_of(function, name):
    yield f"{name}()"
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind == parameter.VAR_KEYWORD:
            [keys] = get_args(parameter.annotation)
            yield from (f"{name}({key}=)" for key in keys.__annotations__)
        elif parameter.kind == parameter.KEYWORD_ONLY:
            yield f"{name}({parameter.name}=)"
        elif parameter.name != "self":
            yield f"{name}({place}: {parameter.name})"


def members_of(kind):
    yield kind.__name__
    if dataclasses.is_dataclass(kind):
        yield from (f"{kind.__name__}.{field.name}" for field in dataclasses.fields(kind))
    elif kind in (speechseq.Microphone, speechseq.WakeDetector):  # the two that users construct
        yield from parameters_of(kind, kind.__name__)
    for name, member in inspect.getmembers(kind):
        if name.startswith("_") or hasattr(Exception, name):
            continue
        if inspect.isfunction(member):
            yield from parameters_of(member, f"{kind.__name__}.{name}")
        else:
            yield f"{kind.__name__}.{name}"


def public_names():
    for name in speechseq.__all__:
        yield name
        if inspect.isfunction(public := getattr(speechseq, name)):
            yield from parameters_of(public, name)
        else:
            for kind in get_args(public) or [public]:
                yield from members_of(kind)


def interface():
    """The spellings of each command, flag, name and argument."""
    return [*flags_of(typer.main.get_command(app), "speechseq"), *([name] for name in public_names())]


def is_shown(line):
    """Whether the manual has each of its names as code."""
    line = re.sub(r"^[A-Z]\w+", lambda kind: EVENT_TYPES.get(kind[0], kind[0]), line)
    if re.fullmatch(r"(Microphone|Recognizer|Stream|WakeDetector)\.\w+", line):
        return line[line.index(".") :] in CODE  # an attribute, and not the argument of that name
    return set(re.findall(NAME, line)) <= NAMES


def test_all_that_is_listed_exists():
    assert sorted(LISTED - {line for spellings in interface() for line in spellings}) == []


def test_the_list_has_what_the_manual_shows_and_nothing_else():
    """One spelling of a flag stands for the others."""
    shown = {line for spellings in interface() if any(map(is_shown, spellings)) for line in spellings}
    assert sorted(LISTED - shown) == []
    assert sorted(shown - LISTED) == []
