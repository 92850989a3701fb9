"""Spoken language identification, for speech that an English model could not make out."""

from typing import NamedTuple, Self

import numpy as np

from speechseq.arrays import Floats
from speechseq.models.engines import Engine
from speechseq.models.whisper.punctuation import encode_short
from speechseq.models.whisper.runner import WhisperRunner
from speechseq.models.whisper.tokens import WhisperTokens


class LanguageIdentifier(NamedTuple):
    runner: WhisperRunner
    tokens: WhisperTokens

    @classmethod
    def open(cls, engine: Engine) -> Self:
        return cls(WhisperRunner(engine), WhisperTokens(engine.folder))

    def identify(self, samples: Floats) -> dict[str, float]:
        """The probability of each language. It often takes a strong accent for another."""
        [log_probs], _ = self.runner.decode(encode_short(self.runner, samples), [self.tokens.start], [0])
        return self.tokens.language_shares(np.exp(log_probs))
