"""Audio that is quiet, padded, noisy, very short or not speech at all."""

from collections.abc import Callable

import numpy as np

import speechseq
from export.testbed.corpus import clips, wer
from speechseq.arrays import Floats
from speechseq.audio.units import FRAME, SAMPLE_RATE


def in_noise(samples: Floats, decibels: float, below_hertz: float = SAMPLE_RATE) -> Floats:
    """Steady noise, `decibels` under the mean power of the speech, starting 5 s before it."""
    padded = np.pad(samples, 5 * SAMPLE_RATE)
    spectrum = np.fft.rfft(np.random.default_rng(0).standard_normal(len(padded)))
    spectrum /= 1 + (np.fft.rfftfreq(len(padded), 1 / SAMPLE_RATE) / below_hertz) ** 2
    noise = np.fft.irfft(spectrum, len(padded))
    return np.asarray(padded + noise * (samples.std() / noise.std() / 10 ** (decibels / 20)), np.float32)


CHANGES: dict[str, Callable[[Floats], Floats]] = {
    "unchanged": lambda samples: samples,
    "10 s of digital silence on each side": lambda samples: np.pad(samples, 10 * SAMPLE_RATE),
    "60 dB quieter": lambda samples: samples / np.float32(1000),
    "stereo with one channel inverted": lambda samples: np.stack([samples, -samples], axis=1),
    "a constant offset": lambda samples: samples + np.float32(0.2),
    "rumble 10 dB above the speech": lambda samples: in_noise(samples, -10, below_hertz=40),
}


def wer_after(recognizer: speechseq.Recognizer, change: str, utterances: int) -> float:
    short = [clip for clip in clips("speech/clean") if clip.duration < 5][::4][:utterances]
    outputs = [
        recognizer.transcribe(CHANGES[change](clip.samples()), sample_rate=SAMPLE_RATE) for clip in short
    ]
    return wer([clip.text for clip in short], [output.text for output in outputs])


def wer_of_unequal_speakers(recognizer: speechseq.Recognizer, decibels: float, pairs: int) -> float:
    """Two speakers, one after the other. The quiet one is first in every other pair."""
    short = [clip for clip in clips("speech/clean") if 1.5 < clip.duration < 4.5]
    random, references, outputs = np.random.default_rng(int(decibels)), list[str](), list[str]()
    while len(outputs) < pairs:
        two = [short[index] for index in random.integers(len(short), size=2)]
        if two[0].speaker == two[1].speaker:
            continue
        gains = (0, -decibels) if len(outputs) % 2 else (-decibels, 0)
        samples = np.concatenate(
            [at_level(clip.samples(), gain) for clip, gain in zip(two, gains, strict=True)]
        )
        references.append(" ".join(clip.text for clip in two))
        outputs.append(recognizer.transcribe(samples, sample_rate=SAMPLE_RATE).text)
    return wer(references, outputs)


def at_level(samples: Floats, decibels: float) -> Floats:
    powers = np.square(samples[: len(samples) // FRAME * FRAME]).reshape(-1, FRAME).mean(axis=1)
    return samples * np.float32(0.15 * 10 ** (decibels / 20) / np.percentile(powers, 95) ** 0.5)


def share_of_digits_right(recognizer: speechseq.Recognizer) -> float:
    digits = clips("speech/digits")
    return float(np.mean([recognizer.transcribe(clip.path).text == clip.text for clip in digits]))


def texts_for_noises(recognizer: speechseq.Recognizer) -> list[str]:
    noises = [clip for clip in clips("noise/events") if clip.path.name.startswith("5-")]
    return [recognizer.transcribe(clip.path).text for clip in noises]
