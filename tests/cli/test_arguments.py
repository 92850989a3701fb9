"""What the shell leaves to us, and what `--help` shows."""

import re

import pytest
import typer.main
from typer.testing import CliRunner

from speechseq.cli import main
from speechseq.cli.common.help import EVERYDAY

COMMANDS = typer.main.get_command(main.app).commands


def test_wildcards_are_expanded_on_windows(tmp_path, monkeypatch):
    (tmp_path / "calls [old]").mkdir()
    for name in ("b.mp3", "a 1.mp3", "a [1].mp3", "c.txt", "calls [old]/d.mp3"):
        (tmp_path / name).touch()
    typed = ["transcribe", "*.mp3", "calls [old]/?.mp3", "a [1].mp3", "*.ogg", "--hotword", "100%% $$?"]
    got = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["speechseq", *typed])
    monkeypatch.setattr(main.console, "set_up", lambda: None)
    monkeypatch.setattr(main, "app", lambda arguments, **_: got.append(arguments))
    for system in ("Linux", "Windows"):
        monkeypatch.setattr("platform.system", lambda system=system: system)
        with pytest.raises(SystemExit):
            main.main()
    assert got == [typed, ["transcribe", "a 1.mp3", "a [1].mp3", "b.mp3", "calls [old]/d.mp3", *typed[3:]]]


@pytest.mark.parametrize("name", EVERYDAY)
def test_help_has_every_option_once_and_the_everyday_ones_first(name):
    text = CliRunner().invoke(main.app, [name, "--help"]).stdout
    _, *parts = re.split(r"^(?!Arguments)(\w[\w ]*):$", text, flags=re.MULTILINE)
    sections = {
        title: re.findall(r"^  (?:-\w, )?(--[\w-]+)", rows, re.MULTILINE)
        for title, rows in zip(parts[::2], parts[1::2], strict=True)
    }
    assert next(iter(sections.items())) == ("Everyday options", EVERYDAY[name].split())
    flags = [flag for option in COMMANDS[name].params for flag in option.opts if flag.startswith("--")]
    assert sorted(flag for shown in sections.values() for flag in shown) == sorted([*flags, "--help"])
    assert sections["Other options"] == ["--help"]


@pytest.mark.parametrize("group", [[], ["models"]])
def test_no_summary_of_a_command_is_cut_short(group):
    text = CliRunner().invoke(main.app, [*group, "--help"], terminal_width=78).stdout
    assert "..." not in text.split("Commands:")[1]


@pytest.mark.parametrize("name", COMMANDS)
def test_a_usage_line_has_each_mark_once(name):
    usage = CliRunner().invoke(main.app, [name, "--help"]).stdout.splitlines()[0]
    assert not re.search(r"\[\[|\.\.\.\S", usage)
