"""Misses and false alarms of typed phrases, all six active at once, with household noise at 10 dB."""

import random
import time
from collections import Counter

import numpy as np

import speechseq
from benchmarks.corpus import Clip, clips, passages, with_noise
from speechseq.audio.units import SAMPLE_RATE

CLIPS_PER_PHRASE = 40


def main() -> None:
    spoken = clips("wake/phrases")
    phrases = sorted({clip.text for clip in spoken})
    detector, chance = speechseq.WakeDetector(phrases), random.Random(0)
    noise = np.concatenate([clip.samples() for clip in clips("noise/household")])

    def heard(clip: Clip) -> Counter[str]:
        """In the clip and the second after it."""
        speech = np.pad(clip.samples(), (0, SAMPLE_RATE))
        start = chance.randrange(len(noise) - len(speech))
        events = detector.stream().feed(with_noise(speech, noise[start : start + len(speech)], decibels=10))
        return Counter(event.phrase for event in events if event.type == "wake")

    for phrase in phrases:
        sample = chance.sample([clip for clip in spoken if clip.text == phrase], CLIPS_PER_PHRASE)
        counts = [heard(clip) for clip in sample]
        missed, twice = sum(not c[phrase] for c in counts), sum(c[phrase] > 1 for c in counts)
        others = sum(c.total() > c[phrase] for c in counts)
        print(
            f"{phrase}: of {len(sample)}, {missed} missed, {twice} fired twice, {others} fired another phrase"
        )
    near = clips("wake/near-misses")
    print(f"near misses: {sum(bool(heard(clip)) for clip in near)} of {len(near)} fired")
    speech = passages("speech/clean", 450) + passages("speech/other", 450)
    started = time.perf_counter()
    alarms = sum((heard(clip) for clip in speech), Counter[str]())
    elapsed, duration = time.perf_counter() - started, sum(clip.duration + 1 for clip in speech)
    print(f"{duration / 60:.0f} minutes of speech: {alarms.total()} false alarms {dict(alarms)}")
    print(f"computing during speech: {elapsed / duration:.2f} of real time")


if __name__ == "__main__":
    main()
