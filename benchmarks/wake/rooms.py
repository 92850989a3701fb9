"""Misses in each condition, and the stage that lost each. The phrases of one folder are all active at once.

python -m benchmarks.wake.rooms [CLIPS_OF_EACH_PHRASE]
"""

import sys
import zlib
from collections import Counter
from functools import partial
from itertools import chain

import numpy as np

from benchmarks.wake.typed import detector
from export.testbed.conditions import CONDITIONS, evaluation_surroundings, in_condition, trim
from export.testbed.corpus import Clip, clips
from export.testbed.wake_trials import Trial, trials
from speechseq.arrays import Floats

FOLDERS = ("wake/phrases", "wake/more-phrases")
RUN_ON = "run on"  # in quiet


def sample_of(folder: str, count: int) -> list[Clip]:
    """So many of each phrase, evenly spread."""
    everything = clips(folder)
    groups = [
        [clip for clip in everything if clip.text == text] for text in sorted({c.text for c in everything})
    ]
    return [own[at] for own in groups for at in np.unique(np.linspace(0, len(own) - 1, count, dtype=int))]


def played(condition: str, clip: Clip) -> Floats:
    chance = np.random.default_rng(zlib.crc32(f"{condition} {clip.path.name}".encode()))
    return in_condition(
        trim(clip.samples()), condition, evaluation_surroundings(), chance, runs_on=condition == RUN_ON
    )


def loser_of(trial: Trial) -> str:
    """The stage, or the other phrase that fired in its place."""
    if trial.passes(trial.clip.text, 0):
        return "another phrase"
    return "second stage" if trial.clip.text in trial.checked else "first stage"


def main(count: str = "25") -> None:
    spoken = [sample_of(folder, int(count)) for folder in FOLDERS]
    phrases = [sorted({clip.text for clip in part}) for part in spoken]
    for name, light in (("--light", True), ("two stages", False)):
        print(f"\n| {name} | missed | {' | '.join(chain(*phrases))} | twice | another | lost by |")
        for condition in (*CONDITIONS, RUN_ON):
            heard = [
                trial
                for part, active in zip(spoken, phrases, strict=True)
                for trial in trials(partial(detector, active, light), part, partial(played, condition))
            ]
            missed = [trial for trial in heard if trial.clip.text not in trial.fired]
            totals, misses = (Counter(trial.clip.text for trial in part) for part in (heard, missed))
            shares = [misses[phrase] / totals[phrase] for phrase in chain(*phrases)]
            twice = sum(trial.fired.count(trial.clip.text) > 1 for trial in heard)
            another = sum(bool(set(trial.fired) - {trial.clip.text}) for trial in heard)
            cells = [f"{np.mean(shares):.1%}", *(f"{share:.0%}" for share in shares), twice, another]
            print(f"| {condition}", *cells, dict(Counter(map(loser_of, missed))), sep=" | ", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
