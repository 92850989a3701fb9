import librosa
import numpy as np
import pytest
import torch
import torchaudio

from speechseq.arrays import percentile
from speechseq.audio.spectrogram import MelFilters, MelStream, log_mel, mel_filters, mel_power
from tests.support import HELLO, cut_at_random, sound

SPEECH = sound(HELLO)


@pytest.mark.parametrize("bands", [80, 128])
def test_equals_librosa(bands):
    emphasised = librosa.effects.preemphasis(SPEECH, coef=0.97, zi=[0])
    expected = librosa.feature.melspectrogram(
        y=emphasised,
        sr=16000,
        n_fft=512,
        hop_length=160,
        win_length=400,
        window=np.hanning(400),
        n_mels=bands,
    )
    np.testing.assert_allclose(log_mel(mel_power(SPEECH, bands)), np.log(expected.T[:-1] + 2**-24), atol=5e-3)


def test_equals_torchaudio():
    transform = torchaudio.transforms.MelSpectrogram(
        n_fft=512,
        win_length=400,
        hop_length=160,
        n_mels=80,
        wkwargs={"periodic": False},
        pad_mode="constant",
        norm="slaney",
        mel_scale="slaney",
    )
    expected = transform(torchaudio.functional.preemphasis(torch.from_numpy(SPEECH))).numpy()
    np.testing.assert_allclose(log_mel(mel_power(SPEECH, 80)), np.log(expected.T[:-1] + 2**-24), atol=5e-3)


@pytest.mark.parametrize("pieces", [1, 30, 2000])
def test_pieces_equal_the_whole_bit_for_bit(pieces):
    stream = MelStream(80)
    frames = [stream.feed(piece) for piece in cut_at_random(SPEECH, pieces, seed=pieces)]
    np.testing.assert_array_equal(np.concatenate([*frames, stream.finish()]), mel_power(SPEECH, 80))


@pytest.mark.parametrize(("samples", "frames"), [(0, 0), (1, 0), (159, 0), (160, 1), (479, 2), (480, 3)])
def test_one_frame_for_each_whole_hop(samples, frames):
    assert mel_power(np.ones(samples, np.float32), 80).shape == (frames, 80)


@pytest.mark.parametrize(("bands", "size"), [(80, 512), (128, 512), (80, 400), (128, 400)])
@pytest.mark.parametrize("count", [1, 300])
def test_the_bands_are_summed_bit_for_bit_as_one_at_a_time(bands, size, count):
    frames, filters = (
        np.random.default_rng(0).standard_normal((count, 400), np.float32),
        mel_filters(bands, size),
    )
    spectrum, (band, bins) = np.fft.rfft(frames.astype(float), size).astype(np.complex64), np.nonzero(filters)
    terms = (spectrum.real**2 + spectrum.imag**2)[:, bins] * filters[band, bins]
    expected = np.add.reduceat(terms, np.searchsorted(band, np.arange(bands)), axis=1)
    np.testing.assert_array_equal(MelFilters(bands, size).power_of(frames), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_quick_percentile_is_numpys(dtype):
    for count in range(1, 60):
        values = np.random.default_rng(count).standard_normal(count).astype(dtype)
        for percent in (0, 10, 95, 100):
            assert percentile(values, percent) == pytest.approx(np.percentile(values, percent), abs=1e-6)
