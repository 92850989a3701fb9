"""Spoken language identification, for speech that an English model could not make out."""

from statistics import fmean
from typing import NamedTuple

import numpy as np

from speechseq.models.whisper.runner import DecoderCache, WhisperRunner
from speechseq.models.whisper.tokens import WhisperTokens

_TRIAL_TOKENS = 20


class LanguageGuess(NamedTuple):
    english_probability: float
    other: str  # the likeliest language besides English
    other_logprob: float  # the mean, over the start of a transcript in that language


def guess_language(runner: WhisperRunner, tokens: WhisperTokens, encoded: DecoderCache) -> LanguageGuess:
    """Whisper takes a strong accent for another language, but then cannot transcribe it as that."""
    [log_probs], cache = runner.decode(encoded, [tokens.start], [0])
    shares = tokens.language_shares(np.exp(log_probs))
    english, other = shares.pop("en"), max(shares, key=shares.__getitem__)
    fed, scores = tokens.prompt(other), list[float]()
    while len(scores) < _TRIAL_TOKENS and fed != [tokens.end]:
        [log_probs], cache = runner.decode(cache, fed, [len(fed) - 1])
        log_probs[tokens.never] = log_probs[tokens.end + 1 :] = -np.inf
        fed = [int(log_probs.argmax())]
        scores.append(float(log_probs.max()))
    return LanguageGuess(english, other, fmean(scores))
