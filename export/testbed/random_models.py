"""Checkpoints with seeded random weights, written by `transformers`. Nothing is downloaded."""

import json
import string
from pathlib import Path
from typing import Any

import torch
from transformers import (
    ParakeetCTCConfig,
    ParakeetForCTC,
    ParakeetForTDT,
    ParakeetTDTConfig,
    Wav2Vec2Config,
    Wav2Vec2ForCTC,
)
from transformers.utils.logging import disable_progress_bar


def random_checkpoint(folder: Path, tokens: int = 1025, **encoder: Any) -> Any:
    """Write one to `folder` and return it as a model. Sizes not given are those of parakeet-ctc-0.6b."""
    torch.manual_seed(0)
    config: Any = ParakeetCTCConfig
    model: Any = ParakeetForCTC(config(vocab_size=tokens, pad_token_id=tokens - 1, encoder_config=encoder))
    return _saved(model, folder)


def random_transducer(folder: Path, **encoder: Any) -> Any:
    torch.manual_seed(0)
    encoder |= {"num_mel_bins": 128, "scale_input": False, "attention_bias": False, "convolution_bias": False}
    config: Any = ParakeetTDTConfig
    sizes = {"vocab_size": 28, "blank_token_id": 27, "decoder_hidden_size": 24, "initializer_range": 0.2}
    model: Any = ParakeetForTDT(config(**sizes, encoder_config=encoder))
    # Or the same token and duration would win at every step.
    model.joint.head.weight.data -= model.joint.head.weight.data.mean(dim=1, keepdim=True)
    model.decoder.embedding.weight.data *= 20
    model.decoder.decoder_projector.weight.data *= 10
    # So that the blank and each of the five durations win now and then.
    model.joint.head.bias.data[27:] = torch.tensor([0.9, -0.3, 1.3, -1.2, -0.2, -0.4])
    model.generation_config.update(decoder_start_token_id=27, suppress_tokens=list(range(28, 33)))
    return _saved(model, folder)


def random_wav2vec2(folder: Path) -> Any:
    torch.manual_seed(0)
    config: Any = Wav2Vec2Config
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 2, "num_hidden_layers": 2}
    model = _saved(Wav2Vec2ForCTC(config(**sizes, vocab_size=28, conv_dim=[16] * 7)), folder)
    letters = ["<pad>", "|", *string.ascii_uppercase]
    (folder / "vocab.json").write_text(json.dumps({letter: at for at, letter in enumerate(letters)}))
    return model


def _saved(model: Any, folder: Path) -> Any:
    # Fresh biases and norms are all 0 or 1, which would hide a mistake in folding them.
    for tensor in model.state_dict().values():
        if tensor.ndim == 1:
            tensor.add_(0.1 * torch.randn_like(tensor))
    disable_progress_bar()  # type: ignore[no-untyped-call]
    model.save_pretrained(folder)
    characters = {character: index for index, character in enumerate("▁" + string.ascii_lowercase)}
    (folder / "tokenizer.json").write_text(json.dumps({"added_tokens": [], "model": {"vocab": characters}}))
    return model.eval()
