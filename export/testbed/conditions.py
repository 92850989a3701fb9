"""The six conditions in which a wake phrase is played. Levels compare the loudest 2048 samples."""

from functools import cache
from typing import NamedTuple

import numpy as np

from export.testbed.corpus import clips, passages, with_noise
from export.testbed.rooms import decaying_noise, reverberated
from speechseq.arrays import Floats
from speechseq.audio.units import HOP, SAMPLE_RATE

CONDITIONS = ("quiet", "kitchen", "far", "music", "talker", "after speech")
_TRIM_DECIBELS, _TRIM_MARGIN_HOPS = 25, 4


class Surroundings(NamedTuple):
    noise: Floats
    music: Floats
    talk: Floats  # without a break


@cache
def evaluation_surroundings() -> Surroundings:
    noise, music = (
        np.concatenate([c.samples() for c in clips(f"noise/{n}")]) for n in ("household", "music")
    )
    return Surroundings(
        noise, music, np.concatenate([trim(c.samples()) for c in passages("speech/clean", 300)])
    )


def trim(samples: Floats) -> Floats:
    energy = (samples[: len(samples) // HOP * HOP].reshape(-1, HOP) ** 2).mean(axis=1)
    energy = np.convolve(energy, np.ones(5), "same")
    loud = np.flatnonzero(energy > energy.max() / 10 ** (_TRIM_DECIBELS / 10))
    return samples[max(loud[0] - _TRIM_MARGIN_HOPS, 0) * HOP : (loud[-1] + _TRIM_MARGIN_HOPS) * HOP]


def whispered(samples: Floats) -> Floats:
    """Each 8 ms keeps its spectrum's outline and gets random phases, which removes the voice's pitch."""
    window, chance = np.hanning(128), np.random.default_rng(0)
    result = np.zeros_like(samples)
    for start in range(0, len(samples) - 128, 32):
        spectrum = np.abs(np.fft.rfft(samples[start : start + 128] * window))
        result[start : start + 128] += window * np.fft.irfft(
            spectrum * np.exp(2j * np.pi * chance.random(65))
        )
    return result


def in_condition(
    speech: Floats,
    condition: str,
    around: Surroundings,
    chance: np.random.Generator,
    harder: float = 0,
    runs_on: bool = False,
) -> Floats:
    """Ends one second after the speech. `harder` raises whatever is in the way by so many decibels.

    If it `runs_on`, that second is filled with talk, as a command would fill it.
    """

    def excerpt(sound: Floats, length: int) -> Floats:
        start = chance.integers(len(sound) - length)
        return sound[start : start + length]

    scene = np.pad(speech, SAMPLE_RATE)
    if condition == "after speech":
        scene = np.pad(speech, (2 * SAMPLE_RATE, SAMPLE_RATE))
        talk = np.pad(excerpt(around.talk, 2 * SAMPLE_RATE), (0, len(speech) + SAMPLE_RATE))
        scene = with_noise(scene, talk, harder)
    if runs_on:
        command = np.pad(excerpt(around.talk, SAMPLE_RATE), (len(scene) - SAMPLE_RATE, 0))
        scene = with_noise(scene, command, 0)
    if condition == "far":
        scene = reverberated(scene, decaying_noise(0.5, 5 + harder, chance))
    sound, decibels = {
        "kitchen": (around.noise, 10),
        "far": (around.noise, 20),
        "music": (around.music, 5),
        "talker": (around.talk, 10),
    }.get(condition, (around.noise, 40))
    scene = with_noise(scene, excerpt(sound, len(scene)), decibels - harder)
    return scene / np.float32(max(np.abs(scene).max(), 1))
