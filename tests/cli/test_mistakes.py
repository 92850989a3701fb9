"""Each command's likely mistakes get one line, which says what to do."""

import shlex
import socket
import subprocess
import sys

import pytest

from tests.support import HELLO, RECORDINGS, ROOT

OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_HOME": "hub", "HF_HUB_CACHE": "hub", "SPEECHSEQ_CACHE": "cache"}


def message_of(line, folder, without="no_such_module"):
    """From a first run with no network, so that nothing is loaded by mistake either."""
    (folder / "empty").mkdir()
    (folder / "a.txt").write_text("some words\n")
    names = {"AUDIO": HELLO, "DATA": RECORDINGS / "manifest.jsonl"}
    program = f"import sys; sys.modules[{without!r}] = None; from speechseq.cli.main import main; main()"
    result = subprocess.run(
        [sys.executable, "-c", program, *(names.get(word, word) for word in shlex.split(line))],
        cwd=folder,
        env=OFFLINE | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (bool(result.returncode), result.stdout) == (True, "")
    [message] = result.stderr.splitlines()
    return message


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("transcibe AUDIO", "see 'speechseq --help'"),
        ("transcribe", "see 'speechseq transcribe --help'"),
        ("transcribe gone.mp3", "gone.mp3: No such file"),
        ("transcribe empty", "no audio or video files"),
        ("transcribe AUDIO --device gpu", "'auto', 'cpu', 'cuda'"),
        ("transcribe AUDIO --model parakeet", "such as nvidia/parakeet-ctc-0.6b"),
        ("transcribe AUDIO", "check the network, or copy the cache"),
        ("listen --input gone.wav", "gone.wav: No such file"),
        ("wake --input AUDIO", "give a phrase"),
        ("wake hello --config gone.toml", "gone.toml cannot be read: No such file"),
        ("wake-enroll Siobhan empty", "no audio files"),
        ("wake-train hello --recordings gone", "gone: No such file"),
        ("align AUDIO gone.txt", "gone.txt cannot be read"),
        ("score gone.txt --ref a.txt", "gone.txt cannot be read: No such file"),
        ("evaluate empty", "no recordings"),
        ("translate a.txt --model empty", "speechseq train"),
        ("caption a.png --model empty", "speechseq train"),
        ("record clip.mp3", "end the name in .wav"),
        ("models fetch", "check the network, or copy the cache"),
        ("models remove parakeet", "speechseq models list"),
        ("export -o a.txt", "a new or empty folder"),
    ],
)
def test_a_mistake(tmp_path, line, advice):
    assert advice in message_of(line, tmp_path)


@pytest.mark.parametrize(
    ("line", "module", "extra"),
    [
        ("serve", "uvicorn", "serve"),
        ("score a.txt --ref a.txt", "jiwer", "eval"),
        ("evaluate DATA", "jiwer", "eval"),
        ("train --data DATA -o voice", "torch", "train"),
        ("wake-train hello", "torch", "train"),
        ("export -o out", "torch", "train"),
        ("transcribe AUDIO --ray", "ray", "ray"),
        ("transcribe AUDIO --lm a.txt", "kenlm", "lm"),
    ],
)
def test_a_missing_extra(tmp_path, line, module, extra):
    assert f"pip install '.[{extra}]'" in message_of(line, tmp_path, without=module)


def test_a_port_in_use(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "choose another --port" in message_of(f"serve --port {taken.getsockname()[1]}", tmp_path)
