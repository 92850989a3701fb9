"""Plays clips to a wake-word detector in noise, and keeps what fired and how narrowly."""

import logging
import random
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import repeat
from multiprocessing import get_context
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from export.testbed.corpus import Clip, clips, with_noise
from speechseq import WakeDetector
from speechseq.arrays import Floats
from speechseq.audio.units import SAMPLE_RATE
from speechseq.live.events import Wake
from speechseq.runtime.devices import default_threads
from speechseq.wake.second_stage import SecondStage
from speechseq.wake.spotter import Verdict, explanations

BACKGROUND = ("speech/clean", "speech/other", "wake/false-triggers")
LEAD_SECONDS = 1
CORES = default_threads()


class Trial(NamedTuple):
    clip: Clip
    fired: list[str]
    # For each stretch that came near a phrase: that phrase, and its margin over the default threshold.
    margins: list[tuple[str, float]]
    checked: set[str]  # the phrases that the recogniser was asked about

    def passes(self, phrase: str, threshold: float) -> int:
        return sum(text == phrase and margin >= threshold for text, margin in self.margins)


def in_noise(speech: Floats, seed: str, lead: float = LEAD_SECONDS) -> Floats:
    """With noise alone before it, and for the one second after it in which an event still counts."""
    padded = np.pad(speech, (round(lead * SAMPLE_RATE), SAMPLE_RATE))
    start = random.Random(seed).randrange(len(_household()) - len(padded))
    return with_noise(padded, _household()[start : start + len(padded)], decibels=10)


def in_kitchen(clip: Clip) -> Floats:
    return in_noise(clip.samples(), clip.path.name)


def trials(
    new_detector: Callable[[], WakeDetector],
    played: Sequence[Clip],
    scene: Callable[[Clip], Floats] = in_kitchen,
) -> list[Trial]:
    with ProcessPoolExecutor(CORES, get_context("spawn")) as pool:
        shares = pool.map(play, repeat(new_detector), [played[n::CORES] for n in range(CORES)], repeat(scene))
        return [trial for share in shares for trial in share]


def play(
    new_detector: Callable[[], WakeDetector],
    played: Sequence[Clip],
    scene: Callable[[Clip], Floats] = in_kitchen,
) -> list[Trial]:
    detector, results, verdicts = new_detector(), [], list[Verdict]()

    def keep(record: logging.LogRecord) -> bool:
        verdicts.append(vars(record)["verdict"])
        return False

    explanations.setLevel(logging.DEBUG)
    explanations.addFilter(keep)
    for clip in played:
        verdicts.clear()
        with patch.object(
            SecondStage, "read_around", autospec=True, side_effect=SecondStage.read_around
        ) as read:
            fired = [e.phrase for e in detector.stream().feed(scene(clip)) if isinstance(e, Wake)]
        checked = {candidate.phrase.text for call in read.call_args_list for candidate in call.args[2]}
        results.append(Trial(clip, fired, _stretches(verdicts), checked))
    explanations.removeFilter(keep)
    explanations.setLevel(logging.NOTSET)
    return results


def hours_of(played: Sequence[Trial]) -> float:
    """The clips alone: the noise around them would flatter the rate."""
    return sum(trial.clip.duration for trial in played) / 3600


def _stretches(verdicts: list[Verdict]) -> list[tuple[str, float]]:
    best: list[Verdict] = []
    for verdict in sorted(verdicts, key=lambda verdict: -verdict.margin):
        if not any(verdict.candidate.overlaps(other.candidate) for other in best):
            best.append(verdict)
    return [(verdict.candidate.phrase.text, verdict.margin) for verdict in best]


@cache
def _household() -> Floats:
    return np.concatenate([clip.samples() for clip in clips("noise/household")])
