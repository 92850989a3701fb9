"""Dictations of planted words, with no recogniser."""

import json
import subprocess
import sys
from contextlib import contextmanager

import pytest
import regex

from speechseq.dictation.composer import Composer
from speechseq.dictation.desktop.keyboard import Keyboard
from speechseq.dictation.items import SpokenItem
from speechseq.dictation.replacements import Replacements
from speechseq.dictation.typesetting import Typesetter
from speechseq.models.tagger.model import load_tagger
from speechseq.pipeline.drafts import Draft, EnglishRule
from speechseq.text.abbreviating import with_abbreviations
from speechseq.text.fillers import without_fillers
from speechseq.text.numbers import with_digits
from tests.support import wait_for


def misjudged(*values):
    """A case that the tagger gets wrong. Not strict, since processors round differently."""
    return pytest.param(*values, marks=pytest.mark.xfail(reason="the tagger misjudges it", strict=False))


def heard(said):
    """ "|" is a pause of 2 s."""
    words, time, pause = [], 0.0, 0.0
    for text in said.split():
        if text == "|":
            time, pause = time + 2, 2.0
        else:
            words.append(SpokenItem(Draft(text, time, time := time + 0.3, 1.0), pause))
            pause = 0.0
    return words


def composer(replacements=None):
    rules = [EnglishRule(rule) for rule in (with_digits, with_abbreviations, without_fillers)]
    return Composer(Typesetter(Replacements(replacements or {}), rules), load_tagger(), True)


def compose(said, replacements=None):
    (writer := composer(replacements)).add(heard(said))
    return writer.write(is_at_pause=True, is_over=True)


def plant_programs(monkeypatch, folder, programs):
    """They are the only ones, and run the given Python. Gives the calls so far, each with its input last."""
    monkeypatch.setenv("PATH", str(folder))
    (log := folder / "calls").write_text("")
    for name, code in programs.items():
        call = f"json.dumps([{name!r}, *sys.argv[1:], sys.stdin.read()])"
        note = f"print({call}, file=open({str(log)!r}, 'a'), flush=True)"
        (folder / name).write_text(f"#!{sys.executable} -S\nimport json, sys\n{note}\n{code}")
        (folder / name).chmod(0o755)
    return lambda: [json.loads(line) for line in log.read_text().splitlines()]


@contextmanager
def running(*command, **options):
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **options
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def terminal_writing(path, *terminal):
    """Gives the lines that its program has read."""
    with running(*terminal, "sh", "-c", 'cat > "$0"', path, stderr=subprocess.DEVNULL):
        wait_for(path.exists)
        yield path.read_text


def shows(window, text):
    try:
        wait_for(lambda: window() == text)
    finally:
        assert window() == text, window()


def dictate(output, text, scratches=False):
    output.begin(goes_on=scratches)
    output.finish(text)


class Desk(Keyboard):
    """Windows as strings. One Backspace erases the last match of `unit`."""

    sees_user = True

    def __init__(self, unit="."):
        self.windows, self.focus, self.has_modifier = {"a": "", "b": ""}, "a", False
        self._unit, self._left = unit, None

    def type(self, text):
        assert not regex.search(r"(?!\n)\p{Cc}", text) and not self.has_modifier
        self._set(self.windows[self.focus] + text)

    def erase(self, presses):
        self._set("".join(regex.findall(self._unit, self.windows[self.focus], regex.DOTALL)[:-presses]))

    def paste(self, text):
        raise NotImplementedError

    def was_disturbed(self):
        before, self._left = self._left, (self.focus, self.windows[self.focus])
        return before != self._left

    def is_modifier_down(self):
        return self.has_modifier

    def _set(self, text):
        self.windows[self.focus] = text
        self._left = (self.focus, text)
