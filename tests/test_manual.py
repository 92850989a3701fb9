"""The manual's examples run, its commands parse, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest
import typer.main

from speechseq.cli.main import app
from tests.servers.serving import LOOPBACK, Served
from tests.support import (
    HELLO,
    HELLO_TEXT,
    RECORDINGS,
    ROOT,
    WAKE,
    encode,
    encode_tracks,
    run,
    silence,
    sound,
)

PAGES = {
    path: path.read_text(encoding="utf-8") for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
}
PROGRAMS = [
    pytest.param(program, id=page.stem)
    for page, text in PAGES.items()
    for program in re.findall(r"```python\n(.*?)```", text, re.DOTALL)
]
COMMANDS = [
    shlex.split(line, comments=True)
    for text in PAGES.values()
    for example in re.findall(r"^ {4,}(\S.*)", text, re.MULTILINE)
    for line in re.findall(r"(?:^|\| |-m |bin/)speechseq ([^|>]*)", example)
]
# The others need a microphone, a server, another model, a cluster or minutes, and have tests of their own.
QUICK = [
    words
    for words in COMMANDS
    if (words[0] in ("transcribe", "align") or "--input" in words)
    and not {"-", "--model", "--ray", "--lm", "--speakers", "--speaker"} & set(words)
]


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_python_example_prints_what_was_said(recognizer, program):
    with Served(recognizer) as served:
        program = program.replace("localhost:8000", f"{LOOPBACK}:{served.port}")
        result = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "computer" in result.stdout.lower()


def test_every_command_parses():
    commands = typer.main.get_command(app).commands
    assert len(COMMANDS) > 50
    for name, *arguments in COMMANDS:
        commands[name].make_context(name, arguments)


@pytest.mark.slow
@pytest.mark.parametrize("words", QUICK, ids=" ".join)
def test_a_quick_command_runs(recognizer, tmp_path, words):
    for name in ("talk.mp3", "call.mp3", "interview.mp3", "talk.mp4"):
        encode(tmp_path / name, sound(HELLO), "aac" if name.endswith("mp4") else "mp3")
    for name in ("stream.mkv", "film.mkv"):
        encode_tracks(tmp_path / name, [(silence(1), {}), (sound(HELLO), {"language": "eng"})])
    for name in ("talk.wav", "call.wav"):
        shutil.copy(HELLO, tmp_path / name)
    shutil.copytree(RECORDINGS, tmp_path / "recordings")
    shutil.copytree(ROOT / "streaming", tmp_path / "streaming")
    (tmp_path / "interviews").mkdir()
    shutil.copy(WAKE, tmp_path / "interviews")
    (tmp_path / "script.txt").write_text(HELLO_TEXT)
    result = run(*words, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert "computer" in result.stdout + "".join(path.read_text() for path in tmp_path.glob("out/*.json"))


def test_every_link_leads_somewhere():
    for page, text in PAGES.items():
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / name).resolve() if name else page
            assert target.exists(), (page, name)
            headings = re.findall(r"^#+ (.*)", PAGES[target], re.MULTILINE) if anchor else [""]
            anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
            assert anchor in anchors, (page, name, anchor)
