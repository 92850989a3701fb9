"""`interface.txt` lists all that programs may rely on. A line may be added, and never changed or removed."""

import dataclasses
import inspect
from pathlib import Path
from typing import get_args

import typer.main

import speechseq
from speechseq.cli.main import app


def flags_of(command, path):
    yield path
    for parameter in command.params:
        if parameter.param_type_name == "option":
            yield from (f"{path} {flag}" for flag in (*parameter.opts, *parameter.secondary_opts))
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


def interface():
    yield from flags_of(typer.main.get_command(app), "speechseq")
    for name in speechseq.__all__:
        yield name
        if inspect.isfunction(public := getattr(speechseq, name)):
            yield from parameters_of(public, name)
        else:
            for kind in get_args(public) or [public]:
                yield from members_of(kind)


def test_nothing_leaves_the_interface_or_joins_it_unnoticed():
    listed = set(Path(__file__).with_name("interface.txt").read_text(encoding="utf-8").splitlines())
    assert sorted(listed - set(interface())) == []
    assert sorted(set(interface()) - listed) == []
