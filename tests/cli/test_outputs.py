"""No command loses a file that it replaces."""

import io
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from speechseq import SpeechseqError
from speechseq.batch.ledger import LEDGER
from speechseq.batch.outputs import OutputFile
from speechseq.cli.common import live_input
from speechseq.cli.main import app
from speechseq.files import check_writable, prepare_folder, replacing
from tests.support import HELLO, HELLO_TEXT, RATE, ROOT, WEATHER, hiss, sound, started

STORED = ROOT / "tests/seq2seq"


class Hiss:
    """Stands in for a microphone."""

    name, closed = "hiss", False

    def __iter__(self):
        while not self.closed:
            yield hiss(0.1)

    def close(self):
        self.closed = True


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    from PIL import Image

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(live_input, "choose_source", lambda *_: Hiss())
    for day, clip in (("mon", HELLO), ("tue", WEATHER)):
        Path(day).mkdir()
        shutil.copy(clip, f"{day}/a.wav")
    Path("words.txt").write_text(HELLO_TEXT)
    Path("data.txt").write_text(f"mon/a.wav\t{HELLO_TEXT}\n")
    Path("date.txt").write_text("july twenty fourth twenty oh five\n")
    Image.new("RGB", (32, 32), "red").save("red.png")
    for number in range(3):
        shutil.copy(HELLO, f"take{number}.wav")


@pytest.fixture
def command(tiny_exports):
    def invoke(line):
        models = {
            "TINY": tiny_exports["float32"].path,
            "TRANSLATOR": STORED / "translator-format-1",
            "CAPTIONER": STORED / "captioner-format-1",
        }
        arguments = [str(models.get(word, word)) for word in line.split()]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output

    return invoke


def backups():
    return {path.name: path.read_bytes() for path in Path("out").glob("*.bak")}


def modes():
    return {path.name: path.stat().st_mode & 0o777 for path in Path("out").glob("[!.]*")}


ALIGN = "align mon/a.wav words.txt -f vtt -o out"
EVALUATE = "evaluate data.txt --plain --model TINY --no-attribution --worst 0"
WRITERS = [
    ("transcribe mon --plain --model TINY -f all -o out", "a.srt"),
    ("transcribe mon/a.wav --plain --model TINY -o out", "a.txt"),
    (f"{EVALUATE} -o out", "references.txt"),
    (f"{EVALUATE} --report out/r.html", "r.html"),
    ("translate date.txt --model TRANSLATOR --alignment out/links", "links"),
    ("translate date.txt --model TRANSLATOR --attention out/map.svg", "map.svg"),
    ("caption red.png --model CAPTIONER --attention out/map.svg", "map.svg"),
    ("wake-enroll name --light take0.wav take1.wav take2.wav -o out/name.json", "name.json"),
]


@pytest.mark.parametrize(("line", "name"), WRITERS)
def test_only_our_own_unedited_result_is_replaced_without_a_backup(command, caplog, line, name):
    Path("out").mkdir()
    (target := Path("out", name)).write_text("mine")
    target.chmod(0o640)
    command(line)
    assert f"{target} exists already, and is kept as {name}.1.bak" in caplog.messages
    assert target.read_bytes() != b"mine"
    command(line)
    assert backups() == {f"{name}.1.bak": b"mine"}
    target.write_text("not wanted")
    command(f"{line} --force")
    assert target.read_bytes() != b"not wanted"
    assert backups() == {f"{name}.1.bak": b"mine"}
    assert modes()[name] == modes()[f"{name}.1.bak"] == 0o640


@pytest.mark.parametrize("source", ["mon", "mon/a.wav"])
def test_aligned_and_transcribed_subtitles_are_kept_from_each_other(command, source):
    transcribe = f"transcribe {source} --plain --model TINY -f vtt -o out"
    Path("other.txt").write_text(HELLO_TEXT.upper())
    results = []
    for line in (ALIGN, transcribe, ALIGN, ALIGN.replace("words", "other")):
        command(line)
        results.append(Path("out/a.vtt").read_bytes())
    command(f"{line} --max-line-width 20")
    assert Path("out/a.vtt").read_bytes() != results[-1]
    assert backups() == {f"a.vtt.{number}.bak": result for number, result in enumerate(results[:-1], 1)}


@pytest.mark.parametrize(("source", "count"), [("mon", 0), ("mon/a.wav", 1)])
def test_an_older_record_vouches_only_for_what_cannot_be_an_alignment(command, source, count):
    command(line := f"transcribe {source} --plain --non-word-cost 0 --model TINY -f json -o out")
    entry = json.loads((ledger := Path("out", LEDGER)).read_text())
    fields = ["format", "outputs", "sha256", "written", *(["recipe", "stamp"] * ("recipe" in entry))]
    ledger.write_text(json.dumps({field: entry[field] for field in fields}) + "\n")
    command(f"{line} --nbest 2 --beam 2")
    assert len(backups()) == count


def test_a_private_file_is_never_open_to_others_and_keeps_its_owner():
    (target := Path("words.txt")).chmod(0o400)
    if os.getuid() == 0:
        os.chown(target, 1234, 1234)
    before = target.stat()
    with replacing(target) as scratch:
        assert scratch.stat().st_mode & 0o077 == 0
    after = target.stat()
    assert (after.st_mode, after.st_uid, after.st_gid) == (before.st_mode, before.st_uid, before.st_gid)


def test_a_link_among_the_results_is_the_users(command):
    command(line := "transcribe mon/a.wav --plain --model TINY -o out")
    Path("out/a.txt").symlink_to(Path("out/a.txt").rename("moved.txt").absolute())
    command(line)
    assert Path("out/a.txt.1.bak").is_symlink()


def test_a_recording_never_replaces_another_unless_forced(command):
    command("record out/a.wav --seconds 0.2")
    Path("out/a.wav").chmod(0o600)
    for seconds, flag in ((0.3, ""), (0.4, "--force")):
        command(f"record out/a.wav --seconds {seconds} {flag}")
    assert modes() == {"a.wav": 0o600, "a.wav.1.bak": 0o600}
    [first] = backups().values()
    assert (len(sound(Path("out/a.wav"))), len(first)) == (0.4 * RATE, 44 + 2 * 0.2 * RATE)


def test_another_recording_of_the_same_name_and_a_correction_are_kept(command):
    options = "--plain --non-word-cost 0 --model TINY -f json -o out"
    command(f"transcribe mon {options}")
    monday = Path("out/a.json").read_bytes()
    command(f"transcribe tue {options}")
    tuesday = Path("out/a.json").read_bytes()
    command(f"transcribe tue {options} --nbest 2 --beam 2")
    assert Path("out/a.json").read_bytes() != tuesday
    Path("out/a.json").write_text("corrected")
    command(f"transcribe tue {options}")
    assert backups() == {"a.json.1.bak": monday, "a.json.2.bak": b"corrected"}


def test_a_file_of_an_older_record_is_skipped_and_later_kept_as_it_may_be_edited(command):
    command(line := "transcribe mon --plain --model TINY -o out")
    entry = json.loads((ledger := Path("out", LEDGER)).read_text())
    del entry["written"]
    ledger.write_text(json.dumps(entry) + "\n")
    Path("out/a.txt").write_text("corrected")
    command(line)
    assert (Path("out/a.txt").read_text(), backups()) == ("corrected", {})
    command(f"{line} --beam 2")
    assert backups() == {"a.txt.1.bak": b"corrected"}


def test_a_result_from_a_pipe_or_from_a_file_that_changed_meanwhile_is_kept():
    for number, source in enumerate((Path("-"), Path("words.txt"))):
        output = OutputFile(Path(f"out/{number}"), sources=[source])
        Path("words.txt").write_text("changed" * (number + 1))
        output.write("first")
        OutputFile(output.path, sources=[source]).write("second")
    assert backups() == {"0.1.bak": b"first", "1.1.bak": b"first"}


def test_links_pipes_and_the_longest_names():
    Path("link").symlink_to(real := Path("out", "é" * 127))
    for text in ("first", "second"):
        OutputFile(Path("link")).write(text)
    assert (Path("link").is_symlink(), real.read_text(), [*backups().values()]) == (
        True,
        "second",
        [b"first"],
    )
    reading, writing = os.pipe()
    with io.FileIO(reading) as pipe, io.FileIO(writing, "w"):
        OutputFile(Path(f"/dev/fd/{writing}")).write("through")
        assert pipe.read(99) == b"through"


@pytest.mark.skipif(not Path("/proc/sys").is_dir(), reason="there is no folder that root cannot write to")
@pytest.mark.parametrize(
    "line",
    [
        "transcribe mon --model absent/model -o /proc",
        "align mon/a.wav words.txt --model absent/model -o /proc/new",
        "evaluate data.txt --model absent/model -o /proc",
        "evaluate data.txt --model absent/model --report /proc/r.html",
        "translate date.txt --model absent --alignment /proc/links",
        "caption red.png --model absent --attention /proc/map.png",
        "record /proc/a.wav --seconds 1",
        "wake-enroll name -o /proc",
        "wake-train name -o /proc",
        "train --task dates -o /proc/new",
        "export --model absent/model -o /proc/new",
    ],
)
def test_a_folder_that_cannot_be_written_fails_before_the_work(command, line):
    with pytest.raises(SpeechseqError, match=r"the folder /proc(/new)? cannot be written to"):
        command(line)


def test_scratch_files_are_removed_once_their_writer_is_dead(tmp_path):
    code = """
from pathlib import Path
from speechseq.files import replacing
with replacing(Path("out/a.txt")) as scratch:
    print(scratch, flush=True)
    input()
"""
    (folder := Path("out")).mkdir()
    environment = {"PYTHONPATH": str(ROOT)}
    with started(command=[sys.executable, "-c", code], env=environment, stdin=subprocess.PIPE) as writer:
        scratch = Path(writer.stdout.readline().strip())
        (mine := folder / ".notes.partial").touch()
        prepare_folder(folder)
        assert set(folder.iterdir()) == {scratch, mine}
    with replacing(folder / "b.txt") as own:
        prepare_folder(folder)
        assert set(folder.iterdir()) == {own, mine}


def test_a_refusal_is_tried_once_although_windows_calls_the_folder_writable(tmp_path, monkeypatch):
    tries = []

    def refuse(path, *_, **__):
        tries.append(path)
        raise PermissionError(13, "Access is denied") if len(tries) < 9 else AssertionError("it goes on")

    with monkeypatch.context() as patch, pytest.raises(SpeechseqError, match="Access is denied"):
        patch.setattr(os, "open", refuse)
        patch.setattr(tempfile, "_os", SimpleNamespace(**vars(os) | {"name": "nt"}))
        patch.setattr(tempfile, "_O_TMPFILE_WORKS", False)
        check_writable(tmp_path)
    assert len(tries) == 1
