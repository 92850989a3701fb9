"""Samples that are not what they seem."""

import io

import av
import numpy as np
import pytest

from speechseq import AudioError
from speechseq.audio.containers.signatures import identify_format
from speechseq.audio.samples import Converter, as_pcm
from speechseq.audio.sources import recording_of
from tests.audio.test_samples import SPEECH, convert
from tests.support import RATE, WEATHER, cut_at_random, encode, hiss, silence, sound

OTHER = np.resize(sound(WEATHER), len(SPEECH))
NOISE = hiss(len(SPEECH) / RATE)


def warnings_of(audio, rate=RATE):
    recording = recording_of(audio, rate)
    list(recording)
    return " ".join(recording.warnings)


@pytest.mark.parametrize(
    "channels",
    [
        (SPEECH, OTHER),
        (SPEECH + NOISE, 0.1 * OTHER),
        (SPEECH + 0.05 * OTHER, OTHER + 0.05 * SPEECH),
        (0 * SPEECH, SPEECH, NOISE, OTHER),
    ],
    ids=["alike", "one quiet", "crosstalk", "four"],
)
def test_a_person_on_each_channel_at_once_gets_a_notice(channels):
    assert "--channels split" in warnings_of(np.stack(channels, axis=1))


@pytest.mark.parametrize(
    "channels",
    [
        (SPEECH, SPEECH),
        (SPEECH, -0.1 * SPEECH + NOISE),
        (SPEECH, np.roll(SPEECH, 100) + 0.3 * np.roll(SPEECH, 900)),
        (SPEECH, 0 * SPEECH),
        (SPEECH, 30 * NOISE),
        (sound(SPEECH, 0 * OTHER), sound(0 * SPEECH, OTHER)),
    ],
    ids=["same", "panned", "two microphones", "one dead", "one hisses", "in turns"],
)
def test_stereo_that_mixes_well_gets_none(channels):
    assert not warnings_of(np.stack(channels, axis=1))


@pytest.mark.parametrize("rate", [None, RATE])
@pytest.mark.parametrize(
    ("name", "codec", "called"),
    [
        ("a.wav", "pcm_s16le", "a WAV"),
        ("a.mp3", "mp3", "an MP3"),
        ("a.flac", "flac", "a FLAC"),
        ("a.ogg", "libopus", "an Ogg"),
        ("a.webm", "libopus", "a WebM"),
        ("a.m4a", "aac", "an MP4"),
        ("a.aac", "aac", "an AAC"),
    ],
)
def test_the_bytes_of_a_file_are_refused_with_the_cure(tmp_path, name, codec, called, rate):
    content = encode(tmp_path / name, SPEECH[:RATE], codec, 48_000).read_bytes()
    with pytest.raises(AudioError, match=rf"bytes are {called} .*io.BytesIO"):
        recording_of(content, rate)
    with pytest.raises(AudioError, match=f"bytes are {called} "):
        Converter(RATE).feed(content[:4000])
    assert not warnings_of(io.BytesIO(content))


@pytest.mark.parametrize("rate", [8_000, 22_050, 44_100])
def test_an_mp3_with_no_tag_is_known_by_its_frames(tmp_path, rate):
    with av.open(str(encode(tmp_path / "a.mp3", SPEECH[:RATE], "mp3", rate))) as container:
        assert identify_format(b"".join(map(bytes, container.demux()))) == "an MP3"


def test_raw_samples_are_never_taken_for_a_file():
    pcm = as_pcm(sound(SPEECH, hiss(1, 0.05)))
    assert not any(identify_format(pcm[start : start + 9000]) for start in range(0, len(pcm), 22))
    assert not any(identify_format(struct * 5000) for struct in (b"\xff\xff", b"\xff\xfb", b"\xff\xf1"))


def test_a_wav_that_is_right_as_raw_samples_still_passes(tmp_path):
    """Clients of Vosk's protocol send their file whole."""
    content = encode(tmp_path / "a.wav", SPEECH, "pcm_s16le").read_bytes()
    for samples in (convert([content]), np.concatenate(list(recording_of(content, RATE)))):
        np.testing.assert_allclose(samples[-len(SPEECH) :], SPEECH, atol=1e-4)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_samples_that_are_all_nan_are_refused(tmp_path, value):
    samples = np.full(RATE // 2, value, np.float32)
    for audio in (samples, np.stack([samples, samples]), encode(tmp_path / "a.wav", samples, "pcm_f32le")):
        with pytest.raises(AudioError, match="all NaN"):
            warnings_of(audio)
    with pytest.raises(AudioError, match="all NaN"):
        convert([samples])


@pytest.mark.parametrize("pieces", [0, 50])
def test_a_live_source_of_nan_is_refused_after_a_second(pieces):
    converter = Converter(RATE)
    with pytest.raises(AudioError, match="all NaN"):
        list(map(converter.feed, cut_at_random(sound(np.nan + silence(1), SPEECH), pieces, seed=0)))
    converter.finish()  # what cleans up after the error must not raise it again


def test_some_nan_is_silence_and_a_warning():
    assert "NaN" in warnings_of(sound(np.nan + silence(3), SPEECH))


@pytest.mark.parametrize(("channels", "size"), [(1, 64), (1, 16), (1, 160), (2, 64), (2, 32), (8, 64)])
@pytest.mark.parametrize("last", [1, 2, 8])
def test_small_blocks_may_have_their_channels_first(channels, size, last):
    rows = np.stack([hiss(1, seed=seed)[: 50 * size + last] for seed in range(channels)], axis=1)
    blocks = [rows.T[:, start : start + size] for start in range(0, len(rows), size)]
    np.testing.assert_array_equal(convert([rows.T[:, :0], *blocks]), convert([rows]))
