"""The scores that a phrase must reach, so that one sensitivity means about the same for every phrase.

Scores are shortfalls in log-probability, in nats: 0 is a perfect fit. Everyday speech comes closer to a
short or ordinary phrase than to a long or odd one. `export/calibration.py` learns how close, from its sounds.
"""

import json
import math
from collections import Counter
from functools import cache
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np

from speechseq.wake.dictionary import DATA, PHONEMES, Sounds
from speechseq.wake.phrases import Phrase, letters_of

# Sensitivities of 0 and 1 move a threshold this far up and down.
REACH_NATS = 4.0
_FEWEST_PHONEMES = 5
# The recogniser is sure of itself even when wrong, so its objection counts only this far.
_VERIFIER_FLOOR_NATS = -40.0
# A clearly spoken phrase reaches this even inside a sentence, so no threshold is higher.
_CEILING_NATS = -4.5
# However rare a phrase, a lower threshold would let in its rhymes, and itself less a word.
_LOWEST_ALONE_NATS = -15.0
# With the recogniser, that limit follows how sure it is of having heard something else.
_LOWEST_WHEN_SURE_NATS, _LOWEST_IN_DOUBT_NATS, _FULL_DOUBT_NATS = -16.0, -21.0, 3.0
# Whatever the phrase, the recogniser is not asked about a first stage's score below this.
_HOPELESS_NATS = -44.0
# In speech that the recogniser cannot make out, every phrase comes close to its best hypothesis.
_DOUBT_WEIGHT = 0.75
# For the same reason as in the first stage's search. Words, unlike sounds, are seldom heard in noise.
_NO_PAUSE_COST_NATS = 3.0
# Of the first stage in the whole, and of the spelling in the recogniser's score.
_FIRST_STAGE_SHARE, _SPELLING_SHARE = 0.3, 0.35


class Fit(NamedTuple):
    score: float
    doubt: float  # how improbable even the best hypothesis is, in the same units


class VerifierScore(NamedTuple):
    """The recogniser's."""

    by_spelling: Fit
    by_sound: Fit
    follows_words: bool

    @property
    def score(self) -> float:
        spelt, heard = (max(fit.score, _VERIFIER_FLOOR_NATS) for fit in (self.by_spelling, self.by_sound))
        return _SPELLING_SHARE * spelt + (1 - _SPELLING_SHARE) * heard

    @property
    def doubt(self) -> float:
        return (self.by_spelling.doubt + self.by_sound.doubt) / 2


class Thresholds(NamedTuple):
    candidate: float  # for the first stage, to ask the recogniser
    alone: float  # for the first stage, to fire without it
    combined: float  # for both


def thresholds_for(sounds: Sounds) -> Thresholds:
    candidate, alone, both = _by_chance(sounds)
    alone = min(max(alone, _LOWEST_ALONE_NATS), _CEILING_NATS)
    both = min(both, _CEILING_NATS)
    hopeless = max(2 * (both - REACH_NATS), _HOPELESS_NATS)
    return Thresholds(min(max(candidate, hopeless), alone - REACH_NATS), alone, both)


def combined(first: float, second: VerifierScore) -> float:
    costs = _DOUBT_WEIGHT * second.doubt + _NO_PAUSE_COST_NATS * second.follows_words
    return _FIRST_STAGE_SHARE * first + (1 - _FIRST_STAGE_SHARE) * second.score - costs


def combined_threshold(thresholds: Thresholds, second: VerifierScore) -> float:
    doubt = second.doubt
    lowest = float(np.interp(doubt, (0, _FULL_DOUBT_NATS), (_LOWEST_WHEN_SURE_NATS, _LOWEST_IN_DOUBT_NATS)))
    return max(thresholds.combined, lowest - _DOUBT_WEIGHT * doubt)


def margin_needed(sensitivity: float, threshold: float) -> float:
    """How far above its threshold a score must be."""
    return min((0.5 - sensitivity) * 2 * REACH_NATS, _CEILING_NATS / 2 - threshold)


def score_of(margin: float) -> float:
    """A margin as users see it: from 0 to 1, with the default threshold at 0.5."""
    return round(0.5 + 0.5 * math.tanh(margin / REACH_NATS), 3)


def weakness(phrase: Phrase) -> str | None:
    sounds = max(phrase.pronunciations, key=len)
    if len(sounds) < _FEWEST_PHONEMES:
        return "too short"
    if letters_of(phrase.text) in _learnt()["common"].replace(" ", "").split(","):
        return "too common"
    return None


def traits_of(sounds: Sounds) -> dict[str, float]:
    """What the chance level is a weighted sum of."""
    names = [PHONEMES[sound] for sound, _ in groupby(sounds)]
    counts = Counter([*names, *map(" ".join, pairwise(names))])
    return {"base": 1, "length": len(names), "root": len(names) ** 0.5, **counts}


def common_words() -> list[str]:
    return [entry for entry in _learnt()["common"].split(",") if " " not in entry]


def _by_chance(sounds: Sounds) -> Thresholds:
    weights, lines = _learnt()["weights"], _learnt()["thresholds"]
    level = sum(weights.get(trait, 0) * amount for trait, amount in traits_of(sounds).items())
    return Thresholds(**{name: slope * level + offset for name, (slope, offset) in lines.items()})


@cache
def _learnt() -> Any:
    return json.loads((DATA / "calibration.json").read_bytes())
