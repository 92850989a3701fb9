"""The folders in `stored/` were converted from random weights by releases. Never rewrite them."""

import json
from pathlib import Path

import numpy as np
import pytest

import speechseq
from speechseq.models.whisper.runner import WhisperRunner
from speechseq.pipeline.loading import load_pipeline
from tests.support import HELLO

STORED = Path(__file__).with_name("stored")


def outputs_of(model):
    [engine] = model.engines
    features = np.sin(np.arange(3000 * engine.config.mel_bands, dtype=np.float64) ** 0.7).astype(np.float32)
    features = features.reshape(3000, -1)
    if engine.kind.name == "whisper":
        runner = WhisperRunner(engine)
        return runner.decode(runner.encode(features), [28, 29, 30, 32, 1], [4])[0][0]
    return model.encoder.encode([features[:80]])[0][-1]


@pytest.mark.parametrize("name", ["ctc-format-1", "transducer-format-2", "whisper-format-2"])
def test_a_stored_folder_still_computes_the_same(name):
    stored = load_pipeline(STORED / name, device="cpu", plain=True, threads=1)
    expected = json.loads((STORED / "outputs.json").read_bytes())[name]
    np.testing.assert_allclose(outputs_of(stored.model), expected, atol=0.1)
    assert (
        set() < set(speechseq.Recognizer(stored).transcribe(HELLO).text) <= set(" abcdefghijklmnopqrstuvwxyz")
    )
