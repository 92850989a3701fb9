"""Resuming and Ray, with a tiny random model: what it writes is nonsense, but the same each time."""

import json
import os
import shutil
import time
import wave

import numpy as np
import psutil
import pytest
from typer.testing import CliRunner

from speechseq import SpeechseqError
from speechseq.audio.samples import as_pcm
from speechseq.batch.ledger import LEDGER, recipe_of
from speechseq.cli.main import app
from speechseq.formats.cues import Layout
from speechseq.settings import Settings
from tests.support import HELLO, RATE, WAKE, WEATHER, encode, run, sound, started


@pytest.fixture
def transcribe(tiny_exports, tmp_path, monkeypatch):
    """Runs the command on `in`, and gives the names of the files that it wrote."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    for name, clip in (("a", HELLO), ("b", WEATHER)):
        shutil.copy(clip, f"in/{name}.wav")

    def stamps():
        return {(p.name, p.stat().st_ino, p.stat().st_mtime_ns) for p in tmp_path.glob("out/[!.]*")}

    def transcribe(*arguments, source="in", model="float32"):
        before = stamps()
        given = [source, "-o", "out", "--plain", "--model", str(tiny_exports[model].path), *arguments]
        result = CliRunner().invoke(app, ["transcribe", *given], catch_exceptions=False)
        assert result.exit_code == 0
        return sorted(name for name, *_ in stamps() - before)

    return transcribe


BOTH = ["a.txt", "b.txt"]


def test_only_what_is_new_changed_or_gone_is_done_again(transcribe, tmp_path):
    assert transcribe() == BOTH
    (tmp_path / "out/a.txt").write_text("corrected by hand")
    assert transcribe() == []
    shutil.copy(WAKE, "in/c.wav")
    (tmp_path / "out/b.txt").unlink()
    assert transcribe() == ["b.txt", "c.txt"]
    stat = (changed := tmp_path / "in/b.wav").stat()
    changed.write_bytes(changed.read_bytes()[:-2] + b"\x01\x02")
    os.utime(changed, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert transcribe() == ["b.txt"]
    shutil.copytree("in", "moved", copy_function=shutil.copy)
    assert transcribe(source="moved") == []
    assert transcribe("--force") == [*BOTH, "c.txt"]
    assert transcribe() == []


@pytest.mark.parametrize("start", ["folder", "file", "older file", "moved"])
def test_a_result_keeps_its_name_when_a_namesake_comes_or_goes(transcribe, tmp_path, start):
    transcribe(source="in/a.wav" if "file" in start else "in")
    if start == "older file":
        entry = json.loads((ledger := tmp_path / "out" / LEDGER).read_text())
        ledger.write_text(json.dumps({key: entry[key] for key in ("format", "outputs", "sha256", "written")}))
    (corrected := tmp_path / "out/a.txt").write_text("corrected")
    folder = (tmp_path / "in").rename(tmp_path / "moved") if start == "moved" else tmp_path / "in"
    encode(folder / "a.flac", sound(WAKE), "flac")
    if "file" in start:  # which never counts as finished
        assert transcribe(source=folder.name) == ["a.flac.txt", "a.txt", "a.txt.1.bak", "b.txt"]
        corrected = tmp_path / "out/a.txt.1.bak"
    else:
        assert transcribe(source=folder.name) == ["a.flac.txt"]
    (folder / "a.wav").unlink()
    assert transcribe(source=folder.name) == []
    assert transcribe(source=f"{folder.name}/a.flac") == ["a.flac.txt"]
    assert corrected.read_text() == "corrected"
    for path in tmp_path.glob("out/[!.]*"):
        path.unlink()
    assert transcribe(source=f"{folder.name}/a.flac") == ["a.txt"]


def test_another_option_or_model_redoes_the_files(transcribe):
    for arguments in ([], ["--beam", "2"], ["--channels", "split"], []):
        assert transcribe(*arguments) == BOTH
    assert transcribe("--threads", "1") == []
    assert transcribe(model="int8") == BOTH
    assert len(transcribe("-f", "all")) == 12
    assert transcribe("-f", "srt") == []
    assert transcribe("-f", "srt", "--max-line-count", "1") == ["a.srt", "b.srt"]
    assert transcribe("-f", "srt", "--max-line-count", "1", "--max-cps", "12") == ["a.srt", "b.srt"]


def test_the_usual_reading_speed_leaves_older_records_valid():
    assert Layout().to_dict() == {"max_line_width": 42, "max_line_count": 2, "max_cue_seconds": 7.0}


def test_a_file_replaced_by_a_single_run_no_longer_counts_as_finished(transcribe):
    transcribe()
    assert transcribe("--channels", "split", source="in/a.wav") == ["a.txt"]
    assert transcribe() == ["a.txt"]


def test_the_content_of_hotwords_and_language_models_counts(tmp_path):
    def recipe(**settings):
        return recipe_of(["some/model"], Settings().changed(settings), {})

    (lm := tmp_path / "lm.arpa").write_text("one")
    recipes = [recipe(), recipe(hotwords=["ann"]), recipe(hotwords={"ann": 2}), recipe(lm=lm)]
    lm.write_text("two")
    assert len({*recipes, recipe(lm=lm)}) == 5


def test_a_torn_record_costs_one_file_and_a_newer_one_is_refused(transcribe, tmp_path):
    transcribe()
    (ledger := tmp_path / "out" / LEDGER).write_bytes(ledger.read_bytes()[:-30])
    assert transcribe() == ["b.txt"]
    assert transcribe() == []
    ledger.write_text('{"format": 2}\n')
    with pytest.raises(SpeechseqError, match="newer speechseq"):
        transcribe()


def test_a_record_of_format_1_is_still_understood(tmp_path):
    from speechseq.batch.ledger import Ledger, Origin

    recipe = recipe_of(["some/model"], Settings(plain=True), {"nbest": 1})
    (tmp_path / "a.wav").write_bytes(b"abc")
    (tmp_path / "a.txt").touch()
    (tmp_path / LEDGER).write_text(
        '{"format": 1, "outputs": ["a.txt"], "stamp": ["/elsewhere/a.wav", 3, 0, 0], '
        '"recipe": "9fefab7344c98f2b0f473cc7a68b6b896fdf1be1549dd6db52201add746cb2be", '
        '"sha256": "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"}\n'
    )
    assert Ledger(tmp_path, recipe).is_finished(Origin([tmp_path / "a.wav"]), ["a.txt"])


def test_split_channels_from_standard_input(tiny_exports, tmp_path):
    call = encode(tmp_path / "call.flac", sound(HELLO), "flac", layout="stereo").read_bytes()
    options = ["--plain", "--model", tiny_exports["float32"].path, "--channels", "split", "-f", "srt"]
    options += ["--non-word-cost", "0"]  # random weights spell nothing else
    subtitles = run("transcribe", "-", *options, input=call).stdout
    assert subtitles.startswith("1\n00:00:0") and "[Channel 1]" in subtitles
    assert "[Channel 2]" not in subtitles  # a copy of the first
    sides = np.stack([sound(HELLO), sound(WEATHER)[: len(sound(HELLO))]], axis=1)
    with wave.open(str(tmp_path / "call.wav"), "wb") as file:
        file.setparams((2, 2, RATE, 0, "NONE", ""))
        file.writeframes(as_pcm(sides.ravel()))
    subtitles = run("transcribe", "-", *options, input=(tmp_path / "call.wav").read_bytes()).stdout
    assert "[Channel 1]" in subtitles and "[Channel 2]" in subtitles


def reader_of(path, command):
    """The worker of the command's own Ray that has the file open."""
    while command.poll() is None:
        for process in psutil.Process(command.pid).children(recursive=True):
            try:
                if any(file.path == str(path) for file in process.open_files()):
                    return process
            except psutil.Error:
                continue
        time.sleep(0.01)
    pytest.fail(f"no worker opened {path}: {command.stderr.read()}")


@pytest.mark.slow
def test_ray_gives_the_same_files_although_a_worker_is_killed(transcribe, tiny_exports, tmp_path):
    pytest.importorskip("ray")
    long = encode(tmp_path / "in/long.flac", sound(*[WAKE] * 40), "flac")
    transcribe("-f", "all", "--threads", "1")
    (tmp_path / "in/bad.wav").write_text("not audio")
    options = ["--plain", "--model", tiny_exports["float32"].path, "--threads", "1", "-f", "all"]
    with started("transcribe", "--ray", "in", "-o", "shared", *options, env={"RAY_ADDRESS": ""}) as command:
        reader_of(long, command).kill()
        printed, messages = command.communicate()
    assert (command.returncode, printed) == (1, "")
    assert (messages.count("long.flac will be read again"), messages.count("bad.wav: not audio")) == (1, 1)
    here, there = (
        {p.name: p.read_bytes() for p in tmp_path.glob(f"{name}/[!.]*")} for name in ("out", "shared")
    )
    assert len(here) == 18 and here == there
    entries = map(json.loads, (tmp_path / "shared" / LEDGER).read_text().splitlines())
    assert sorted(name for entry in entries for name in entry["outputs"]) == sorted(here)
