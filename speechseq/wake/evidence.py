"""The features from which the verifier judges a candidate. Scores are in nats, as the searches give them."""

import math
from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speechseq.arrays import Floats
from speechseq.audio.activity import SILENT_POWER
from speechseq.decoding.g2p import BLANK, Sounds
from speechseq.decoding.rivals import sureness_in_nats
from speechseq.models.phonemes.features import HOPS_PER_TICK
from speechseq.wake.candidates import Candidate

# How far before a phrase the context reaches, and the last ticks of that, which its first sound may fill.
CONTEXT_TICKS, _ONSET_TICKS = 14, 3
# How far after it. The stream is that far on when a candidate is ripe, so this adds no delay.
FOLLOWING_TICKS = 6


class PhonemeFit(NamedTuple):
    """How well a stretch of phoneme log-probabilities holds a phrase."""

    score: float
    doubt: float  # how improbable even the best path is
    # The log-probabilities at which the phrase's phonemes peak.
    mean_peak: float
    lowest_peak: float
    first_peak: float
    last_peak: float
    surest_other: float  # in nats, of a phoneme that the phrase does not have at that place
    surplus: float  # phonemes heard, less those of the phrase
    phonemes_before: float


class FirstEvidence(NamedTuple):
    fit: PhonemeFit
    chance: float  # how close everyday speech comes to this phrase
    phonemes: int
    ticks_per_phoneme: float  # people call a machine more slowly than they talk
    # The phrase's loudest tick over the loudest and the quietest before it, and the loudest after it.
    rise_decibels: float
    gap_decibels: float
    fall_decibels: float


class SpellingFit(NamedTuple):
    score: float
    doubt: float
    tokens_before: float
    # Of the words that were heard in the phrase's place, as `decoding.rivals` compares them.
    surest_rival: float  # in nats
    phonemes_changed: int


class SoundFit(NamedTuple):
    fit: PhonemeFit
    phonemes_after: float


class SecondEvidence(NamedTuple):
    by_spelling: SpellingFit
    by_sound: SoundFit | None  # where the probe fits the model


def fit_phonemes(log_probs: Floats, start: int, end: int, sounds: Sounds, score: float) -> PhonemeFit:
    """Of the ticks [start, end), where the keyword search found `sounds` with that score."""
    start, spoken = max(start, 0), 1 - np.exp(log_probs[:, BLANK])
    inside, wanted = log_probs[start:end], [sound for sound, _ in groupby(sounds)]
    ticks = _find_peaks(inside, wanted)
    peaks = inside[ticks, wanted]
    # A phoneme that is held for several ticks counts once.
    heard = np.maximum(np.diff(np.exp(inside[:, BLANK + 1 :]), axis=0, prepend=0), 0).sum()
    before = spoken[max(start - CONTEXT_TICKS, 0) : start].sum()
    doubt, surplus = -inside.max(axis=1).sum(), heard - len(peaks)
    other = _measure_surest_other(inside, wanted, ticks)
    return PhonemeFit(score, doubt, peaks.mean(), peaks.min(), peaks[0], peaks[-1], other, surplus, before)


def measure_edges(power: Floats, start: int, end: int) -> tuple[float, float, float]:
    """The rise, the gap and the fall of a phrase in the ticks [start, end) of the mel power."""
    loudness = power.reshape(-1, HOPS_PER_TICK * power.shape[1]).sum(axis=1, dtype=np.float64)
    start, end = max(start, 0), max(end, start + 1, 1)
    decibels = 10 * np.log10(np.pad(loudness, (CONTEXT_TICKS, end + FOLLOWING_TICKS)) + SILENT_POWER)[start:]
    before, inside, after = np.split(decibels, [CONTEXT_TICKS, CONTEXT_TICKS + end - start])
    rivals = before[:-_ONSET_TICKS].max(), before[-2 * _ONSET_TICKS :].min(), after[1:FOLLOWING_TICKS].max()
    return inside.max() - rivals[0], inside.max() - rivals[1], inside.max() - rivals[2]


def weigh_first(
    candidate: Candidate, log_probs: Floats, power: Floats, firsts: tuple[int, int]
) -> FirstEvidence:
    """`firsts` are the ticks at which the log-probabilities and the mel power begin."""
    _, start, end, score, thresholds, sounds = candidate
    return FirstEvidence(
        fit_phonemes(log_probs, start - firsts[0], max(end - firsts[0], 1), sounds, score),
        thresholds.chance,
        len(sounds),
        (end - start) / len(sounds),
        *measure_edges(power, start - firsts[1], end - firsts[1]),
    )


def features_of(first: FirstEvidence, second: SecondEvidence | None = None) -> Floats:
    parts: list[Sequence[float]] = [first.fit, first[1:]]
    if second:
        parts += [
            second.by_spelling,
            *((second.by_sound.fit, second.by_sound[1:]) if second.by_sound else ()),
        ]
    return np.array([value for part in parts for value in part], np.float32)


def _find_peaks(log_probs: Floats, sounds: list[int]) -> NDArray[np.int64]:
    """Each phoneme's own tick, for the best choice of ticks in order."""
    scores = np.pad(log_probs[:, sounds].T, ((0, 0), (0, max(len(sounds) - len(log_probs), 0))), "edge")
    totals = scores.copy()
    for earlier, row in pairwise(totals):
        row[0] = -np.inf
        row[1:] += np.maximum.accumulate(earlier)[:-1]
    ticks = [scores.shape[1]]
    for row in totals[::-1]:
        ticks.append(int(row[: ticks[-1]].argmax()))
    return np.minimum(ticks[:0:-1], len(log_probs) - 1)


def _measure_surest_other(log_probs: Floats, sounds: list[int], peaks: NDArray[np.int64]) -> float:
    """Noise leaves a phoneme blank or unsure, where a rhyme puts another in its place."""
    others, ticks = log_probs.copy(), np.arange(len(log_probs))
    others[:, BLANK] = -np.inf
    for side, shift in (("right", -1), ("left", 0)):  # the peaks before and after each tick
        near = np.searchsorted(peaks, ticks, side) + shift  # type: ignore[call-overload]
        others[ticks, np.take(sounds, near, mode="clip")] = -np.inf
    return sureness_in_nats(math.exp(others.max()))
