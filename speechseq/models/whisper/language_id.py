"""Spoken language identification, for speech that an English model could not make out."""

from typing import NamedTuple, Self

import numpy as np

from speechseq.arrays import Floats
from speechseq.models.engines import Engine
from speechseq.models.whisper.config import WHISPER_STEPS
from speechseq.models.whisper.features import STEP, whisper_features
from speechseq.models.whisper.runner import WhisperRunner
from speechseq.models.whisper.tokens import WhisperTokens
from speechseq.runtime.batching import round_up

# The encoder needs some silence after the audio, but not the 30 s that it was trained on.
_SILENT_STEPS, _FEWEST_STEPS = 100, 500
_GPU_LENGTH_STEPS = 250  # cuDNN plans anew for each length


class LanguageIdentifier(NamedTuple):
    runner: WhisperRunner
    tokens: WhisperTokens

    @classmethod
    def open(cls, engine: Engine) -> Self:
        return cls(WhisperRunner(engine), WhisperTokens(engine.folder))

    def identify(self, samples: Floats) -> dict[str, float]:
        """The probability of each language. It often takes a strong accent for another."""
        steps = min(max(len(samples) // STEP + _SILENT_STEPS, _FEWEST_STEPS), WHISPER_STEPS)
        steps = round_up(steps, _GPU_LENGTH_STEPS) if self.runner.engine.cuda else steps
        encoded = self.runner.encode(whisper_features(samples, self.runner.config.mel_bands, steps))
        [log_probs], _ = self.runner.decode(encoded, [self.tokens.start], [0])
        return self.tokens.language_shares(np.exp(log_probs))
