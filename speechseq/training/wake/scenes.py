"""Lays the phrase and other sounds out in scenes, and records what the first stage makes of them."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speechseq.arrays import Floats
from speechseq.models.phonemes.features import HOPS_PER_TICK, WAKE_BANDS
from speechseq.models.phonemes.model import phoneme_network
from speechseq.models.phonemes.streaming import LOOKAHEAD_TICKS
from speechseq.training.wake.augmentation import Augmenter
from speechseq.training.wake.sounds import TAIL_HOPS, Material
from speechseq.wake.candidates import PhraseSearch
from speechseq.wake.first_stage import heard_in
from speechseq.wake.head import PeakHold
from speechseq.wake.phrases import Phrase

_SCENE_TICKS = 125
_POSITIVE_TICKS = 6  # after the phrase's end
_SLACK_TICKS = 3  # around them, where either answer is right


class Role(IntEnum):
    """What a tick is: one of the ones, a zero, or neither."""

    OTHER = 0
    SIMILAR = 1
    EITHER = 2
    RECORDED = 3
    SYNTHETIC = 4


class Scene(NamedTuple):
    inputs: Floats  # [ticks, embedding + the typed phrase's held margin]
    roles: NDArray[np.int8]


class SceneMaker:
    def __init__(self, phrase: Phrase, material: Material, seed: int) -> None:
        self._phrase, self._material = phrase, material
        self._augmenter = Augmenter(seed, material.background, material.speech)
        self._random = self._augmenter.random
        longest = max(map(len, material.recorded + material.synthetic), default=0) * 3 // 2
        self.ticks = max(_SCENE_TICKS, 2 * longest // HOPS_PER_TICK)

    def scene(self) -> Scene:
        hops = (self.ticks + LOOKAHEAD_TICKS) * HOPS_PER_TICK
        speech, roles = (
            np.zeros((hops, WAKE_BANDS), np.float32),
            np.zeros(self.ticks + LOOKAHEAD_TICKS, np.int8),
        )
        at, ends = int(self._random.integers(60)), []
        while at < hops - 40:
            role, power = self._pick()
            stretch = float(np.exp(self._random.uniform(-0.22, 0.25)))
            voice = self._augmenter.voice(power, stretch)
            end = (at + len(voice) - round(TAIL_HOPS * stretch)) // HOPS_PER_TICK
            if role >= Role.RECORDED:
                if end + _POSITIVE_TICKS + _SLACK_TICKS > self.ticks:
                    break
                ends.append((end, role))
            elif role == Role.SIMILAR:
                roles[at // HOPS_PER_TICK : end + _POSITIVE_TICKS] = role
            voice = voice[: hops - at]
            speech[at : at + len(voice)] = voice * (
                self._random.uniform(0.4, 1) / (self._augmenter.loudest(voice) or 1)
            )
            at += len(voice) + int(self._random.choice([0, 10, 30, 60]))
        heard = heard_in(self._augmenter.scene(speech, decibels=(3, 25)), phoneme_network())
        margins, starts, _ = PhraseSearch([self._phrase]).feed(heard)
        for expected, role in ends:
            # Uneven stretching has moved the end a little.
            first = max(expected - _SLACK_TICKS, 0)
            end = first + int(margins[first : expected + _SLACK_TICKS, 0].argmax())
            roles[max(end - _SLACK_TICKS - 2, 0) : end + _POSITIVE_TICKS + 3 * _SLACK_TICKS] = Role.EITHER
            roles[end : end + _POSITIVE_TICKS] = role
        held, _ = PeakHold().feed(margins[:, 0], starts[:, 0])
        return Scene(np.column_stack([heard.embeddings, held]), roles[: self.ticks])

    def _pick(self) -> tuple[Role, Floats]:
        material = self._material
        kinds = [
            (0.22, Role.RECORDED, material.recorded),
            (0.12 if material.recorded else 0.3, Role.SYNTHETIC, material.synthetic),
            (0.12, Role.SIMILAR, material.similar),
            (0.2, Role.OTHER, material.speech),
            (0.3, Role.OTHER, material.background),
            (0.25, Role.EITHER, material.recorded),
            (0.05, Role.EITHER, material.synthetic),
        ]
        shares = np.array([share * bool(sounds) for share, _, sounds in kinds])
        _, role, sounds = kinds[self._random.choice(len(kinds), p=shares / shares.sum())]
        power = sounds[self._random.integers(len(sounds))]
        return (Role.OTHER, self._garbled(power)) if role == Role.EITHER else (role, power)

    def _garbled(self, power: Floats) -> Floats:
        """The same voice not saying the phrase; or the head would learn that any real voice is it."""
        kind, cut = self._random.integers(4), round(len(power) * self._random.uniform(0.4, 0.55))
        if kind == 0:
            return power[::-1]
        if kind == 1:
            return power[:cut] if self._random.random() < 0.5 else power[-cut:]
        parts = np.array_split(power, self._random.integers(3, 7))
        if kind == 2:
            return np.concatenate(parts[::-1])
        order = self._random.permutation(len(parts))
        return np.concatenate([parts[index][:: (-1) ** place] for place, index in enumerate(order)])
