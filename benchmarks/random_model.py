"""Checkpoints with seeded random weights, written by `transformers`. Nothing is downloaded."""

import json
import string
from pathlib import Path
from typing import Any

import torch
from transformers import ParakeetCTCConfig, ParakeetForCTC
from transformers.utils.logging import disable_progress_bar


def random_checkpoint(folder: Path, tokens: int = 1025, **encoder: Any) -> Any:
    """Write one to `folder` and return it as a model. Sizes not given are those of parakeet-ctc-0.6b."""
    torch.manual_seed(0)
    config: Any = ParakeetCTCConfig
    model: Any = ParakeetForCTC(config(vocab_size=tokens, pad_token_id=tokens - 1, encoder_config=encoder))
    # Fresh biases and norms are all 0 or 1, which would hide a mistake in folding them.
    for tensor in model.state_dict().values():
        if tensor.ndim == 1:
            tensor.add_(0.1 * torch.randn_like(tensor))
    disable_progress_bar()  # type: ignore[no-untyped-call]
    model.save_pretrained(folder)
    characters = {character: index for index, character in enumerate("▁" + string.ascii_lowercase)}
    (folder / "tokenizer.json").write_text(json.dumps({"added_tokens": [], "model": {"vocab": characters}}))
    return model.eval()
