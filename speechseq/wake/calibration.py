"""How close everyday speech comes to a phrase by chance, and what the sensitivity does to a margin.

Scores are shortfalls in log-probability, in nats: 0 is a perfect fit. Everyday speech comes closer to a
short or ordinary phrase than to a long or odd one. `export/calibration.py` learns how close, from its sounds.
Trained detectors correct the margin over `Thresholds.alone`, so these numbers are part of their format.
"""

import json
import math
from collections import Counter
from functools import cache
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from speechseq.decoding.g2p import PHONEMES, Sounds
from speechseq.wake import DATA
from speechseq.wake.phrases import Phrase, letters_of

# Sensitivities of 0 and 1 move a threshold this far up and down.
REACH_NATS = 4.0
_FEWEST_PHONEMES = 5
# Phrases with a higher chance level are missed twice as often, and give three times the false alarms.
_DISTINCT_CHANCE_NATS = -15.0
# A clearly spoken phrase reaches this even inside a sentence, so no threshold is higher.
_CEILING_NATS = -4.5
# However rare a phrase, a lower threshold would let in its rhymes, and itself less a word.
_LOWEST_ALONE_NATS = -15.0
# Whatever the phrase, a score below this is no candidate.
_HOPELESS_NATS = -44.0
# Nor is one twice as far down as this line over the chance level, which real calls seldom fall below.
_REACHABLE = 0.844, -6.395


class Thresholds(NamedTuple):
    chance: float  # the score of the best chance matches in an hour
    candidate: float  # that a stretch must reach to be judged at all
    alone: float  # at which chance matches are rare


def thresholds_for(sounds: Sounds) -> Thresholds:
    weights, lines = _learnt()["weights"], _learnt()["thresholds"]
    chance = sum(weights.get(trait, 0) * amount for trait, amount in traits_of(sounds).items())
    candidate, alone = (lines[name][0] * chance + lines[name][1] for name in ("candidate", "alone"))
    alone = min(max(alone, _LOWEST_ALONE_NATS), _CEILING_NATS)
    hopeless = max(
        2 * (min(_REACHABLE[0] * chance + _REACHABLE[1], _CEILING_NATS) - REACH_NATS), _HOPELESS_NATS
    )
    return Thresholds(chance, min(max(candidate, hopeless), alone - REACH_NATS), alone)


def margin_needed(sensitivity: float) -> float:
    return (0.5 - sensitivity) * 2 * REACH_NATS


def score_of(margin: float) -> float:
    """A margin as users see it: from 0 to 1, with the default threshold at 0.5."""
    return round(0.5 + 0.5 * math.tanh(margin / REACH_NATS), 3)


def weakness(phrase: Phrase) -> str | None:
    """Why it will work badly, to follow "it is"."""
    sounds = max(phrase.pronunciations, key=len)
    if len(sounds) < _FEWEST_PHONEMES:
        return "too short, so it will fire by accident"
    if letters_of(phrase.text) in _learnt()["common"].replace(" ", "").split(","):
        return "too common, so it will fire by accident"
    if thresholds_for(sounds).chance > _DISTINCT_CHANCE_NATS:
        return (
            "close to everyday speech, so it will be missed or fire by accident more often; add a word to it"
        )
    return None


def traits_of(sounds: Sounds) -> dict[str, float]:
    """What the chance level is a weighted sum of."""
    names = [PHONEMES[sound] for sound, _ in groupby(sounds)]
    counts = Counter([*names, *map(" ".join, pairwise(names))])
    return {"base": 1, "length": len(names), "root": len(names) ** 0.5, **counts}


def common_words() -> list[str]:
    return [entry for entry in _learnt()["common"].split(",") if " " not in entry]


@cache
def _learnt() -> Any:
    return json.loads((DATA / "calibration.json").read_bytes())
