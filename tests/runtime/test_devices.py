import subprocess
import sys

import onnxruntime
import pytest
import torch

import speechseq
from speechseq.runtime import devices
from tests.networks import onnx_encoder
from tests.support import run

without_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="CUDA works here")


@without_gpu
def test_asking_for_cuda_says_why_each_way_fails(tiny):
    with pytest.raises(speechseq.DeviceError, match=r"onnxruntime-gpu is not installed.*; .*torch"):
        speechseq.load(tiny, device="cuda")


@without_gpu
def test_auto_warns_about_a_card_that_it_cannot_use(tiny_exports, monkeypatch, caplog):
    monkeypatch.setattr(devices, "nvidia_card_present", lambda: True)
    speechseq.load(tiny_exports["int8"].path, plain=True)
    assert "Using the CPU although there is an NVIDIA card" in caplog.text


@without_gpu
@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_silent_fall_back_to_the_cpu_is_an_error(tiny_exports, monkeypatch):
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: None)
    with pytest.raises(speechseq.DeviceError, match="CUDA"):
        onnx_encoder(tiny_exports["float16"], threads=1, cuda=True)


@pytest.mark.parametrize("options", [{"device": "gpu"}, {"backend": "jax"}, {"threads": 0}, {"beam": 0}])
def test_bad_options_are_named(options):
    with pytest.raises(speechseq.SpeechseqError, match=f"{next(iter(options))} must be"):
        speechseq.load(**options)


def test_doctor_notices_both_builds_of_onnx_runtime(tmp_path):
    (tmp_path / "onnxruntime_gpu-1.0.dist-info").mkdir()
    (tmp_path / "onnxruntime_gpu-1.0.dist-info/METADATA").write_text("Name: onnxruntime-gpu\nVersion: 1.0\n")
    result = run("doctor", "--mic", "no such microphone", env={"PYTHONPATH": str(tmp_path)})
    assert "PROBLEM  providers: onnxruntime and onnxruntime-gpu overwrite each other" in result.stdout
    assert result.returncode == 1


def test_telemetry_is_turned_off_whichever_is_imported_first():
    # A stand-in, since the real one would report.
    program = """
import os, sys, types
sys.modules["onnxruntime"] = types.SimpleNamespace(disable_telemetry_events=lambda: print("off"))
del os.environ["ORT_DISABLE_TELEMETRY"]
import speechseq
print(os.environ["ORT_DISABLE_TELEMETRY"])
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["off", "1"]
