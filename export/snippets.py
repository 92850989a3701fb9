"""A few words at a time, as the wake word's second stage meets them, and the sounds around them."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
import torchaudio

from export.music import synthetic_music
from export.phoneme_network import sounds_of, training_noises
from export.testbed.conditions import Surroundings, trim
from export.testbed.corpus import Clip, clips
from export.wake_speech import split_speech, spoken_words
from speechseq.arrays import Floats
from speechseq.audio.spectrogram import mel_power
from speechseq.audio.units import HOP, SAMPLE_RATE
from speechseq.decoding.g2p import BLANK, Sounds
from speechseq.models.phonemes.features import HOPS_PER_TICK, Leveller, pooled
from speechseq.models.phonemes.model import phoneme_network
from speechseq.wake.first_stage import BANDS, heard_in

_WORDS = (1, 1, 1, 2, 2, 3, 5, 7)
_EDGE = 6  # ticks around an utterance's first and last sound
# CTC spikes come late: this is how far their midpoint lies after the spectrum's change from a vowel to an S.
_SPIKE_LAG_HOPS = 10


class Spoken(NamedTuple):
    text: str
    sounds: Sounds
    samples: Floats


class Aligned(NamedTuple):
    """An utterance's words, and the places before, between and after them."""

    words: list[Sounds]
    cuts: list[int]  # in hops
    gaps: Floats  # the ticks without a phoneme around each cut

    def sounds(self, first: int = 0, last: int | None = None) -> Sounds:
        return tuple(sound for word in self.words[first:last] for sound in word)

    def end_of_run(self, first: int, count: int) -> int:
        """At the widest gap, `count` words on or a little more."""
        least = min(first + count, len(self.words))
        return least + int(self.gaps[least : least + 3].argmax())

    def pick_run(self, count: int, chance: np.random.Generator) -> tuple[int, int]:
        """About `count` words, cut where the gaps are wide."""
        first = int(chance.integers(max(len(self.words) - count, 0) + 1))
        earliest = max(first - 2, 0)
        first = earliest + int(self.gaps[earliest : first + 1].argmax())
        return first, self.end_of_run(first, count)


def align(power: Floats, words: list[Sounds]) -> Aligned:
    """By the phoneme network. Raises RuntimeError if the sound is too short for the words."""
    power = np.pad(pooled(power), ((0, 24 + -len(power) % HOPS_PER_TICK), (0, 0)))
    log_probs = heard_in(Leveller().feed(power), phoneme_network()).log_probs
    targets = torch.tensor([[sound for word in words for sound in word]])
    path, scores = torchaudio.functional.forced_align(torch.tensor(log_probs)[None], targets, blank=BLANK)
    spans = torchaudio.functional.merge_tokens(path[0], scores[0], blank=BLANK)
    between = [
        (spans[n - 1].end, spans[n].start) for n in np.cumsum([len(word) for word in words[:-1]], dtype=int)
    ]
    gaps = np.array([np.inf, *(start - end for end, start in between), np.inf], np.float32)
    ticks = [spans[0].start - _EDGE, *(sum(pair) / 2 for pair in between), spans[-1].end + _EDGE]
    cuts = [max(round(tick * HOPS_PER_TICK) - _SPIKE_LAG_HOPS, 0) for tick in ticks]
    if not cuts[1]:
        raise RuntimeError("the first word lies before the sound")
    return Aligned(words, cuts, gaps)


def snippets_of(clip: Clip, chance: np.random.Generator) -> Iterator[Spoken]:
    """Of lengths picked by chance. Raises RuntimeError as `align` does."""
    samples, words, first = clip.samples(), spoken_words(clip.text), 0
    aligned = align(mel_power(samples, BANDS), list(map(sounds_of, words)))
    while first < len(words):
        last = aligned.end_of_run(first, int(chance.choice(_WORDS)))
        speech = samples[aligned.cuts[first] * HOP : aligned.cuts[last] * HOP]
        yield Spoken(" ".join(words[first:last]), aligned.sounds(first, last), speech)
        first = last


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


def training_surroundings(chance: np.random.Generator) -> Surroundings:
    noises = [clip.samples() for clip in training_noises()]
    noise = [some_noise(4 * SAMPLE_RATE, noises, chance) for _ in range(300)]
    music = [clip.samples() for clip in clips("noise/music")] + [
        synthetic_music(10, chance) for _ in range(40)
    ]
    talkers = [clip for clip in split_speech()[0] if clip.duration > 6]
    talk = [trim(clip.samples()) for clip in random.Random(0).sample(talkers, 200)]
    return Surroundings(*(np.concatenate([s / s.std() for s in kind]) for kind in (noise, music, talk)))


def some_noise(length: int, noises: Sequence[Floats], chance: np.random.Generator) -> Floats:
    """Half the time a recording, and else hiss of some colour."""
    spectrum = np.fft.rfft(chance.standard_normal(1 << length.bit_length()))
    hiss = np.fft.irfft(spectrum * np.arange(1, len(spectrum) + 1) ** -chance.uniform(0, 1))[:length]
    hiss /= hiss.std()
    if chance.random() < 0.5:
        recorded = noises[int(chance.integers(len(noises)))]
        hiss = recorded.take(chance.integers(len(recorded)) + np.arange(length), mode="wrap") + 1e-4 * hiss
    return np.asarray(hiss, np.float32)
