import numpy as np
import pytest
import torch
from transformers import AutoFeatureExtractor, ParakeetForCTC

from export.testbed.random_models import random_checkpoint
from speechseq.defaults import DEFAULT_MODEL
from speechseq.models.families import STORE
from speechseq.models.parakeet.network import load_network
from speechseq.progress import no_progress
from speechseq.store.checkpoint import Checkpoint
from tests.conftest import TINY
from tests.support import RATE


@torch.inference_mode()
def largest_difference(ours, theirs, features, mask):
    """In probability, over the frames that are not padding."""
    lengths = mask.sum(1)
    frames = torch.arange(-(-features.shape[1] // 8))
    state = [torch.zeros(shape) for shape in ours.config.state_shapes(len(features)).values()]
    actual, _ = ours(features, lengths, frames, torch.tensor(0), frames[:0], state, whole_frames=False)
    expected = theirs(features, attention_mask=mask).logits.softmax(-1)
    return (actual.exp() - expected)[frames * 8 < lengths[:, None]].abs().max()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"num_mel_bins": 128, "attention_bias": False, "convolution_bias": False, "scale_input": False},
        {"conv_kernel_size": 5, "num_attention_heads": 4},
    ],
)
def test_random_networks_match_transformers_in_a_padded_batch(tmp_path, settings):
    theirs = random_checkpoint(tmp_path, tokens=28, **TINY | settings)
    ours = load_network(Checkpoint(tmp_path))
    mask = torch.arange(203) < torch.tensor([203, 97, 50, 64, 3])[:, None]
    features = torch.randn(5, 203, ours.config.mel_bands) * mask[..., None]
    assert largest_difference(ours, theirs, features, mask) < 1e-4


def test_the_real_model_matches_transformers_on_real_speech(corpus):
    checkpoint = STORE.checkpoint_of(DEFAULT_MODEL, no_progress)
    ours = load_network(checkpoint)
    theirs = ParakeetForCTC.from_pretrained(checkpoint.folder, dtype=torch.float32).eval()
    extract = AutoFeatureExtractor.from_pretrained(DEFAULT_MODEL, revision=STORE.pins[DEFAULT_MODEL].revision)
    speech = [clip.samples() for clip in corpus.clips("speech/clean")[:3]]
    assert len(np.unique([len(samples) for samples in speech])) == 3
    for batch in (speech[:1], speech):
        inputs = extract(batch, sampling_rate=RATE, return_tensors="pt")
        assert largest_difference(ours, theirs, inputs.input_features, inputs.attention_mask) < 1e-3
