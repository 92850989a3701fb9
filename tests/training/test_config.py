from dataclasses import replace
from pathlib import Path

import pytest

from speechseq import SpeechseqError
from speechseq.training.config import checked, read_keys
from speechseq.training.finetune.task import FinetuneOptions

FIXTURE = Path(__file__).with_name("fixtures") / "config-1.toml"


def read(path):
    return FinetuneOptions(**checked(FinetuneOptions, read_keys(path), path))


def test_version_1_opens_however_it_was_saved_and_is_written_back(tmp_path):
    options = read(FIXTURE)
    assert (options.minutes, options.method, options.augment) == (2.5, "top", False)
    assert options.data == FIXTURE.parent / "readings/manifest.jsonl"
    (path := tmp_path / "a.toml").write_bytes(
        b"\xef\xbb\xbf" + FIXTURE.read_bytes().replace(b"\n", b"\r\n\r\n")
    )
    assert read(path) == replace(options, data=tmp_path / "readings/manifest.jsonl")
    odd = replace(options, data=tmp_path.resolve() / 'é "🎤"')
    path.write_text(odd.as_toml(), encoding="utf-8")
    assert read(path) == odd


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version = 2", "newer speechseq"),
        ("layer = 3", "did you mean 'layers'"),
        ("steps = 0", "'steps' must be a whole number above 0"),
        ("steps = true", "whole number"),
        ("seed = -1", "from 0"),
        ("minutes = nan", "a number above 0"),
        ("method = 'lora'", "one of auto, adapters"),
        ("augment = 'no'", "true or false"),
        ("data = 3", "a path"),
        ("\nrank = ", "line 2"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(SpeechseqError, match=rf"a\.toml.*{message}"):
        read(tmp_path / "a.toml")
