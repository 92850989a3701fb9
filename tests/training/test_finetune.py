import json
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

import speechseq
from export.testbed.corpus import write_wav
from speechseq.audio.spectrogram import mel_power
from speechseq.models.parakeet.network import load_network
from speechseq.progress import no_progress
from speechseq.store.checkpoint import Checkpoint
from speechseq.store.kinds import NetworkKind
from speechseq.training import loop
from speechseq.training.finetune import adapters, perturbing
from speechseq.training.finetune.merging import write_merged
from speechseq.training.tasks import run_task
from tests.networks import torch_encoder
from tests.support import HELLO, RATE, ROOT, WEATHER, silence, sound

WITHOUT = "import sys; sys.modules['torch'] = None; from speechseq.cli.main import main; main()"


@pytest.fixture
def tune(tiny, tiny_graph, tmp_path, monkeypatch):
    """Trains the tiny model on one clip, under two texts, so that validation shows what it has learnt."""
    monkeypatch.setenv("SPEECHSEQ_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(NetworkKind, "shipped_graph", lambda *_: tiny_graph)
    write_wav(tmp_path / "a.wav", [sound(HELLO)[:RATE]])
    threads = torch.get_num_threads()

    def tuned(folder="new", more=(), progress=no_progress, **flags):
        entries = [("a.wav", "B, c!"), ("a.wav", "B D"), *more]
        lines = (json.dumps({"audio": audio, "text": text}) + "\n" for audio, text in entries)
        (tmp_path / "manifest.jsonl").write_text("".join(lines))
        flags = {
            "data": tmp_path / "manifest.jsonl",
            "model": str(tiny),
            "steps": 3,
            "threads": 1,
            "device": "cpu",
        } | flags
        return run_task(None, flags, tmp_path / folder, progress, time.monotonic())

    yield tuned
    torch.set_num_threads(threads)


@pytest.mark.parametrize("method", ["adapters", "top", "all"])
def test_the_saved_model_is_the_trained_one(tiny, tmp_path, method):
    torch.manual_seed(0)
    network, features = load_network(start := Checkpoint(tiny)), torch.randn(96, 80).numpy()
    [before] = torch_encoder(network).encode([features])
    adapters.prepare(network, method, layers=1, rank=2, half=None)
    for weight in network.parameters():
        weight.data += 0.05 * torch.randn_like(weight) * weight.requires_grad
    write_merged(start, adapters.changes_of(network, start), tmp_path)
    [trained], [saved] = (
        torch_encoder(n).encode([features]) for n in (network, load_network(Checkpoint(tmp_path)))
    )
    np.testing.assert_allclose(saved, trained, atol=1e-3)
    assert np.abs(trained - before).max() > 0.1
    lowest = [
        c.tensor("encoder.layers.0.feed_forward1.linear1.weight") for c in (start, Checkpoint(tmp_path))
    ]
    assert np.array_equal(*lowest) == (method != "all")


@pytest.mark.slow
@pytest.mark.parametrize("method", ["adapters", "top", "all"])
def test_strength_is_the_share_of_the_change_that_is_kept(tune, tiny, tmp_path, method):
    tune("whole", method=method, learning_rate=0.01, strength=1)
    tune("default", method=method, learning_rate=0.01)
    original, whole, default = (
        load_file(folder / "model.safetensors") for folder in (tiny, tmp_path / "whole", tmp_path / "default")
    )
    assert max(np.abs(whole[name] - before).max() for name, before in original.items()) > 1e-3
    for name, before in original.items():
        np.testing.assert_allclose(default[name] - before, 0.6 * (whole[name] - before), atol=1e-6)


def test_a_strength_above_1_is_refused(tune, tmp_path):
    with pytest.raises(speechseq.SpeechseqError, match=r"'strength'.*1 at most"):
        tune(strength=60)
    assert not (tmp_path / "new").exists()


@pytest.mark.slow
def test_it_learns_and_the_result_runs_without_torch(tune, tmp_path):
    # Too long to be read between stretches of quiet, which a random network has never met.
    write_wav(tmp_path / "a.wav", [sound(HELLO, WEATHER, HELLO)[: 9 * RATE]])
    lines = tune(steps=80, learning_rate=0.01, method="all", augment=False, mixed_precision=False)
    assert lines[1:3] == ["WER before: 100.00", "WER after: 50.00"]
    assert {path.name for path in (tmp_path / "new").iterdir()} == {
        "config.json",
        "loss.png",
        "model.safetensors",
        "tokenizer.json",
        "train.toml",
    }
    command = ["transcribe", "--plain", "--model", tmp_path / "new", tmp_path / "a.wav"]
    heard = subprocess.run(
        [sys.executable, "-c", WITHOUT, *command], capture_output=True, text=True, cwd=ROOT
    )
    assert heard.stdout in ("b c\n", "b d\n"), heard.stderr
    with pytest.raises(speechseq.SpeechseqError, match="exists already"):
        tune()


@pytest.mark.slow
def test_what_cannot_be_used_is_reported_and_skipped(tune, tmp_path, caplog):
    (tmp_path / "broken.wav").write_text("not audio")
    write_wav(tmp_path / "silent.wav", [silence(1)])
    write_wav(tmp_path / "long.wav", [sound(*[WEATHER] * 10)])
    bad = {
        ("gone.wav", "hi"): "line 3: the audio file",
        ("a.wav", " "): "line 4: the reference is empty",
        ("broken.wav", "hi"): "broken.wav",
        ("silent.wav", "hi"): "silent.wav: it is silent",
        ("long.wav", "hi"): "long.wav: it is longer than 30 s",
        ("a.wav", "far too many words for a second"): "a.wav: its text is too long",
        ("a.wav", "in 1984"): "how '1984' was said",
        ("a.wav", "привет"): "how 'привет' was said",
    }
    assert tune(more=bad)[0] == "Validation: 1 reading, 2 words"
    skipped = [message for message in caplog.messages if message.startswith("Skipped")]
    assert all(part in message for part, message in zip(bad.values(), skipped, strict=True))


@pytest.mark.slow
def test_a_stopped_run_goes_on_to_the_same_model(tune, tmp_path, monkeypatch):
    train, steps = loop.train, []
    monkeypatch.setattr("speechseq.training.job.train", lambda *a, **k: train(*a, **k, report_seconds=0))

    def stop_at_the_fourth(task, done, total):
        steps.extend([done] * (task == "Training"))
        if task == "Training" and len(steps) == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tune(steps=6, progress=stop_at_the_fourth, strength=1)  # which may change
    with pytest.raises(speechseq.SpeechseqError, match="another 'rank'"):
        tune(steps=6, rank=2)
    with pytest.raises(speechseq.SpeechseqError, match="other data"):
        tune(steps=6, more=[("a.wav", "oh")])
    tune(steps=6, progress=stop_at_the_fourth)
    tune("unbroken", steps=6)
    assert len(steps) == 4 + 3
    resumed, unbroken = ((tmp_path / name / "model.safetensors").read_bytes() for name in ("new", "unbroken"))
    assert resumed == unbroken


def test_speed_moves_length_and_pitch_as_resampling_does():
    def tone(hertz, seconds):
        return mel_power(
            np.sin(np.arange(round(seconds * RATE)) * (2 * np.pi * hertz / RATE)).astype(np.float32), 80
        )

    faster, real = perturbing.at_speed(tone(2000, 1.76), 1.1), tone(2200, 1.6)
    assert (len(faster), faster.sum(axis=0).argmax()) == (len(real), real.sum(axis=0).argmax())


def test_noise_has_its_level_and_masks_hide_a_little():
    power, random = mel_power(sound(HELLO), 80), np.random.default_rng(0)
    assert (perturbing.with_noise(power, 20, random) - power).mean() == pytest.approx(
        power.mean() / 100, rel=0.01
    )
    hidden = np.array([perturbing.masked(np.ones((450, 80)), random) == 0 for _ in range(20)])
    assert 0.05 < hidden.all(axis=1).mean() < 0.25
    assert 0.01 < hidden.all(axis=2).mean() < 0.1
