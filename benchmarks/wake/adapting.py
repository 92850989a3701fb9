"""What `--adapt` gains for speakers who have many clips, and what it adds in false alarms and rhymes.

python -m benchmarks.wake.adapting [--light]
"""

import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count, product
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage  # type: ignore[import-untyped]

import speechseq
from benchmarks.wake.rooms import FOLDERS, played
from export.testbed.campplus import export_campplus
from export.testbed.conditions import trim
from export.testbed.corpus import Clip, clips
from export.testbed.wake_trials import BACKGROUND, in_kitchen
from speechseq.arrays import Floats
from speechseq.models.speakers.embedder import Embedder
from speechseq.wake.adaptation import Adaptation
from speechseq.wake.adaptation_file import AdaptationFile, Call
from speechseq.wake.phrases import typed_phrase

# The clips name no speakers, so they are grouped by voice, up to this cosine distance.
VOICE_DISTANCES = {"android": 0.6, "amelia": 0.6, "athena": 0.5}
FEWEST_CLIPS, MOST_CLIPS, MOST_SPEAKERS = 13, 18, 5
# A phrase in the middle of a sentence is left as it is, so "after speech" has nothing to show.
CONDITIONS = ("quiet", "kitchen", "far", "music", "talker")
# Each differs in one phoneme. No speaker has recorded both a phrase and its rhymes, so espeak-ng does.
RHYMES = {
    "amelia": ("aphelia", "ameenia", "ameelio", "adelia", "amoolia"),
    "android": ("andrade", "androin", "angroid", "andloyd", "endroid"),
    "athena": ("arena", "atheema", "athoona", "aveena", "atheeda"),
}
SYNTHETIC_VOICES = {"en-us+m3": "quiet", "en-us+f2": "kitchen", "en-us": "far"}
SYNTHETIC_CALLS = 6


class Background(NamedTuple):
    hours: float
    fired: list[str]
    # For each clip, the near misses that a bonus could turn into false alarms.
    near_misses: list[list[tuple[str, Call]]]
    file: Path  # with what its own false alarms taught

    def count_added(self, text: str, file: Path) -> int:
        adaptation = Adaptation(AdaptationFile(file), [phrase := typed_phrase(text, {})])
        return sum(
            any(call.margin + adaptation.find_bonus(phrase, call) >= 0 for of, call in near if of == text)
            for near in self.near_misses
        )


class Bench:
    def __init__(self, light: bool, folder: Path) -> None:
        recognizer = None if light else speechseq.load(device="cpu", plain=True, threads=1)
        self.new_detector = partial(speechseq.WakeDetector, recognizer=recognizer, light=light)
        self.folder, self._files = folder, (folder / f"{number}.json" for number in count())

    def teach(self, text: str, scenes: Sequence[Floats]) -> Path:
        """As an owner would: after a miss, the next call comes at once."""
        detector = self.new_detector(text, adapt_file=(file := next(self._files)))
        stream = detector.stream()
        for scene in scenes:
            if stream.feed(scene):
                stream.finish()
                stream = detector.stream()
        stream.finish()
        return file

    def count_wakes(self, text: str, scenes: Sequence[Floats], file: Path | None = None) -> list[int]:
        """It learns no more from these."""
        detector = self.new_detector(text, adapt_file=file)
        with patch.object(Adaptation, "learn"):
            return [len(detector.stream().feed(scene)) for scene in scenes]

    def hear_background(self, texts: list[str]) -> Background:
        """Once, with no bonus: what any file would add can then be counted from the near misses."""
        detector = self.new_detector(texts, adapt_file=(file := next(self._files)))
        everything, fired, near_misses = [clip for folder in BACKGROUND for clip in clips(folder)], [], []
        for clip in everything:
            with patch.object(Adaptation, "find_bonus", return_value=0.0) as find_bonus:
                events = (stream := detector.stream()).feed(in_kitchen(clip)) + stream.finish()
            fired += [event.phrase for event in events if event.type == "wake"]
            near_misses.append([(asked.args[0].text, asked.args[1]) for asked in find_bonus.call_args_list])
        return Background(sum(clip.duration for clip in everything) / 3600, fired, near_misses, file)


def find_speakers(text: str) -> Iterator[list[Clip]]:
    spoken = [clip for folder in FOLDERS for clip in clips(folder) if clip.text == text]
    embedder = Embedder(export_campplus())
    voices = np.array([embedder.embed(trim(clip.samples())[None])[0] for clip in spoken])
    labels = fcluster(linkage(voices, "average", "cosine"), VOICE_DISTANCES[text], "distance")
    for label in np.argsort(-np.bincount(labels), kind="stable")[:MOST_SPEAKERS]:
        if len(own := np.flatnonzero(labels == label)) >= FEWEST_CLIPS:
            yield [spoken[at] for at in own[:MOST_CLIPS]]


def report_misses(bench: Bench, text: str) -> list[Path]:
    """Each half of a speaker's clips teaches for the other half. Gives the files that were learnt."""
    speakers, files, cells, twice = list(find_speakers(text)), [], [], 0
    for condition in CONDITIONS:
        before, after = list[int](), list[int]()
        for own in speakers:
            scenes = [played(condition, clip) for clip in own]
            before += bench.count_wakes(text, scenes)
            for half in (0, 1):
                files.append(bench.teach(text, scenes[half::2]))
                after += bench.count_wakes(text, scenes[1 - half :: 2], files[-1])
        cells.append(f"{before.count(0)} -> {after.count(0)}")
        twice += sum(wakes > 1 for wakes in after)
    print(f"| {text}", len(speakers), sum(map(len, speakers)), *cells, twice, sep=" | ", flush=True)
    return files


def say(voice: str, text: str, take: int, folder: Path) -> Floats:
    chance, path = random.Random(f"{text}{voice}{take}"), folder / f"{text}-{voice}-{take}.wav"
    manner = ["-s", str(chance.randint(130, 170)), "-p", str(chance.randint(40, 60))]
    subprocess.run(["espeak-ng", "-v", voice, *manner, "-w", path, text], check=True)
    return played(SYNTHETIC_VOICES[voice], Clip(path, 0, text, voice))


def report_rhymes(bench: Bench, text: str) -> None:
    """In the voice and the room that taught the phrase."""
    before, after = list[int](), list[int]()
    for voice in SYNTHETIC_VOICES:
        speak = partial(say, voice, folder=bench.folder)
        file = bench.teach(text, [speak(text, take) for take in range(SYNTHETIC_CALLS)])
        rhymes = [speak(rhyme, take) for rhyme, take in product(RHYMES[text], (0, 1))]
        before += bench.count_wakes(text, rhymes)
        after += bench.count_wakes(text, rhymes, file)
    print(f"{text}: of {len(after)} rhymes, {np.count_nonzero(before)} -> {np.count_nonzero(after)} fire")


def report_false_alarms(background: Background, text: str, files: list[Path]) -> None:
    added = [background.count_added(text, file) for file in files]
    print(
        f"{text}: {background.fired.count(text)} false alarms in {background.hours:.1f} hours; "
        f"the {len(files)} files add {np.mean(added):.2f} on average and {max(added)} at most; "
        f"what the background itself taught adds {background.count_added(text, background.file)}"
    )


def main(*flags: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench("--light" in flags, Path(folder))
        print("| misses before -> after", "speakers", "clips", *CONDITIONS, "fired twice", sep=" | ")
        files = {text: report_misses(bench, text) for text in VOICE_DISTANCES}
        background = bench.hear_background(list(files))
        for text in files:
            report_false_alarms(background, text, files[text])
            report_rhymes(bench, text)


if __name__ == "__main__":
    main(*sys.argv[1:])
