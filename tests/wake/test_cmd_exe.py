"""Against a small cmd.exe, which expands variables first and then reads quotes, carets and operators."""

import json
import random
import re
import sys
from types import SimpleNamespace

import pytest

from speechseq.wake.daemon import actions
from speechseq.wake.daemon.cmd_exe import escape_references

TEXTS = ["AT&T", "room 2", 'say "a & b" > c', "5 < 6 | 7 ^ (8)", "25% or 30%!", 'C:\\a\\ \\"& b\\', ""]


def split_commands(line):
    """Commands and the operators between them, with the carets taken off."""
    parts = [""]
    for token in re.findall(r'"[^"]*"?|\^.|(?<= )\d>+|[&|<>]+|.', line):
        if re.match(r"\d?[&|<>]", token):
            parts += [token, ""]
        else:
            parts[-1] += token.removeprefix("^")
    return parts


def split_arguments(command):
    """As Microsoft's C runtime does."""
    arguments, is_quoted, at = [""], False, 0
    while token := re.compile(r'(\\*)"|.').match(command, at):
        at = token.end()
        if token[1] is not None:
            arguments[-1] += "\\" * (len(token[1]) // 2)
            if len(token[1]) % 2 or (is_quoted and command.startswith('"', at)):
                arguments[-1] += '"'
                at += 1 - len(token[1]) % 2
            else:
                is_quoted = not is_quoted
        elif token[0] == " " and not is_quoted:
            arguments.append("")
        else:
            arguments[-1] += token[0]
    return arguments


def expand(line, env):
    return re.sub(r"%(\w+)%", lambda found: env.get(found[1].upper()) or found[0], line)


def parse(line, text):
    line, copies = escape_references(line, variables := {"SPEECHSEQ_TEXT": text})
    return split_commands(expand(line, variables | copies))


def list_texts():
    chance = random.Random(0)
    return TEXTS + ["".join(chance.choices('a &|<>^"\\()!', k=8)) for _ in range(300)]


def test_echo_writes_the_text_as_it_was_heard():
    for text in list_texts():
        assert parse("cls & echo %speechseq_text%>> notes.txt", text)[2:] == [
            f" echo {text}",
            ">>",
            " notes.txt",
        ]
        command, *rest = parse("echo %SPEECHSEQ_TEXT%| clip", text)
        assert (split_commands(command), rest) == ([f"echo {text}"], ["|", " clip"])


@pytest.mark.parametrize("line", ['note "Said: %SPEECHSEQ_TEXT%" "^"', "note Said: %SPEECHSEQ_TEXT% ^^"])
def test_a_program_gets_the_text_also_through_a_batch_file(line):
    for text in list_texts():
        (command,) = parse(line, text)
        assert len(split_commands(command)) == 1
        assert " ".join(split_arguments(command)) == f"note Said: {text} ^"


@pytest.mark.parametrize(
    ("line", "escaped"),
    [("echo %SPEECHSEQ_TEXT% & dir | sort", "AT^&T"), ("echo %SPEECHSEQ_TEXT% 2>&1 | clip", "AT^^^&T")],
)
def test_only_a_command_in_a_pipe_is_escaped_twice(line, escaped):
    assert [*escape_references(line, {"SPEECHSEQ_TEXT": "AT&T"})[1].values()] == [escaped]


def test_a_substring_cannot_cut_an_escape_in_two():
    line, copies = escape_references("echo %SPEECHSEQ_TEXT:~3%", {"SPEECHSEQ_TEXT": "AT&T"})
    assert (line, copies) == ("echo %SPEECHSEQ_ESCAPED_0:~3%", {"SPEECHSEQ_ESCAPED_0": "AT T"})


@pytest.mark.parametrize(
    "line", ["echo Done! & echo %DATE% 50%", 'sh -c "echo $SPEECHSEQ_TEXT"', "a.py %SPEECHSEQ_X%"]
)
def test_other_lines_are_left_alone(line):
    assert escape_references(line, {"SPEECHSEQ_TEXT": "a & b"}) == (line, {})


@pytest.mark.skipif(sys.platform == "win32", reason="a POSIX shell stands in")
def test_an_action_on_windows_is_escaped_and_its_variables_are_not(monkeypatch):
    calls, start = [], actions.subprocess.Popen
    monkeypatch.setattr(actions, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(
        actions.subprocess,
        "Popen",
        lambda line, **o: calls.append((line, o["env"])) or start("read line", **o),
    )
    actions.Command('note "%SPEECHSEQ_EVENT%"', False).perform(event := {"text": 'AT&T "now"'})
    ((line, env),) = calls
    (command,) = split_commands(expand(line, env))
    assert (json.loads(split_arguments(command)[1]), env["SPEECHSEQ_TEXT"]) == (event, event["text"])
