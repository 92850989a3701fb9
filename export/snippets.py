"""A few words at a time, alone and in noise, as the wake word's second stage meets them."""

from collections.abc import Iterator, Sequence

import numpy as np
import soxr
import torch
import torchaudio

from benchmarks.corpus import Clip, with_noise
from export.phoneme_network import sounds_of
from speechseq.arrays import Floats
from speechseq.audio.spectrogram import mel_power
from speechseq.audio.units import SAMPLE_RATE
from speechseq.models.phonemes.features import HOPS_PER_TICK, TICK_SECONDS, Leveller, pooled
from speechseq.wake.dictionary import BLANK, Sounds
from speechseq.wake.first_stage import BANDS, heard_in

_WORDS = (1, 2, 3, 4, 6, 8, 10)
_EDGE = 6  # ticks around an utterance's first and last sound


def snippets_of(clip: Clip, chance: np.random.Generator) -> Iterator[tuple[Floats, Sounds]]:
    """Cut where the first stage finds the widest gap between words, near a length picked by chance."""
    samples, words = clip.samples(), [sounds_of(word) for word in clip.text.lower().split()]
    power = pooled(mel_power(np.pad(samples, (0, SAMPLE_RATE // 4)), BANDS))
    heard = heard_in(Leveller().feed(power[: len(power) // HOPS_PER_TICK * HOPS_PER_TICK]))
    targets = torch.tensor([[sound for word in words for sound in word]])
    path, scores = torchaudio.functional.forced_align(
        torch.tensor(heard.log_probs)[None], targets, blank=BLANK
    )
    spans = torchaudio.functional.merge_tokens(path[0], scores[0], blank=BLANK)
    between = [
        (spans[n - 1].end, spans[n].start) for n in np.cumsum([len(word) for word in words[:-1]], dtype=int)
    ]
    gaps = np.array([0, *(start - end for end, start in between), np.inf])
    ticks = [max(spans[0].start - _EDGE, 0), *(sum(pair) / 2 for pair in between), spans[-1].end + _EDGE]
    cuts, first = [round(tick * TICK_SECONDS * SAMPLE_RATE) for tick in ticks], 0
    while first < len(words):
        least = min(first + int(chance.choice(_WORDS)), len(words))
        last = least + int(gaps[least : least + 3].argmax())
        yield samples[cuts[first] : cuts[last]], tuple(sound for word in words[first:last] for sound in word)
        first = last


def in_some_room(speech: Floats, noises: Sequence[Floats], chance: np.random.Generator) -> Floats:
    def seconds(least: float, most: float) -> int:
        return int(chance.uniform(least, most) * SAMPLE_RATE)

    speech = soxr.resample(speech, SAMPLE_RATE, seconds(0.92, 1.12))
    if chance.random() < 0.3:
        echo = chance.standard_normal(length := seconds(0.15, 0.6)) * np.geomspace(1, 1e-3, length)
        echo *= 10 ** chance.uniform(-0.6, 0.1) / np.linalg.norm(echo)
        echo[0], size = 1, 1 << (len(speech) + length).bit_length()
        echoed = np.fft.irfft(np.fft.rfft(speech, size) * np.fft.rfft(echo, size))
        speech = echoed[: len(speech) + SAMPLE_RATE // 10].astype(np.float32)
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
