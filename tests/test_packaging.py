"""Installs as users do, outside the checkout."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from uv import find_uv_bin

from export.testbed.corpus import write_wav
from speechseq.models.speakers.embedder import Embedder
from tests.support import HELLO, HELLO_TEXT, RATE, ROOT, WAKE, sound
from tests.two_voices import conversation

CHECK_BUILDS = (
    "from speechseq.runtime import devices as d; print(d.onnxruntime_builds(), d.why_no_onnx_cuda())"
)
EMBED = """
import pathlib, sys, numpy, speechseq.servers.server
from speechseq.models.speakers.embedder import Embedder
print(Embedder(pathlib.Path(sys.argv[1])).embed(numpy.load("samples.npy")[None])[0].tolist())
"""


def uv(*arguments, cwd):
    env = {
        name: value
        for name, value in os.environ.items()
        if name not in ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "PYTHONPATH")
    }
    # Not `python -m uv`, which installs into the environment that runs the tests.
    result = subprocess.run(
        [find_uv_bin(), *map(str, arguments)], cwd=cwd, env=env, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("origin", ["wheel", "git"])
@pytest.mark.slow
def test_an_installed_copy_transcribes(recognizer, tmp_path, origin):
    if origin == "wheel":
        uv("build", "--wheel", "-o", tmp_path, ROOT, cwd=tmp_path)
        [source] = tmp_path.glob("*.whl")
    elif (ROOT / ".git").exists():
        source = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("not a git checkout")
    command = ["tool", "run", "--isolated", "--python", sys.executable, "--from", source, "speechseq"]
    # A bare install resolves to other versions than the tests' own, so each kind of model is run.
    assert uv(*command, "transcribe", HELLO, cwd=tmp_path) == HELLO_TEXT.capitalize() + ".\n"
    if origin == "wheel":
        assert "hey computer" in uv(*command, "wake", "hey computer", "--input", WAKE, cwd=tmp_path)
        (tmp_path / "date.txt").write_text("the third of march nineteen ninety one\n")
        translator = ROOT / "tests/seq2seq/translator-format-1"
        assert uv(*command, "translate", "date.txt", "--model", translator, cwd=tmp_path) == "1991-03-03\n"


@pytest.mark.slow
def test_the_lowest_versions_that_are_allowed_tell_speakers_apart(recognizer, speaker_model, tmp_path):
    uv("venv", "--python", sys.executable, tmp_path / ".venv", cwd=tmp_path)
    lowest = ["--resolution", "lowest-direct", "--only-binary", ":all:", "--extra", "serve"]
    uv("pip", "install", *lowest, "-r", ROOT / "pyproject.toml", cwd=tmp_path)
    uv("pip", "install", "--no-deps", ROOT, cwd=tmp_path)
    talk = write_wav(tmp_path / "talk.wav", [conversation()[0]])
    options = ["--speakers", "auto", "--speaker-model", speaker_model, "-f", "json", "--threads", 1]
    result = json.loads(uv("run", "--no-project", "speechseq", "transcribe", talk, *options, cwd=tmp_path))
    assert [turn["speaker"] for turn in result["turns"]] == ["Speaker 1", "Speaker 2", "Speaker 1"]
    assert result["segments"][0]["text"] == HELLO_TEXT.capitalize() + "."
    # CAM++ pools over windows of 2 s, and a short last one is what old versions of ONNX Runtime got wrong.
    np.save(tmp_path / "samples.npy", samples := sound(HELLO)[: round(2.2 * RATE)])
    vector = json.loads(uv("run", "--no-project", "python", "-c", EMBED, speaker_model, cwd=tmp_path))
    assert Embedder(speaker_model).embed(samples[None])[0] @ vector > 0.9999


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
@pytest.mark.parametrize("system", ["manylinux_2_28", "apple-darwin", "pc-windows-msvc"])
def test_each_platform_has_wheels(tmp_path, machine, system):
    platform = f"{machine}-{system}"
    python = "3.12" if platform == "aarch64-pc-windows-msvc" else "3.11"  # PyYAML's wheels begin there
    options = ["--python-platform", platform, "--python-version", python, "--only-binary", ":all:"]
    assert "onnxruntime==" in uv("pip", "compile", ROOT / "pyproject.toml", *options, cwd=tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="the GPU build is tried on Linux only")
@pytest.mark.slow
def test_the_uv_recipe_leaves_only_the_gpu_build(tmp_path):
    [recipe] = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/gpu.md").read_text(encoding="utf-8"), re.DOTALL)
    Path(tmp_path, "pyproject.toml").write_text(recipe.replace("../speechseq", str(ROOT)))
    planned = uv("export", "--no-hashes", "--python", sys.executable, cwd=tmp_path)
    # NVIDIA's libraries are gigabytes, and only a card would load them.
    skipped = [
        f"--no-install-package={name}" for name in re.findall(r"^(nvidia-[\w-]+)==", planned, re.MULTILINE)
    ]
    assert skipped
    for _ in range(2):
        uv("sync", "--python", sys.executable, *skipped, cwd=tmp_path)
    assert uv("run", "--no-sync", "python", "-c", CHECK_BUILDS, cwd=tmp_path) == "['onnxruntime-gpu'] None\n"


@pytest.mark.skipif(sys.platform != "linux", reason="the GPU build is tried on Linux only")
@pytest.mark.slow
def test_the_pip_recipe_ends_with_the_gpu_build(tmp_path):
    [recipe] = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/gpu.md").read_text(encoding="utf-8"), re.DOTALL)
    uv("venv", "--seed", "--python", sys.executable, tmp_path, cwd=tmp_path)
    # Without NVIDIA's gigabytes. The first line is the state that the extra alone leaves.
    script = f"pip install onnxruntime-gpu\n{recipe.replace('[cuda,cudnn]', '')}"
    env = os.environ | {
        "PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}",
        "PIP_COMPILE": "0",
        "PYTHONPATH": "",
    }
    subprocess.run(["sh", "-ec", script], cwd=ROOT, env=env, check=True)
    found = subprocess.check_output(["python", "-c", CHECK_BUILDS], cwd=tmp_path, env=env, text=True)
    assert found == "['onnxruntime-gpu'] None\n"
