"""Whisper's vocabulary, and the tokens with which it is told what to do."""

import json
from collections.abc import Sequence
from pathlib import Path

from speechseq.arrays import Floats
from speechseq.errors import ModelError, cause_of
from speechseq.store.checkpoint import TOKENIZER

GENERATION = "generation_config.json"
# How a byte-level vocabulary writes a leading space.
SPACE = "Ġ"


class WhisperTokens:
    def __init__(self, folder: Path) -> None:
        from tokenizers import Tokenizer

        try:
            self._tokenizer = Tokenizer.from_str((folder / TOKENIZER).read_text(encoding="utf-8-sig"))
            vocabulary = self._tokenizer.get_vocab(with_added_tokens=False)
            self.spellings: list[str] = sorted(vocabulary, key=vocabulary.__getitem__)
            config = json.loads((folder / GENERATION).read_bytes())
            self.start: int = config["decoder_start_token_id"]
            self.end: int = config["eos_token_id"]
            self._without_times: int = config["no_timestamps_token_id"]
            self._tasks: dict[str, int] = config.get("task_to_id", {})
            self.languages = {
                name.strip("<|>"): index for name, index in config.get("lang_to_id", {}).items()
            }
            self.never: list[int] = config.get("suppress_tokens") or []  # sound effects, notes and the like
            self.never_first: list[int] = config.get("begin_suppress_tokens") or []
            self.alignment_heads = [(layer, head) for layer, head in config.get("alignment_heads", [])]
        except Exception as error:  # `tokenizers` raises the base class
            raise ModelError(
                f"{TOKENIZER} or {GENERATION} in {folder} cannot be read: {cause_of(error)}"
            ) from error
        self.no_speech = self._without_times - 1

    def prompt(self, language: str, task: str = "transcribe") -> list[int]:
        """What follows `start`. A model for English alone is told neither."""
        told = [self.languages[language], self._tasks[task]] if self.languages else []
        return [*told, self._without_times]

    def language_shares(self, chances: Floats) -> dict[str, float]:
        """Language identification, from the probability of each token after `start`."""
        by_language = chances[list(self.languages.values())] + 1e-30
        return dict(zip(self.languages, (by_language / by_language.sum()).tolist(), strict=True)) or {
            "en": 1.0
        }

    def encode(self, text: str) -> list[int]:
        tokens = self._tokenizer.encode(text, add_special_tokens=False).ids
        return [token for token in tokens if token < self.end]  # a text cannot smuggle in an instruction

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(tokens)))
