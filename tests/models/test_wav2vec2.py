"""On the real weights, a download of 380 MB."""

import numpy as np
import pytest
import torch
from transformers import Wav2Vec2FeatureExtractor, Wav2Vec2ForCTC

import speechseq
from speechseq.audio.chunking import cut_into_chunks
from speechseq.pipeline.loading import load_pipeline
from tests.support import HELLO, HELLO_TEXT, RATE, committed_text, events_of, final_texts, silence, sound

NAME = "facebook/wav2vec2-base-960h"
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def wav2vec2():
    return speechseq.load(NAME, device="cpu", plain=True)


def test_the_torch_definition_follows_transformers():
    model = load_pipeline(NAME, device="cpu", backend="torch", plain=True).model
    [chunk] = cut_into_chunks([sound(HELLO)])
    features = model.features(chunk)
    [expected] = Wav2Vec2FeatureExtractor()(chunk.samples, sampling_rate=RATE).input_values
    np.testing.assert_allclose(features[: len(expected)], expected, atol=1e-3)
    reference = Wav2Vec2ForCTC.from_pretrained(model.engines[0].folder).eval()
    with torch.no_grad():
        theirs = reference(torch.from_numpy(features[None])).logits[0].log_softmax(-1)
    assert len(theirs) == 4 * len(chunk.frames)
    np.testing.assert_allclose(model.encode(chunk), theirs, atol=0.02)


def test_it_transcribes_and_aligns_at_the_default_models_times(wav2vec2, recognizer):
    samples = sound(silence(3), HELLO)
    expected = recognizer.transcribe(samples, sample_rate=RATE).words
    for transcript in (
        wav2vec2.transcribe(samples, sample_rate=RATE),
        wav2vec2.align(samples, HELLO_TEXT, sample_rate=RATE),
    ):
        assert transcript.text == HELLO_TEXT
        assert [w.start for w in transcript.words] == pytest.approx([w.start for w in expected], abs=0.25)


def test_it_listens_and_takes_hotwords(wav2vec2):
    events = events_of(wav2vec2.using(hotwords=["ComPuter"]).stream(), HELLO, silence(2))
    text = HELLO_TEXT.replace("computer", "ComPuter")
    assert (committed_text(events), final_texts(events)) == (text, [text])


def test_it_does_not_verify_wake_phrases(wav2vec2):
    with pytest.raises(speechseq.SpeechseqError, match="cannot check wake phrases"):
        speechseq.WakeDetector("hey computer", recognizer=wav2vec2)
