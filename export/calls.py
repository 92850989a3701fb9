"""What the wake word's verifier learns from: phrases cut out of held-out speech and played into the wake
benchmark's conditions, and that speech as it runs, each with the recogniser's reading.

    python -m export.calls FOLDER

Only training audio is used. It goes on where it stopped.
"""

import random
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from export.music import synthetic_music
from export.phoneme_network import sounds_of, training_noises
from export.snippets import align, some_noise
from export.testbed.conditions import CONDITIONS, Surroundings, in_condition, trim
from export.testbed.corpus import Clip, clips
from export.wake_speech import split_speech, spoken_words
from speechseq.arrays import Floats
from speechseq.audio.spectrogram import mel_power
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import FRAME, HOP, SAMPLE_RATE
from speechseq.pipeline.loading import load_pipeline
from speechseq.wake.first_stage import BANDS
from speechseq.wake.second_stage import Window, excerpt_of

CALLS = 2100
RUNNING_SAMPLES = round(3.2 * SAMPLE_RATE)  # about what the second stage reads
# In speech that runs on, false alarms are mostly met in quiet and in household noise.
_RUNNING_CONDITIONS = ("quiet", "quiet", "kitchen", "kitchen", "kitchen", "far", "music")
_SPREAD_DECIBELS = 3
_FUNCTION_WORDS = frozenset(
    """a an the and or but of to in on at by for from with as is was were are be been had has have it its
    he she his her they their that this which who i you we not""".split()  # noqa: SIM905
)


class Sound(NamedTuple):
    samples: Floats
    phrase: str  # none, if the speech runs on
    sentence: str  # that it was taken from


class Scene(NamedTuple):
    phrase: str
    sentence: str
    condition: str
    power: Floats
    window: Window


def read_scenes(folder: Path) -> Iterator[Scene]:
    for path in sorted((folder / "calls").glob("*.npz")):
        with np.load(path) as stored:
            window = Window(int(stored["first_frame"]), stored["log_probs"], stored["phonemes"])
            phrase, sentence, condition = stored["texts"].tolist()
            yield Scene(phrase, sentence, condition, stored["power"], window)


def cut_phrases(clip: Clip, chance: np.random.Generator) -> Iterator[Sound]:
    """Runs of words that could be a wake phrase, and that have a gap on each side to cut at."""
    samples, words = clip.samples(), spoken_words(clip.text)
    aligned, first = align(mel_power(samples, BANDS), list(map(sounds_of, words))), 0
    while first < len(words):
        last = min(first + int(chance.choice([1, 1, 1, 2, 2, 2, 3, 4])), len(words))
        if (
            5 <= len(aligned.sounds(first, last)) <= 22
            and not {words[first], words[last - 1]} & _FUNCTION_WORDS
            and min(aligned.gaps[first], aligned.gaps[last]) >= 1
        ):
            speech = samples[aligned.cuts[first] * HOP : aligned.cuts[last] * HOP]
            yield Sound(slowed(speech, chance.uniform(1, 1.5)), " ".join(words[first:last]), " ".join(words))
            first = last
        else:
            first += 1


def slowed(samples: Floats, factor: float) -> Floats:
    """At the same pitch, by WSOLA. People call a machine more slowly than they read."""
    size, reach = 480, 120
    window, source = np.hanning(size + 1)[:-1].astype(np.float32), np.pad(samples, (reach, 2 * size))
    result, at = np.zeros(round(len(samples) * factor) + size, np.float32), reach
    for start in range(0, len(result) - size, size // 2):
        if start:
            follows, near = source[at + size // 2 :][:size], round(start / factor)
            at = near + int(np.correlate(source[near : near + size + 2 * reach], follows).argmax())
        result[start : start + size] += window * source[at : at + size]
    return result[: len(result) - size]


def running_speech(clip: Clip) -> Iterator[Sound]:
    samples, sentence = clip.samples(), " ".join(spoken_words(clip.text))
    for part in np.array_split(samples, max(round(len(samples) / RUNNING_SAMPLES), 1)):
        yield Sound(part, "", sentence)


def training_surroundings(talkers: list[Clip], chance: np.random.Generator) -> Surroundings:
    noises = [clip.samples() for clip in training_noises()]
    noise = [some_noise(4 * SAMPLE_RATE, noises, chance) for _ in range(150)]
    music = [clip.samples() for clip in clips("noise/music")] + [
        synthetic_music(10, chance) for _ in range(15)
    ]
    talk = [trim(clip.samples()) for clip in talkers]
    return Surroundings(*(np.concatenate([s / s.std() for s in kind]) for kind in (noise, music, talk)))


def main(folder: str) -> None:
    (Path(folder) / "calls").mkdir(parents=True, exist_ok=True)
    (training, held_out), chance = split_speech(), np.random.default_rng(0)
    held_out = [clip for clip in held_out if spoken_words(clip.text)]
    around = training_surroundings(
        random.Random(0).sample([c for c in training if c.duration > 6], 60), chance
    )
    calls: dict[str, Sound] = {}
    for clip in held_out:
        with suppress(RuntimeError):
            calls |= {sound.phrase: sound for sound in cut_phrases(clip, chance)}
    running = [sound for clip in held_out for sound in running_speech(clip)]
    print(len(calls), "phrases,", len(running), "stretches of running speech", flush=True)
    kinds = (random.Random(0).sample(kind, min(len(kind), CALLS)) for kind in (list(calls.values()), running))
    model = load_pipeline(device="cpu", plain=True).model.ctc("check wake phrases")
    for number, sound in enumerate(filter(None, chain(*zip_longest(*kinds)))):
        if (path := Path(folder, "calls", f"{number}.npz")).exists():
            continue
        chance = np.random.default_rng(number)
        condition = str(chance.choice(CONDITIONS if sound.phrase else _RUNNING_CONDITIONS))
        scene = in_condition(sound.samples, condition, around, chance, chance.normal(0, _SPREAD_DECIBELS))
        if sound.phrase:  # as far as the stream has come when the first stage speaks up
            scene = scene[: len(scene) - round(chance.uniform(0.62, 0.75) * SAMPLE_RATE)]
        else:
            scene = scene[SAMPLE_RATE:-SAMPLE_RATE]
        (timeline := Timeline(BANDS)).feed(scene)
        window = excerpt_of(model, timeline, timeline.end - max(len(sound.samples) // FRAME + 12, 25))
        assert window.phonemes is not None
        texts, power = [sound.phrase, sound.sentence, condition], timeline.power(0, timeline.end)
        np.savez(path, texts=texts, power=power, **window._asdict())


if __name__ == "__main__":
    main(*sys.argv[1:])
