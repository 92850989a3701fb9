"""Simulated conversations: read speech of several people, cut into turns and mixed."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
import soxr
from numpy.typing import NDArray

from export.testbed.corpus import Clip
from speechseq.arrays import Floats
from speechseq.audio.units import HOP, SAMPLE_RATE
from speechseq.results import Turn

Condition = Literal["clean", "telephone", "room"]


def simulate(
    voices: Sequence[Sequence[Clip]], seconds: float, condition: Condition, seed: int
) -> tuple[Floats, list[Turn]]:
    """A quarter of the turns last under a second, and a fifth begin before the last has ended.

    Some people talk more than others. A voice that runs out of clips starts again.
    """
    random = np.random.default_rng(seed)
    talkers = [_Talker(clips, condition, random) for clips in voices]
    shares = random.dirichlet(np.full(len(voices), 4.0))
    mix = np.zeros(int((seconds + 30) * SAMPLE_RATE), np.float32)
    turns: list[Turn] = []
    now, last = 0.5, None
    while now < seconds:
        others = [index for index in range(len(voices)) if index != last] or [0]
        last = int(random.choice(others, p=shares[others] / shares[others].sum()))
        short = random.random() < 0.25
        samples = talkers[last].say(random.uniform(0.4, 1) if short else min(random.lognormal(1.3, 0.7), 20))
        start = int(now * SAMPLE_RATE)
        mix[start : start + len(samples)] += samples
        turns.append(Turn(now, now + len(samples) / SAMPLE_RATE, voices[last][0].speaker))
        overlaps = len(voices) > 1 and not short and random.random() < 0.27
        now = turns[-1].end + (-random.uniform(0, 0.7) if overlaps else random.exponential(0.6))
    mix = mix[: int((max(turn.end for turn in turns) + 0.5) * SAMPLE_RATE)]
    mix += random.standard_normal(len(mix), np.float32) * np.float32(1e-3 if condition == "room" else 2e-4)
    if condition == "telephone":
        mix = soxr.resample(soxr.resample(mix, SAMPLE_RATE, 8000), 8000, SAMPLE_RATE)
    return mix, turns


def join_clips(clips: Sequence[Clip]) -> tuple[Floats, list[Turn]]:
    """At one level, and with no pause between them."""
    parts = [part * (0.05 / part.std()) for part in (_trim(clip.samples()) for clip in clips)]
    times = itertools.pairwise(np.cumsum([0, *map(len, parts)]) / SAMPLE_RATE)
    return np.concatenate(parts), [Turn(*span, clip.speaker) for span, clip in zip(times, clips, strict=True)]


def transmit(samples: Floats, condition: Condition, random: np.random.Generator) -> Floats:
    """Through the telephone band of 300 to 3,400 Hz, or a room."""
    from scipy.signal import butter, fftconvolve, sosfilt  # type: ignore[import-untyped]

    if condition == "telephone":
        samples = sosfilt(butter(6, (300, 3400), "band", fs=SAMPLE_RATE, output="sos"), samples)
    elif condition == "room":
        samples = fftconvolve(samples, _make_room(random))[: len(samples)]
    return np.asarray(samples, np.float32)


def _make_room(random: np.random.Generator) -> NDArray[np.float64]:
    """0.4 s of reverberation, with as much energy as the direct sound."""
    tail = random.standard_normal(6400) * np.logspace(0, -3, 6400)
    response: NDArray[np.float64] = np.concatenate([[1], tail / np.linalg.norm(tail)]) / 2**0.5
    return response


class _Talker:
    def __init__(self, clips: Sequence[Clip], condition: Condition, random: np.random.Generator) -> None:
        self._clips: Iterator[Clip] = itertools.cycle(clips)
        self._left = np.zeros(0, np.float32)
        self._level = 0.04 * 10 ** random.uniform(-0.25, 0.25)
        self._response = _make_room(random) if condition == "room" else np.ones(1)

    def say(self, seconds: float) -> Floats:
        """About that much speech, cut at the quietest moment nearby."""
        from scipy.signal import fftconvolve

        hops = int(seconds * SAMPLE_RATE / HOP)
        while len(self._left) < (hops + 100) * HOP:
            clip = _trim(next(self._clips).samples())
            self._left = np.concatenate([self._left, clip * (self._level / clip.std()), np.zeros(3200, "f")])
        cut = (hops + int(_measure_levels(self._left)[hops : hops + 30].argmin())) * HOP
        said, self._left = _trim(self._left[:cut]), _trim(self._left[cut:])
        return np.asarray(fftconvolve(said, self._response)[: len(said)], np.float32)


def _measure_levels(samples: Floats) -> Floats:
    levels: Floats = samples[: len(samples) // HOP * HOP].reshape(-1, HOP).std(axis=1)
    return levels


def _trim(samples: Floats) -> Floats:
    levels = _measure_levels(samples)
    [loud] = np.nonzero(levels >= levels.max() / 20)
    return samples[max(loud[0] - 3, 0) * HOP : (loud[-1] + 4) * HOP]
