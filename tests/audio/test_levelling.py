import numpy as np
import pytest

from speechseq.audio.levelling import even_out
from speechseq.audio.spectrogram import mel_power
from speechseq.audio.units import HOP
from tests.support import (
    HELLO,
    HELLO_TEXT,
    RATE,
    WAKE,
    WEATHER,
    WEATHER_TEXT,
    cut_at_random,
    events_of,
    final_texts,
    hiss,
    silence,
    sound,
)

LOUD = sound(HELLO)


def quieter(decibels):
    """Another sentence, whose peaks are that far below those of the first."""
    other = sound(WEATHER)
    first, second = (np.percentile(mel_power(part, 80).sum(axis=1), 95) for part in (LOUD, other))
    return other * np.float32((first / second / 10 ** (decibels / 10)) ** 0.5)


def gains(samples):
    """In decibels, for each hop."""
    power = mel_power(samples + hiss(len(samples) / RATE, 1e-5), 80)
    return 10 * np.log10(even_out(power).sum(axis=1) / power.sum(axis=1))


@pytest.mark.parametrize("decibels", [25, 30, 40])
@pytest.mark.parametrize("order", [1, -1])
def test_a_quiet_speaker_is_raised_and_the_loud_one_left(decibels, order):
    found = gains(sound(*[LOUD, quieter(decibels)][::order]))[::order]
    assert not found[: len(LOUD) // HOP - 25].any()
    assert np.percentile(found[len(LOUD) // HOP :], [20, 100]) == pytest.approx(decibels, abs=4)


def test_a_quiet_speaker_is_found_beside_a_middling_one():
    found = gains(sound(LOUD, quieter(14), quieter(35)))
    # It may share a gain with the other's soft ending, and what is left the network copes with.
    assert 35 - 15 < np.median(found[-len(quieter(35)) // HOP :]) <= 35


def test_pauses_beside_a_quiet_speaker_are_not_raised():
    found = gains(sound(LOUD, silence(1.5), quieter(30), silence(1.5)))
    assert found.max() > 25
    assert not found[: len(LOUD) // HOP + 125].any()
    assert not found[-125:].any()


@pytest.mark.parametrize(
    "between",
    [
        silence(0),
        silence(2),
        hiss(3),
        sound(silence(0.5), np.hanning(RATE // 2) * hiss(0.5, 0.005), silence(0.5)),
    ],
    ids=["nothing", "silence", "noise", "a breath"],
)
def test_even_speech_is_left_as_it_is(between):
    assert not gains(sound(HELLO, between, WAKE, WEATHER)).any()


@pytest.mark.parametrize("order", [1, -1])
def test_both_speakers_are_heard_in_a_file(recognizer, order):
    samples = sound(*[LOUD, quieter(35)][::order])
    text = recognizer.transcribe(samples, sample_rate=RATE).text
    assert text == " ".join([HELLO_TEXT, WEATHER_TEXT][::order])


def test_both_speakers_are_heard_live_however_the_audio_is_cut(recognizer):
    samples = sound(LOUD, quieter(35))
    events = events_of(recognizer.stream(step=1.28), samples)
    assert " ".join(final_texts(events)) == f"{HELLO_TEXT} {WEATHER_TEXT}"
    assert events_of(recognizer.stream(step=1.28), *cut_at_random(samples, 30, seed=0)) == events
