"""Parakeet's input: log mel power, normalised over the utterance."""

import numpy as np

from speechseq.arrays import Floats, percentile
from speechseq.audio.cmvn import PRIOR_HOPS, WORD_FRAMES, cmvn, needs_anchoring, padded_cmvn, padding_frames
from speechseq.audio.levelling import even_out
from speechseq.audio.spectrogram import log_mel
from speechseq.audio.units import HOPS_PER_FRAME

_NOISY_POWER = 1 / 30  # of the background, relative to the speech
_LEAST_SPREAD = 1e-5


def ctc_features(power: Floats) -> Floats:
    """Of audio that is complete. A short one gets `count_padding` frames of quiet on each side."""
    if _is_noisy_sentence(power):
        return plain_features(power)
    return padded_cmvn(even_out(power), padding_frames(power))


def count_padding(power: Floats) -> int:
    return 0 if _is_noisy_sentence(power) else padding_frames(power)


def _is_noisy_sentence(power: Floats) -> bool:
    if len(power) <= WORD_FRAMES * HOPS_PER_FRAME:
        return False
    loudness = power.sum(axis=1)
    return percentile(loudness, 10) > _NOISY_POWER * percentile(loudness, 95)


def step_features(power: Floats) -> Floats:
    """Of the recent past of a live utterance, of which a step takes the end."""
    return cmvn(even_out(power))


def plain_features(power: Floats) -> Floats:
    """With the prior and the padding, the transducer loses short sentences, and CTC words in noise."""
    return cmvn(even_out(power), prior_hops=0)


def transducer_features(power: Floats) -> Floats:
    """Those that it was trained on, unless the audio is of a kind that they fail on."""
    evened = even_out(power)
    if needs_anchoring(evened):
        return cmvn(evened, prior_hops=0)
    logs = log_mel(evened)
    features: Floats = (logs - logs.mean(axis=0)) / (logs.std(axis=0, ddof=1) + _LEAST_SPREAD)
    return features


def excerpt_features(power: Floats, lead: int) -> Floats:
    """Features of a few seconds out of a stream, between `lead` and 4 frames of their own background.

    In a noisy room, silence around them and a strong prior would both flatten what little stands out.
    """
    features = cmvn(power, PRIOR_HOPS // 3)
    background = np.tile(np.percentile(features, 10, axis=0).astype(np.float32), (HOPS_PER_FRAME, 1))
    return np.concatenate([*[background] * lead, features, *[background] * 4])
