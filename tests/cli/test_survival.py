"""Kills, full disks and closed pipes. Downloads, conversions and microphones are tested with their parts."""

import resource
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from export.testbed.corpus import write_wav
from tests.support import COMMAND, HELLO, WAKE, json_lines, run, sound, started


@pytest.fixture
def model(tiny_exports):
    """Random weights spell only non-words."""
    return ["--plain", "--non-word-cost", "0", "--model", str(tiny_exports["float32"].path)]


def room_for(size):
    """Writes past this size fail, as they do on a full disk."""
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def test_a_killed_batch_goes_on_where_it_was(model, tmp_path):
    (tmp_path / "in").mkdir()
    for number in range(60):
        shutil.copy(HELLO, tmp_path / f"in/{number:02}.wav")
    command = ["transcribe", "in", "-o", "out", *model]
    with started(*command, cwd=tmp_path) as victim:
        while not (tmp_path / "out/02.txt").exists():
            assert victim.poll() is None
            time.sleep(0.001)
    first = (tmp_path / "out/00.txt").stat()
    assert not (tmp_path / "out/59.txt").exists()
    assert "Skipping" in run(*command, cwd=tmp_path).stderr
    texts = [path.read_text() for path in tmp_path.glob("out/[!.]*")]
    assert len(texts) == 60 and len(set(texts)) == 1
    assert (tmp_path / "out/00.txt").stat().st_ino == first.st_ino


@pytest.mark.slow
def test_a_killed_wake_train_leaves_the_detector_that_was_there(tmp_path):
    (old := tmp_path / "hey-computer.onnx").write_bytes(b"the old one")
    with started("wake-train", "hey computer", "--force", "--effort", 0.05, cwd=tmp_path) as victim:
        assert victim.stderr.readline() == "Training a detector for 'hey computer'.\n"
    assert (list(tmp_path.iterdir()), old.read_bytes()) == ([old], b"the old one")


def test_a_full_disk_spoils_no_earlier_transcript(model, tmp_path):
    (old := tmp_path / "hello.json").write_text("the old one")
    result = run("transcribe", HELLO, "-f", "json", "-o", tmp_path, *model, **room_for(20))
    assert (result.returncode, result.stderr) == (1, f"error: {old}: File too large\n")
    assert (list(tmp_path.iterdir()), old.read_text()) == ([old], "the old one")


@pytest.mark.slow
def test_a_full_disk_leaves_no_half_of_a_model(cache_with_original):
    result = run("models", "fetch", **room_for(2**20))
    assert result.returncode == 1 and result.stderr.endswith(f"{cache_with_original}: File too large\n")
    assert [path.name for path in cache_with_original.iterdir() if path.is_dir()] == ["originals"]


def test_the_daemon_goes_on_listening_when_it_cannot_save_audio(tmp_path):
    twice = write_wav(tmp_path / "twice.wav", [sound(WAKE, WAKE)])
    options = ["--light", "--json", "--save-audio", tmp_path / "saved", "--input", twice]
    result = run("wake", "hey computer", *options, **room_for(100))
    assert (len(json_lines(result.stdout)), result.stderr.count("File too large")) == (2, 2)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_a_full_disk_behind_standard_output_is_named(model):
    with Path("/dev/full").open("w") as full:
        result = subprocess.run([*COMMAND, "transcribe", HELLO, *model], stdout=full, stderr=subprocess.PIPE)
    assert (result.returncode, result.stderr) == (1, b"error: the output: No space left on device\n")


@pytest.mark.parametrize("command", ["transcribe", "listen", "wake"])
def test_a_closed_pipe_ends_the_command_quietly(model, command):
    options = {
        "transcribe": [*model, WAKE],
        "listen": [*model, "--json", "--input", WAKE],
        "wake": ["hey computer", "--light", "--input", WAKE],
    }
    with started(command, *options[command]) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 1)
