"""A few words at a time, alone and in noise, as the wake word's second stage meets them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import soxr
import torch
import torchaudio

from export.phoneme_network import sounds_of
from export.testbed.corpus import Clip, with_noise
from export.testbed.rooms import decaying_noise, reverberated
from speechseq.arrays import Floats
from speechseq.audio.spectrogram import mel_power
from speechseq.audio.units import HOP, SAMPLE_RATE
from speechseq.decoding.g2p import BLANK, Sounds
from speechseq.models.phonemes.features import HOPS_PER_TICK, Leveller, pooled
from speechseq.models.phonemes.model import phoneme_network
from speechseq.wake.first_stage import BANDS, heard_in

_WORDS = (1, 2, 3, 4, 6, 8, 10)
_EDGE = 6  # ticks around an utterance's first and last sound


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
    ticks = [max(spans[0].start - _EDGE, 0), *(sum(pair) / 2 for pair in between), spans[-1].end + _EDGE]
    return Aligned(words, [round(tick * HOPS_PER_TICK) for tick in ticks], gaps)


def snippets_of(clip: Clip, chance: np.random.Generator) -> Iterator[tuple[Floats, Sounds]]:
    """Of lengths picked by chance."""
    samples, first = clip.samples(), 0
    aligned = align(mel_power(samples, BANDS), [sounds_of(word) for word in clip.text.lower().split()])
    while first < len(aligned.words):
        last = aligned.end_of_run(first, int(chance.choice(_WORDS)))
        yield samples[aligned.cuts[first] * HOP : aligned.cuts[last] * HOP], aligned.sounds(first, last)
        first = last


def in_some_room(speech: Floats, noises: Sequence[Floats], chance: np.random.Generator) -> Floats:
    def seconds(least: float, most: float) -> int:
        return int(chance.uniform(least, most) * SAMPLE_RATE)

    speech = soxr.resample(speech, SAMPLE_RATE, seconds(0.92, 1.12))
    if chance.random() < 0.3:
        speech = np.pad(speech, (0, SAMPLE_RATE // 10))
        speech = reverberated(
            speech, decaying_noise(chance.uniform(0.15, 0.6), chance.uniform(-12, 2), chance)
        )
    after = seconds(0, 0.25)
    speech = np.pad(speech, (max(seconds(0, 0.5), seconds(1.3, 2) - len(speech) - after), after))
    return with_noise(speech, some_noise(len(speech), noises, chance), chance.uniform(2, 22))


def some_noise(length: int, noises: Sequence[Floats], chance: np.random.Generator) -> Floats:
    """Half the time a recording, and else hiss of some colour."""
    spectrum = np.fft.rfft(chance.standard_normal(1 << length.bit_length()))
    hiss = np.fft.irfft(spectrum * np.arange(1, len(spectrum) + 1) ** -chance.uniform(0, 1))[:length]
    hiss /= hiss.std()
    if chance.random() < 0.5:
        recorded = noises[int(chance.integers(len(noises)))]
        hiss = recorded.take(chance.integers(len(recorded)) + np.arange(length), mode="wrap") + 1e-4 * hiss
    return np.asarray(hiss, np.float32)
