"""Taught phrases against typed ones.

python -m benchmarks.wake.teaching train PHRASE...    # phrases of wake/phrases
python -m benchmarks.wake.teaching enroll
"""

import random
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import speechseq
from benchmarks.pipeline.footprint import COMMAND
from export.testbed.corpus import Clip, clips
from export.testbed.wake_trials import BACKGROUND, Trial, hours_of, play, trials
from speechseq.decoding.g2p import looked_up

RECORDINGS = 20
ALARMS_AN_HOUR = 0.5
# Names that the dictionary lacks, each with the espeak-ng voice of its own language.
NAMES = {
    "Grzegorz": "pl",
    "Wojtuś": "pl",
    "Eichhörnchen": "de",
    "Écureuil": "fr-fr",
    "Gyöngyvér": "hu",
    "Jyväskylä": "fi",
    "Ghiacciolo": "it",
    "Scheveningen": "nl",
}
VOICES = ("m3", "f2")
ENROLLED, TESTED = 4, 12


def summary(phrase: str, spoken: list[Trial], background: list[Trial]) -> str:
    """At the default threshold, and at the lowest that keeps to `ALARMS_AN_HOUR`."""
    allowed = int(ALARMS_AN_HOUR * hours_of(background))
    margins = sorted((m for trial in background for _, m in trial.margins), reverse=True)
    threshold = margins[allowed] + 1e-6 if allowed < len(margins) else -np.inf
    return (
        f"{np.mean([not t.passes(phrase, threshold) for t in spoken]):.1%} of {len(spoken)} missed with "
        f"{allowed} false alarms; by default {np.mean([not t.fired for t in spoken]):.1%} "
        f"with {sum(len(t.fired) for t in background)}"
    )


def train(phrase: str, scratch: Path) -> None:
    """The recordings that teach it are not among those that test it."""
    spoken = [clip for clip in clips("wake/phrases") if clip.text == phrase]
    random.Random(0).shuffle(spoken)
    recordings = [f"--recordings={clip.path}" for clip in spoken[:RECORDINGS]]
    path, started = scratch / f"{phrase}.onnx", time.perf_counter()
    subprocess.run(
        [*COMMAND, "wake-train", phrase, *recordings, "-o", path], check=True, stderr=subprocess.PIPE
    )
    print(f"{phrase}: trained in {time.perf_counter() - started:.0f} s")
    background = [clip for folder in BACKGROUND for clip in clips(folder)]
    for name, detectors in (("typed", []), ("trained", [path])):
        new_detector = partial(speechseq.WakeDetector, phrase, light=True, detectors=detectors)
        heard = trials(new_detector, spoken[RECORDINGS:] + background)
        own, others = ([t for t in heard if (t.clip.text == phrase) == is_own] for is_own in (True, False))
        print(f"{phrase}, {name}: {summary(phrase, own, others)}", flush=True)


def readings(name: str, voice: str, folder: Path) -> list[Clip]:
    """Synthetic: one voice, at many paces and pitches."""
    chance, made = random.Random(name + voice), []
    for number in range(ENROLLED + TESTED):
        path = folder / f"{name}-{voice}-{number}.wav"
        manner = ["-s", str(chance.randint(120, 180)), "-p", str(chance.randint(35, 65))]
        speak = ["espeak-ng", "-v", f"{NAMES[name]}+{voice}", *manner, "-w", str(path)]
        subprocess.run([*speak, name + chance.choice(".,!?")], check=True)
        made.append(Clip(path, 0, name, voice))
    return made


def enroll(scratch: Path) -> None:
    recognizer, misses = speechseq.load(device="cpu", plain=True), dict[str, list[bool]]()
    for name in NAMES:
        assert not looked_up(name.lower())
        for voice in VOICES:
            made, path = readings(name, voice, scratch), scratch / f"{name}-{voice}.json"
            takes = [clip.path for clip in made[:ENROLLED]]
            subprocess.run(
                [*COMMAND, "wake-enroll", name, *takes, "-o", path], check=True, capture_output=True
            )
            for way, detectors in (("typed", []), ("enrolled", [path])):
                for mode, light in (("two stages", False), ("--light", True)):
                    new_detector = partial(
                        speechseq.WakeDetector, name, recognizer=recognizer, light=light, detectors=detectors
                    )
                    missed = [not trial.fired for trial in play(new_detector, made[ENROLLED:])]
                    misses.setdefault(f"{way}, {mode}", []).extend(missed)
    for title, missed in misses.items():
        print(f"{title}: {np.mean(missed):.1%} of {len(missed)} missed")
    all_enrolled = [scratch / f"{name}-{VOICES[0]}.json" for name in NAMES]
    speech = clips("speech/clean", "quick.jsonl") + clips("speech/other", "quick.jsonl")
    heard = play(partial(speechseq.WakeDetector, recognizer=recognizer, detectors=all_enrolled), speech)
    print(
        f"all names enrolled: {sum(len(t.fired) for t in heard)} false alarms in {hours_of(heard):.2f} hours"
    )


def main(task: str, *phrases: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if task == "enroll":
            enroll(Path(scratch))
        for phrase in phrases:
            train(phrase, Path(scratch))


if __name__ == "__main__":
    main(*sys.argv[1:])
