import json

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, models

from speechseq.decoding.attention import Strategy, forced, search
from speechseq.errors import ModelError
from speechseq.models.attention.decoder import DecoderOptions
from speechseq.models.attention.export import export_attention
from speechseq.models.attention.runner import TrainedDecoder
from speechseq.seq2seq.translator_network import TranslationNetwork
from speechseq.training.attention.losses import padded_targets

END = 2


def exported(path, **options):
    torch.manual_seed(0)
    network = TranslationNetwork(9, 7, END, DecoderOptions(width=8, **options)).eval()
    example = torch.zeros(1, 3, dtype=torch.int64)
    export_attention(path, "toy", network.encoder, example, network.decoder, Tokenizer(models.BPE()), {})
    return network


@pytest.mark.parametrize(
    ("context", "conditional", "position_bias"),
    [
        ("none", False, False),
        ("additive", True, True),
        ("additive", False, False),
        ("dot", False, True),
        ("general", True, False),
        ("concat", False, False),
    ],
)
def test_the_export_agrees_with_a_padded_batch_in_torch(tmp_path, context, conditional, position_bias):
    network = exported(tmp_path, context=context, conditional=conditional, position_bias=position_bias)
    source, text = [4, 8, 1, 5, 3], [6, 0, 3]
    with torch.no_grad():
        decoded = network(padded_targets([source[:-1], [1] * 8], 3), padded_targets([text, [1] * 6], END))
    decoder = TrainedDecoder(tmp_path, "toy").bind(np.array(source))
    expected = decoded.logits.log_softmax(1)[range(4), [*text, END]]
    np.testing.assert_allclose(forced(decoder, text, END).log_probs, expected, atol=3e-3)
    np.testing.assert_allclose(decoder.attention(text), decoded.weights[0, :4, :5], atol=1e-3)
    for found in search(decoder, END, 6, Strategy(beam=4)):
        again = forced(decoder, found.tokens, END).log_probs[: len(found.log_probs)]
        np.testing.assert_allclose(found.log_probs, again, atol=1e-5)


def test_a_folder_that_cannot_be_used_says_why(tmp_path):
    with pytest.raises(ModelError, match="is not a model"):
        TrainedDecoder(tmp_path, "toy")
    exported(tmp_path)
    with pytest.raises(ModelError, match="for the task 'toy', not 'caption'"):
        TrainedDecoder(tmp_path, "caption")
    (tmp_path / "step.onnx").write_bytes(b"cut")
    with pytest.raises(ModelError, match=r"step\.onnx is missing or incomplete"):
        TrainedDecoder(tmp_path, "toy")
    (tmp_path / "attention.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(ModelError, match="newer speechseq"):
        TrainedDecoder(tmp_path, "toy")
