import numpy as np
import pytest

from speechseq.audio.cmvn import padding_frames
from speechseq.audio.spectrogram import mel_power
from speechseq.decoding.words import FrameWord
from speechseq.models.speech import is_spoken
from tests.support import RATE, WAKE, hiss, sound

SOUP = sound(WAKE)[: round(0.65 * RATE)]
UNSURE = [FrameWord("soup", 3, 5, 0.4)]


def tone(seconds):
    return np.sin(np.arange(round(seconds * RATE), dtype=np.float32) / 2) / 4


@pytest.mark.parametrize("pause", [0.3, 2.0])
def test_an_unsure_word_needs_a_voice(pause):
    assert is_spoken(UNSURE, sound(hiss(pause), SOUP, hiss(pause)))
    for other in (hiss(0.3, 0.1), tone(0.3)):
        assert not is_spoken(UNSURE, sound(hiss(pause), other, hiss(pause)))


def test_a_short_word_that_repeats_needs_a_voice_however_sure():
    twice = [FrameWord("soup", 3, 5, 0.9)] * 2
    assert is_spoken(twice, sound(hiss(0.3), SOUP, SOUP, hiss(0.3)))
    assert not is_spoken(twice, sound(hiss(0.3), tone(0.3), hiss(0.3), tone(0.3)))


def test_a_voice_without_words_is_not_speech():
    assert not is_spoken([], SOUP)


@pytest.mark.parametrize(
    ("parts", "is_padded"),
    [
        ([hiss(0.3), tone(0.3), hiss(0.4)], False),
        ([tone(0.3), hiss(0.1)], True),
        ([hiss(0.3), tone(1.2), hiss(0.3)], True),
    ],
)
def test_a_word_that_has_its_own_pauses_gets_no_more(parts, is_padded):
    assert bool(padding_frames(mel_power(sound(*parts), 80))) == is_padded
