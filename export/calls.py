"""What the wake word's verifier learns from: held-out phrases played into the wake benchmark's conditions,
and held-out speech as it runs, each with the recogniser's reading.

    python -m export.calls FOLDER [SHARE SHARES]

FOLDER holds what `export.synthetic_phrases` wrote. Only training audio is used. It goes on where it stopped.
"""

import random
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from export.phoneme_network import sounds_of, training_noises
from export.snippets import align, slowed, snippets_of, training_surroundings
from export.synthetic_phrases import read_phrases
from export.testbed.conditions import CONDITIONS, in_condition, trim
from export.testbed.corpus import Clip
from export.wake_speech import split_speech, spoken_words
from speechseq.arrays import Floats
from speechseq.audio.spectrogram import mel_power
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import FRAME, HOP, SAMPLE_RATE
from speechseq.decoding.g2p import Sounds
from speechseq.models.phonemes.features import HOPS_PER_TICK, TICKS_PER_FRAME, Leveller, pooled
from speechseq.pipeline.loading import load_pipeline
from speechseq.wake import probe
from speechseq.wake.candidates import PhraseSearch
from speechseq.wake.first_stage import BANDS, heard_in, wake_network
from speechseq.wake.phrases import typed_phrase
from speechseq.wake.second_stage import Window

CALLS, LONE_SOUNDS = 1900, 340
RUNNING_SAMPLES = round(3.2 * SAMPLE_RATE)  # about what the second stage reads
# In speech that runs on, false alarms are mostly met in quiet and in household noise.
_RUNNING_CONDITIONS = ("quiet", "quiet", "kitchen", "kitchen", "kitchen", "far", "music")
_SPREAD_DECIBELS = 3
_RUN_ON_SHARE = 0.3  # of the phrases, which a command follows with no pause
_LATE_TICKS = (7, 10)  # how far the stream is past a candidate's end when the second stage reads it
_FUNCTION_WORDS = frozenset(
    """a an the and or but of to in on at by for from with as is was were are be been had has have it its
    he she his her they their that this which who i you we not""".split()  # noqa: SIM905
)


class Sound(NamedTuple):
    samples: Floats
    phrase: str  # none, if the speech runs on
    sentence: str  # that it was taken from; none, if it is synthetic


class Scene(NamedTuple):
    phrase: str
    sentence: str
    condition: str
    power: Floats
    window: Window


def read_scenes(folder: Path) -> Iterator[Scene]:
    for path in sorted((folder / "calls").glob("*.npz")):
        with np.load(path) as stored:
            phonemes = probe.phonemes_in(stored["values"].astype(np.float32))
            phrase, sentence, condition = stored["texts"].tolist()
            window = Window(int(stored["first_frame"]), stored["log_probs"], phonemes)
            yield Scene(phrase, sentence, condition, stored["power"], window)


def could_wake(words: list[str], sounds: Sounds) -> bool:
    return 5 <= len(sounds) <= 16 and not {words[0], words[-1]} & _FUNCTION_WORDS


def cut_phrases(clip: Clip, chance: np.random.Generator) -> Iterator[Sound]:
    """Runs of words that could be a wake phrase, and that have a gap on each side to cut at."""
    samples, words = clip.samples(), spoken_words(clip.text)
    aligned, first = align(mel_power(samples, BANDS), list(map(sounds_of, words))), 0
    while first < len(words):
        last = min(first + int(chance.choice([1, 1, 1, 2, 2, 2, 3])), len(words))
        is_apart = min(aligned.gaps[first], aligned.gaps[last]) >= 1
        if is_apart and could_wake(words[first:last], aligned.sounds(first, last)):
            speech = trim(samples[aligned.cuts[first] * HOP : aligned.cuts[last] * HOP])
            yield Sound(slowed(speech, chance.uniform(1, 1.5)), " ".join(words[first:last]), " ".join(words))
            first = last
        else:
            first += 1


def running_speech(clip: Clip) -> Iterator[Sound]:
    samples, sentence = clip.samples(), " ".join(spoken_words(clip.text))
    for part in np.array_split(samples, max(round(len(samples) / RUNNING_SAMPLES), 1)):
        yield Sound(part, "", sentence)


def draw_lone_sounds(held_out: list[Clip], chance: np.random.Generator) -> Iterator[Sound]:
    """A noise, or a very short word, with a pause on each side. Else these pass for a short name."""
    noises = [clip.samples() for clip in training_noises()]
    for number in range(LONE_SOUNDS):
        sound, text = noises[number % len(noises)], ""
        if number % 2:
            with suppress(RuntimeError, StopIteration):
                snippets = snippets_of(held_out[chance.integers(len(held_out))], chance)
                text, _, sound = next(snippet for snippet in snippets if len(snippet.sounds) < 5)
        sound = trim(sound)[: round(chance.uniform(0.4, 1.2) * SAMPLE_RATE)]
        yield Sound(np.pad(sound, (SAMPLE_RATE * 3 // 4, SAMPLE_RATE // 2)), "", text)


def gather_sounds(folder: Path, chance: np.random.Generator) -> Iterator[Sound]:
    held_out, calls = [clip for clip in split_speech()[1] if spoken_words(clip.text)], dict[str, Sound]()
    for clip in held_out:
        with suppress(RuntimeError):
            calls |= {sound.phrase: sound for sound in cut_phrases(clip, chance)}
    for text, sounds, samples in read_phrases(folder, held_out=True):
        # flite reads some names otherwise than the dictionary does.
        if could_wake(text.split(), sounds) and sounds in typed_phrase(text, {}).pronunciations:
            calls[text] = Sound(samples, text, "")
    running = [sound for clip in held_out for sound in running_speech(clip)]
    print(len(calls), "phrases,", len(running), "stretches of running speech", flush=True)
    kinds = (random.Random(0).sample(kind, min(len(kind), CALLS)) for kind in (list(calls.values()), running))
    return filter(None, chain(*zip_longest(*kinds), draw_lone_sounds(held_out, chance)))


def cut_at_candidate(scene: Floats, sound: Sound, chance: np.random.Generator) -> tuple[Floats, int]:
    """As far as the stream has come when the first stage speaks up, and the frames that the second reads."""
    power = mel_power(scene[: len(scene) // FRAME * FRAME], BANDS)[: len(scene) // FRAME * FRAME // HOP]
    heard = heard_in(Leveller().feed(pooled(power)), wake_network())
    margins, starts, _ = PhraseSearch([typed_phrase(sound.phrase, {})]).feed(heard)
    tick_samples = HOPS_PER_TICK * HOP
    earliest = (len(scene) - SAMPLE_RATE - len(sound.samples) // 2) // tick_samples
    tick = earliest + int(margins[earliest : (len(scene) - SAMPLE_RATE * 3 // 4) // tick_samples].argmax())
    end = (tick + 1 + int(chance.integers(*_LATE_TICKS))) // TICKS_PER_FRAME
    return scene[: end * FRAME], max(end - int(starts[tick, 0]) // TICKS_PER_FRAME + 8, 25)


def main(folder: str, share: str = "0", shares: str = "1") -> None:
    (Path(folder) / "calls").mkdir(parents=True, exist_ok=True)
    around = training_surroundings(chance := np.random.default_rng(0))
    model = load_pipeline(device="cpu", plain=True, threads=1).model.ctc("check wake phrases")
    for number, sound in enumerate(gather_sounds(Path(folder), chance)):
        if (
            number // 2 % int(shares) != int(share)
            or (path := Path(folder, "calls", f"{number}.npz")).exists()
        ):
            continue
        chance = np.random.default_rng(number)
        condition = str(chance.choice(CONDITIONS if sound.phrase else _RUNNING_CONDITIONS))
        harder, runs_on = chance.normal(0, _SPREAD_DECIBELS), chance.random() < _RUN_ON_SHARE
        scene = in_condition(sound.samples, condition, around, chance, harder, runs_on and bool(sound.phrase))
        scene, frames = (
            cut_at_candidate(scene, sound, chance)
            if sound.phrase
            else (scene[SAMPLE_RATE:-SAMPLE_RATE], 2**31)
        )
        (timeline := Timeline(BANDS)).feed(scene)
        start = max(timeline.end - frames, 0)
        first_frame, log_probs, values = model.encode_excerpt(timeline, start, timeline.end, 0, probe.LAYERS)
        assert values is not None
        np.savez(
            path,
            texts=[sound.phrase, sound.sentence, condition],
            power=timeline.power(0, timeline.end),
            first_frame=first_frame,
            log_probs=log_probs,
            values=values.astype(np.float16),
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
