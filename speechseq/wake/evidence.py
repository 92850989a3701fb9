"""The features from which the verifier judges a candidate. Scores are in nats, as the searches give them."""

from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.activity import SILENT_POWER
from speechseq.decoding.g2p import BLANK, Sounds
from speechseq.models.phonemes.features import HOPS_PER_TICK

# How far before a phrase the context reaches, and the last ticks of that, which its first sound may fill.
CONTEXT_TICKS, _ONSET_TICKS = 14, 3


class PhonemeFit(NamedTuple):
    """How well a stretch of phoneme log-probabilities holds a phrase."""

    score: float
    doubt: float  # how improbable even the best path is
    # The log-probabilities at which the phrase's phonemes peak.
    mean_peak: float
    lowest_peak: float
    first_peak: float
    last_peak: float
    surplus: float  # phonemes heard, less those of the phrase
    phonemes_before: float


class FirstEvidence(NamedTuple):
    fit: PhonemeFit
    chance: float  # how close everyday speech comes to this phrase
    phonemes: int
    # The phrase's loudest tick over the loudest and the quietest before it.
    rise_decibels: float
    gap_decibels: float


class SpellingFit(NamedTuple):
    score: float
    doubt: float
    tokens_before: float


class SecondEvidence(NamedTuple):
    by_spelling: SpellingFit
    by_sound: PhonemeFit | None  # where the probe fits the model


def fit_phonemes(log_probs: Floats, start: int, end: int, sounds: Sounds, score: float) -> PhonemeFit:
    """Of the ticks [start, end), where the keyword search found `sounds` with that score."""
    start, spoken = max(start, 0), 1 - np.exp(log_probs[:, BLANK])
    inside, peaks = log_probs[start:end], _peaks(log_probs[start:end], [s for s, _ in groupby(sounds)])
    # A phoneme that is held for several ticks counts once.
    heard = np.maximum(np.diff(np.exp(inside[:, BLANK + 1 :]), axis=0, prepend=0), 0).sum()
    before = spoken[max(start - CONTEXT_TICKS, 0) : start].sum()
    doubt, surplus = -inside.max(axis=1).sum(), heard - len(peaks)
    return PhonemeFit(score, doubt, peaks.mean(), peaks.min(), peaks[0], peaks[-1], surplus, before)


def measure_onset(power: Floats, start: int) -> tuple[float, float]:
    """The rise and the gap of a phrase that lasts from tick `start` to the end of the mel power."""
    loudness = power.reshape(-1, HOPS_PER_TICK * power.shape[1]).sum(axis=1, dtype=np.float64)
    decibels = 10 * np.log10(np.pad(loudness, (CONTEXT_TICKS, 1)) + SILENT_POWER)[max(start, 0) :]
    before, peak = decibels[:CONTEXT_TICKS], decibels[CONTEXT_TICKS:].max()
    return peak - before[:-_ONSET_TICKS].max(), peak - before[-2 * _ONSET_TICKS :].min()


def features_of(first: FirstEvidence, second: SecondEvidence | None = None) -> Floats:
    parts = [first.fit, first[1:], *(filter(None, second) if second else ())]
    return np.array([value for part in parts for value in part], np.float32)


def _peaks(log_probs: Floats, sounds: list[int]) -> Floats:
    """Each phoneme's log-probability at its own tick, for the best choice of ticks in order."""
    scores = np.pad(log_probs[:, sounds].T, ((0, 0), (0, max(len(sounds) - len(log_probs), 0))), "edge")
    totals = scores.copy()
    for earlier, row in pairwise(totals):
        row[0] = -np.inf
        row[1:] += np.maximum.accumulate(earlier)[:-1]
    ticks = [scores.shape[1]]
    for row in totals[::-1]:
        ticks.append(int(row[: ticks[-1]].argmax()))
    return np.asarray(scores[np.arange(len(sounds)), ticks[:0:-1]])
