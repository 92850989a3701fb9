import sys

import numpy as np
import pytest
import soxr

from speechseq import AudioError
from speechseq.audio.samples import Converter, as_floats, as_pcm
from tests.support import HELLO, cut_at_random, hiss, sound

SPEECH = sound(HELLO)


def convert(pieces, rate=16_000):
    converter = Converter(rate)
    return np.concatenate([*map(converter.feed, pieces), converter.finish()])


@pytest.mark.parametrize(
    "samples",
    [
        np.array([0, 0.5, -1]),
        np.array([0, 0.5, -1], np.float16),
        np.array([0, 2**14, -(2**15)], np.int16),
        np.array([0, 2**14, -(2**15)], ">i2"),
        np.array([0, 2**30, -(2**31)], np.int32),
        np.array([128, 192, 0], np.uint8),
        [0, 2**14, -(2**15)],
        b"\x00\x00\x00\x40\x00\x80",
    ],
)
def test_every_sample_type_has_the_same_scale(samples):
    assert as_floats(samples).tolist() == [[0], [0.5], [-1]]


def test_values_that_are_not_sound_become_silence():
    assert as_floats([np.nan, np.inf, -np.inf, 1e300, 0.25]).ravel().tolist() == [0, 0, 0, 0, 0.25]


@pytest.mark.parametrize(
    "samples", [["a"], np.zeros((2, 2, 2)), b"\x00", np.zeros((100, 100)), None, [[1], [1, 2]]]
)
def test_other_things_are_refused(samples):
    with pytest.raises(AudioError):
        as_floats(samples)


@pytest.mark.parametrize("rate", [0, -1, 16, 44100.5, 10**9])
def test_impossible_rates_are_refused(rate):
    with pytest.raises(AudioError, match="sample rate"):
        Converter(rate)


@pytest.mark.parametrize("signs", [(1, 1), (1, -1), (-1, 1), (1, -1, -1, 1)])
@pytest.mark.parametrize("axis", [0, 1])
def test_inverted_channels_do_not_cancel(signs, axis):
    mixed = convert([np.stack([sign * SPEECH for sign in signs], axis=axis)])
    np.testing.assert_allclose(np.abs(mixed), np.abs(SPEECH), atol=1e-6)


def test_unrelated_channels_are_averaged():
    left, right = hiss(2, seed=1), hiss(2, seed=2)
    np.testing.assert_allclose(convert([np.stack([left, right], axis=1)]), (left + right) / 2, atol=1e-7)


def test_resampling_keeps_pitch_and_length_however_it_is_cut():
    tone = np.sin(2 * np.pi * 440 * np.arange(44_100) / 44_100)
    stereo = np.stack([tone, -tone], axis=1)
    whole = convert([stereo], 44_100)
    assert len(whole) == 16_000
    assert np.abs(np.fft.rfft(whole)).argmax() == 440
    np.testing.assert_array_equal(convert(cut_at_random(stereo, 100, seed=0), 44_100), whole)


@pytest.mark.parametrize("rate", [8_000, 22_050, 44_101, 48_000])
def test_without_soxr_the_samples_are_nearly_the_same(monkeypatch, rate):
    speech = soxr.resample(soxr.resample(SPEECH, 16_000, 7_000), 7_000, rate)
    # A tone that a gentle filter would fold back into the speech.
    speech += (rate > 16_000) * np.sin(2 * np.pi * 8_300 * np.arange(len(speech)) / rate) / 10
    expected = convert([speech], rate)
    monkeypatch.setitem(sys.modules, "soxr", None)
    whole = convert([speech], rate)
    assert 0 < np.abs(whole - expected)[200:-200].max() < 1e-3
    np.testing.assert_array_equal(convert(cut_at_random(speech, 100, seed=0), rate), whole)
    assert [len(convert([speech[:count]], rate)) for count in (0, 12)] == [0, round(12 * 16_000 / rate)]


def test_bytes_may_be_cut_anywhere():
    pcm = memoryview(as_pcm(SPEECH))
    np.testing.assert_array_equal(convert([pcm[:333], pcm[333:334], pcm[334:]]), convert([bytes(pcm)]))


def test_a_short_block_may_have_its_channels_first_too():
    stereo = np.stack([SPEECH, SPEECH])
    np.testing.assert_allclose(convert([stereo[:, :-40], stereo[:, -40:]]), SPEECH, atol=1e-6)
