"""The stored model is what `train` below gives."""

import json
import re
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file
from transformers import ResNetConfig, ResNetModel
from typer.testing import CliRunner

from export.testbed.drawn_scenes import write_png
from speechseq.cli.main import app
from speechseq.errors import SpeechseqError
from speechseq.progress import no_progress
from speechseq.seq2seq.captioner import ImageCaptioner
from speechseq.seq2seq.images import read_image
from speechseq.seq2seq.resnet import ResNet
from speechseq.seq2seq.training.captioned_images import read_captioned
from speechseq.training.tasks import run_task
from tests.support import json_lines, started

MODEL = Path(__file__).with_name("captioner-format-1")
COLOURS = {"red": (255, 0, 0), "green": (0, 255, 0), "blue": (0, 0, 255)}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_png(Path("flag.png"), flag("red", "blue"))


def flag(left, right):
    return np.array([[COLOURS[left], COLOURS[right]]], np.uint8).repeat(32, 0).repeat(16, 1)


def random_resnet():
    """The reference's network, and its weights under the names of timm and torchvision."""
    torch.manual_seed(0)
    config = ResNetConfig(embedding_size=4, hidden_sizes=[4, 8, 16], depths=[2, 1, 2], layer_type="basic")
    reference, weights = ResNetModel(config).eval(), {}
    for name, weight in reference.state_dict().items():
        if weight.ndim == 1:
            weight.add_(0.2 * torch.rand_like(weight))
        name = name.replace("embedder.embedder", "layer.0").replace("normalization", "bn")
        name = name.replace("shortcut.convolution", "downsample.0").replace("shortcut.bn", "downsample.1")
        name = re.sub(r"encoder.stages.(\d).layers", lambda m: f"layer{int(m[1]) + 1}", name)
        name = re.sub(r"layer\.(\d).(conv|bn)\w*", lambda m: f"{m[2]}{int(m[1]) + 1}", name)
        weights[name] = weight
    return reference, weights


def train(folder, **keys):
    Path("resnet").mkdir(exist_ok=True)
    save_file(random_resnet()[1], "resnet/model.safetensors")
    entries = [{"image": "gone.png", "text": "red"}]
    for copy in "ab":
        for left in COLOURS:
            for right in COLOURS:
                write_png(Path(name := f"{copy}-{left}-{right}.png"), flag(left, right))
                entries.append({"image": name, "text": f"{left}, then {right}"})
    Path("flags.jsonl").write_text("".join(json.dumps(entry) + "\n" for entry in entries))
    flags = {"task": "caption", "data": Path("flags.jsonl"), "model": "resnet", "threads": 1, "steps": 150}
    flags |= {"stage": 2, "image_size": 32, "width": 16, "learning_rate": 0.02, "dropout": 0}
    return run_task(None, flags | keys, Path(folder), no_progress, time.monotonic())


def caption(*arguments):
    return CliRunner().invoke(app, ["caption", *arguments], catch_exceptions=False)


def test_the_feature_map_is_the_references():
    reference, weights = random_resnet()
    pixels = torch.randint(256, (2, 48, 48, 3), dtype=torch.uint8)
    scaled = (pixels / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    expected = reference(scaled.permute(0, 3, 1, 2)).last_hidden_state.permute(0, 2, 3, 1).reshape(2, 9, 16)
    torch.testing.assert_close(ResNet(weights, 3)(pixels), expected)


@pytest.mark.slow
def test_it_learns_what_lies_where(caplog):
    train("model")
    assert "gone.png: No such file" in caplog.text
    images = dict(read_captioned(Path("flags.jsonl"))[10:])
    printed = caption("--model=model", "--json", *map(str, images)).stdout
    assert {Path(found["file"]): found["text"] for found in json_lines(printed)} == images


def test_a_stored_model_captions_and_draws_without_torch():
    code = "import sys; sys.modules['torch'] = None; from speechseq.cli.main import main; main()"
    flags = ["--model", MODEL, "--model", MODEL, "--attention", "map.svg"]
    with started("caption", "flag.png", *flags, command=[sys.executable, "-c", code]) as process:
        assert process.communicate() == ("red, then blue\n", "")
    assert "<!-- blue -->" in Path("map.svg").read_text()
    weights = ImageCaptioner.load([MODEL]).attention(flag("red", "blue"), [2, 3])
    np.testing.assert_allclose(weights.sum(axis=(1, 2)), [1, 1], rtol=1e-5)


def test_a_bad_image_is_reported_and_the_rest_are_done():
    Path("empty.png").touch()
    Path("cut.png").write_bytes(Path("flag.png").read_bytes()[:40])
    result = caption(f"--model={MODEL}", "empty.png", "cut.png", "gone.png", "flag.png")
    assert (result.exit_code, result.stdout) == (1, "flag.png\tred, then blue\n")
    assert len(result.stderr.splitlines()) == 3
    with pytest.raises(SpeechseqError, match="another file"):
        caption(f"--model={MODEL}", "flag.png", "--attention=./flag.png")


def test_images_are_read_as_a_viewer_shows_them():
    upright, turned = flag("red", "blue"), Image.Exif()
    turned[0x0112] = 6  # as a phone held upright marks it
    Image.fromarray(np.rot90(upright)).save("phone.jpg", exif=turned, quality=95, subsampling=0)
    Image.fromarray(upright).resize((301, 77), Image.NEAREST).convert("P").save("wide.gif")
    for name in ("phone.jpg", "wide.gif"):
        assert np.abs(read_image(Path(name), 32).astype(int) - upright).mean() < 5
    Image.new("LA", (5, 5), (0, 0)).save("clear.png")
    assert (read_image(Path("clear.png"), 8) == 255).all()


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"stage": 5}, "'stage' can be 4 at most"),
        ({"stage": 4}, "it is not a ResNet"),
        ({"model": "."}, "model.safetensors could not be had"),
        ({"guided_alignment": 1}, "images have no alignment"),
        ({"context": "none"}, "sums up its source"),
        ({"data": Path("flag.png")}, "not UTF-8"),
    ],
)
def test_training_that_cannot_work_says_why_and_leaves_nothing(keys, cause):
    with pytest.raises(SpeechseqError, match=cause):
        train("model", **keys)
    assert not Path("model").exists()
