"""Learns from a few recordings how a phrase sounds to the two stages."""

import logging
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.decoding import AudioFile
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import SAMPLE_RATE
from speechseq.decoding.beam_search import BeamSearch
from speechseq.decoding.g2p import BLANK, LETTERS, Sounds, spelt
from speechseq.decoding.keyword_spotting import KeywordSearch
from speechseq.decoding.phrase import PhraseScorer
from speechseq.decoding.words import to_words
from speechseq.errors import AudioError
from speechseq.models.phonemes.features import Leveller, pooled
from speechseq.models.protocol import FrameModel
from speechseq.wake.calibration import thresholds_for
from speechseq.wake.first_stage import BANDS, heard_in, wake_network
from speechseq.wake.phrases import MOST_LETTERS, Phrase, typed_phrase, words_of
from speechseq.wake.second_stage import excerpt_of

_FEWEST_SOUNDS = 2
FEWEST_RECORDINGS = 3
LONGEST_RECORDING_SECONDS = 15
_MOST_LEARNT = 3  # of pronunciations, and of spellings
_GUESSES = 12
# Each recording is also heard in hiss this far below it, since the room will not always be quiet.
_HISS_DECIBELS = (60, 24, 14)
_WORST_NATS = -30.0
# The network writes a blank for a sound that it is unsure of, as it is of many in a foreign name.
_BLANK_PENALTIES_NATS = (0.0, 1.5, 3.0)
_ENOUGH_MARGIN_NATS = 8.0  # for a recording to need no further pronunciation
_log = logging.getLogger(__name__)

Variant = TypeVar("Variant", bound=Hashable)


class Take(NamedTuple):
    name: str
    samples: Floats


def read_take(path: Path) -> Take:
    blocks: list[Floats] = []
    try:
        for block in AudioFile(path):
            blocks.append(block)
            if sum(map(len, blocks)) > LONGEST_RECORDING_SECONDS * SAMPLE_RATE:
                raise AudioError(
                    f"{path} is longer than {LONGEST_RECORDING_SECONDS} s; give the phrase once in each file"
                )
    except OSError as error:
        raise AudioError(f"{path}: {error.strerror}") from error
    return Take(str(path), np.concatenate([np.zeros(0, np.float32), *blocks]))


def enrolled(
    name: str, takes: Sequence[Take], model: FrameModel | None, pronunciations: Mapping[str, str]
) -> Phrase:
    """The phrase as typed, if it can be, and the variants that best fit all the recordings."""
    typed = Phrase(name, (), ())
    if pronunciations or all(set(word) <= set(LETTERS) for word in words_of(name)):
        typed = typed_phrase(name, pronunciations)
    sounds = learnt_sounds(takes, typed.pronunciations)
    spellings = _learnt_spellings(takes, model, typed.spellings) if model else []
    spellings = spellings or [spelt(sounds[-1])[:MOST_LETTERS]]
    return Phrase(name, tuple(sounds), tuple(dict.fromkeys([*typed.spellings, *spellings])))


def is_silent(take: Take) -> bool:
    """Whether enrolment would find no phrase in it."""
    clean = _phonemes_in(next(iter(_in_hiss(take, BANDS))))
    return len(_best_sounds(clean, blank_penalty=0)[0]) < _FEWEST_SOUNDS


def learnt_sounds(takes: Sequence[Take], typed: Sequence[Sounds]) -> list[Sounds]:
    """`typed`, and then what fits the recordings better."""
    if silent := next(filter(is_silent, takes), None):
        raise AudioError(f"no phrase can be heard in {silent.name}; record it again")
    heard = [[_phonemes_in(timeline) for timeline in _in_hiss(take, BANDS)] for take in takes]
    guesses = [
        [_best_sounds(log_probs, penalty) for log_probs in versions for penalty in _BLANK_PENALTIES_NATS]
        for versions in heard
    ]
    usual = float(np.median([len(clean[0]) for _, clean, *_ in guesses]))  # at the middle penalty
    # A part of the phrase fits every recording, and much else besides.
    shortest = max(round(0.85 * usual), 2)
    options = _distinct(
        typed, (g for take in guesses for best in take for g in best if shortest <= len(g) <= MOST_LETTERS)
    )
    if not options:
        raise AudioError("the recordings hold more than a phrase; say nothing else in them")
    thresholds, search, margins = (
        np.array([thresholds_for(sounds).alone for sounds in options]),
        KeywordSearch(options, BLANK),
        [],
    )
    for log_probs in (version for versions in heard for version in versions):
        search.drop_paths_before(2**31)
        margins.append(search.feed(log_probs, 0)[0].max(axis=0) - thresholds)
    chosen = _covering(np.array(margins), len(typed), enough=_ENOUGH_MARGIN_NATS)
    for take, (clean, *_) in zip(takes, np.array(margins).reshape(len(takes), -1, len(options)), strict=True):
        if clean[chosen].max() < -6:
            _log.warning("%s sounds unlike the other recordings", take.name)
    return [options[index] for index in chosen]


def _learnt_spellings(takes: Sequence[Take], model: FrameModel, typed: Sequence[str]) -> list[str]:
    heard = [
        excerpt_of(model, line, 0).log_probs
        for take in takes
        for line in _in_hiss(take, model.chunking.mel_bands)
    ]
    guesses = [_best_spellings(log_probs, model) for log_probs in heard]
    shortest = max(0.75 * np.median([len(best[0]) for best in guesses]), 2)
    options = _distinct(
        typed,
        (
            guess
            for best in guesses
            for guess in best[:4]
            if shortest <= len(guess) <= MOST_LETTERS and set(guess) <= set(LETTERS)
        ),
    )
    scores = np.full((len(heard), len(options)), _WORST_NATS)
    for column, letters in enumerate(options):
        with suppress(ValueError):  # the model has no such letter
            scorer = PhraseScorer(letters, model.vocabulary)
            for row, log_probs in enumerate(heard):
                scores[row, column] = max(
                    [_WORST_NATS, *(m.log_ratio for m in scorer.matches(log_probs, True))]
                )
    return [options[index] for index in _covering(scores, len(typed), enough=-2.0)]


def _covering(scores: Floats, given: int, enough: float) -> list[int]:
    """The first `given` columns, and then those that raise the rows' best scores most, up to `enough`."""
    scores, chosen = np.clip(scores, _WORST_NATS, enough), list(range(given))
    while len(chosen) < min(given + _MOST_LEARNT, scores.shape[1]):
        best = scores[:, chosen].max(axis=1, initial=_WORST_NATS - 1)
        gains = np.maximum(scores - best[:, None], 0).mean(axis=0)
        if gains.max() < 0.25:
            break
        chosen.append(int(gains.argmax()))
    return chosen


def _distinct(*groups: Iterable[Variant]) -> list[Variant]:
    return list(dict.fromkeys(variant for group in groups for variant in group))


def _in_hiss(take: Take, bands: int) -> Iterable[Timeline]:
    samples = np.pad(take.samples, SAMPLE_RATE // 2)
    loudest = np.sqrt((samples[: len(samples) // 2048 * 2048].reshape(-1, 2048) ** 2).mean(axis=1).max())
    white = np.random.default_rng(0).standard_normal(len(samples), np.float32)
    hiss = np.convolve(white, 0.9 ** np.arange(40), "same").astype(np.float32)
    for decibels in _HISS_DECIBELS:
        (timeline := Timeline(bands)).feed(
            samples + hiss * np.float32(loudest / hiss.std() / 10 ** (decibels / 20))
        )
        yield timeline


def _phonemes_in(timeline: Timeline) -> Floats:
    return heard_in(Leveller().feed(pooled(timeline.power(0, timeline.end))), wake_network()).log_probs


def _best_sounds(log_probs: Floats, blank_penalty: float) -> list[Sounds]:
    search, penalised = BeamSearch(BLANK, _GUESSES), log_probs.copy()
    penalised[:, BLANK] -= blank_penalty
    search.feed(penalised)
    return [guess.tokens for guess in search.hypotheses()]


def _best_spellings(log_probs: Floats, model: FrameModel) -> list[str]:
    search = BeamSearch(model.vocabulary.blank, _GUESSES)
    search.feed(log_probs)
    return _distinct(
        "".join(word.text for word in to_words(g.spikes, model.vocabulary)).casefold()
        for g in search.hypotheses()
    )
