"""Against `transformers`, on the real weights of whisper-tiny."""

import numpy as np
import pytest
import torch
from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration

from speechseq.audio.chunking import cut_into_chunks
from speechseq.models.engines import TorchEngine
from speechseq.models.families import STORE
from speechseq.models.whisper.family import WHISPER
from speechseq.models.whisper.features import whisper_features
from speechseq.models.whisper.runner import WhisperRunner
from speechseq.pipeline.loading import load_pipeline
from speechseq.progress import no_progress
from tests.support import HELLO, RATE, WAKE, WEATHER, sound

NAME = "openai/whisper-tiny"


@pytest.fixture(scope="module")
def checkpoint():
    return STORE.checkpoint_of(NAME, no_progress)


@pytest.fixture(scope="module")
def reference(checkpoint):
    return WhisperForConditionalGeneration.from_pretrained(checkpoint.folder).eval()


def their_features(samples):
    return WhisperFeatureExtractor()(samples, sampling_rate=RATE, return_tensors="pt").input_features


@pytest.mark.parametrize("length", [1000, 50_001, 30 * RATE])
def test_the_spectrogram(length):
    samples = np.resize(sound(WAKE)[RATE // 4 :], length)
    np.testing.assert_allclose(whisper_features(samples, 80, 1500).T, their_features(samples)[0], atol=1e-3)


def test_the_torch_definition(checkpoint, reference):
    runner, features = WhisperRunner(TorchEngine(WHISPER, checkpoint)), their_features(sound(HELLO))
    tokens = [50258, 50259, 50359, 50363, 639, 6613]
    ours, _ = runner.decode(runner.encode(features[0].T.numpy()), tokens, wanted=range(6))
    with torch.no_grad():
        theirs = reference(features, decoder_input_ids=torch.tensor([tokens])).logits[0].log_softmax(-1)
    np.testing.assert_allclose(ours, theirs, atol=2e-3)


@pytest.mark.slow
def test_greedy_tokens_in_float32(checkpoint, reference, tmp_path):
    folder = STORE.write_converted(checkpoint, NAME, tmp_path / "model", "float32", no_progress)
    model = load_pipeline(folder.path, device="cpu", beam=1).model
    [chunk] = cut_into_chunks([sound(WEATHER, HELLO)], model.chunking)
    [ours] = model._candidates(model.encode(chunk), "en")
    theirs = reference.generate(their_features(chunk.samples), language="en", task="transcribe", num_beams=1)
    assert len(ours.tokens) > 20
    assert list(ours.tokens) == [token for token in theirs[0].tolist() if token < 50257]
