import io
import struct

import numpy as np
import pytest

from export.testbed.corpus import decode
from speechseq import AudioError
from speechseq.audio.decoding import AudioFile
from tests.support import HELLO, RATE, encode, sound

SPEECH = sound(HELLO)


class Pipe(io.RawIOBase):
    """Cannot seek, and gives a few bytes at a time."""

    def __init__(self, content):
        self.content = io.BytesIO(content)

    def read(self, size=-1):
        return self.content.read(min(size, 7 if self.content.tell() < 50 else 999))


def delay_and_likeness(samples):
    size = 2 * max(len(samples), len(SPEECH))
    correlation = np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(SPEECH, size).conj())
    return correlation.argmax() / RATE, correlation.max() / np.linalg.norm(samples) / np.linalg.norm(SPEECH)


@pytest.mark.parametrize(
    ("name", "codec", "rate", "layout"),
    [
        ("a.wav", "pcm_u8", 11_025, "mono"),
        ("a.wav", "pcm_s24le", 96_000, "5.1"),
        ("a.wav", "pcm_s64le", 16_000, "stereo"),
        ("a.wav", "pcm_f64le", 44_100, "stereo"),
        ("a.wav", "pcm_s16le", 48_000, "7.1"),
        ("a.wav", "pcm_mulaw", 8_000, "mono"),
        ("a.flac", "flac", 22_050, "stereo"),
        ("a.mp3", "libmp3lame", 44_100, "stereo"),
        ("a.ogg", "libopus", 48_000, "mono"),
        ("a.m4a", "aac", 48_000, "stereo"),
        ("a.m4a", "aac", 48_000, "7.1"),
    ],
)
@pytest.mark.parametrize("piped", [False, True])
def test_any_codec_rate_and_layout(tmp_path, name, codec, rate, layout, piped, caplog):
    path = encode(tmp_path / name, SPEECH, codec, rate, layout)
    delay, likeness = delay_and_likeness(decode(Pipe(path.read_bytes()) if piped else path))
    assert delay < 0.06
    assert likeness > 0.9
    assert not caplog.text


def test_audio_that_starts_late_in_a_video_keeps_its_time(tmp_path):
    path = encode(tmp_path / "a.mkv", SPEECH, "flac", start=2.0, with_video=True)
    assert delay_and_likeness(decode(path)) == pytest.approx((2.0, 1.0), abs=0.01)


def test_a_change_of_rate_midway(tmp_path):
    parts = [encode(tmp_path / f"{rate}.mp2", SPEECH, "mp2", rate).read_bytes() for rate in (48_000, 32_000)]
    assert len(decode(io.BytesIO(b"".join(parts)))) == pytest.approx(2 * len(SPEECH), rel=0.03)


@pytest.mark.parametrize(("tag", "dtype", "scale"), [(1, ">i2", 2**15), (1, ">i4", 2**31), (3, ">f4", 1)])
def test_big_endian_wav(tag, dtype, scale):
    body, width = (SPEECH * 0.5 * scale).astype(dtype).tobytes(), np.dtype(dtype).itemsize
    form = struct.pack(">4sIHHIIHH", b"fmt ", 16, tag, 1, RATE, RATE * width, width, 8 * width)
    file = (
        struct.pack(">4sI4s", b"RIFX", 36 + len(body), b"WAVE")
        + form
        + struct.pack(">4sI", b"data", len(body))
    )
    np.testing.assert_allclose(decode(io.BytesIO(file + body)), SPEECH * 0.5, atol=1e-4)


def test_the_real_big_endian_file_equals_its_mu_law_twin(corpus):
    names = ("RIFX-16bit-mono.wav", "8bit-mulaw-8kHz-noBext-mono-encoded.wav")
    assert np.corrcoef([decode(corpus.DATA / "formats" / name) for name in names])[0, 1] > 0.99


def test_every_file_of_odd_format_is_read_to_its_end(corpus):
    for path in (corpus.DATA / "formats").iterdir():
        file = AudioFile(path)
        assert sum(map(len, file)) / RATE == pytest.approx(file.duration, abs=0.1), path.name


def test_damage_in_the_middle_is_reported_and_the_rest_is_kept(tmp_path, caplog):
    content = bytearray(encode(tmp_path / "a.flac", SPEECH, "flac").read_bytes())
    content[len(content) // 2 : len(content) // 2 + 200] = bytes(range(200))
    samples = decode(io.BytesIO(content))
    assert len(samples) == len(SPEECH)
    np.testing.assert_allclose(samples[-RATE:], SPEECH[-RATE:], atol=1e-4)
    assert "damage" in caplog.text


def test_a_lost_page_of_ogg_leaves_later_times_right(tmp_path, caplog):
    whole = encode(tmp_path / "a.ogg", SPEECH, "libopus", 48_000).read_bytes()
    samples = decode(io.BytesIO(whole[: len(whole) // 2] + bytes(300) + whole[len(whole) // 2 + 300 :]))
    assert len(samples) == pytest.approx(len(SPEECH), abs=RATE / 50)
    assert "damage" in caplog.text


@pytest.mark.parametrize(("name", "codec"), [("a.mp3", "libmp3lame"), ("a.aiff", "pcm_s16be")])
def test_a_file_that_ends_early_is_reported(tmp_path, caplog, name, codec):
    whole = encode(tmp_path / name, SPEECH, codec).read_bytes()
    assert len(decode(io.BytesIO(whole[: len(whole) // 2]))) == pytest.approx(len(SPEECH) / 2, rel=0.1)
    assert "cut short" in caplog.text


def test_a_name_that_looks_like_a_url_is_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "concat:a.wav").write_bytes(HELLO.read_bytes())
    np.testing.assert_array_equal(decode("concat:a.wav"), SPEECH)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.wav", b"", "it is empty"),
        ("page.mp3", b"<html>Not found</html>", "not audio"),
        ("header.wav", HELLO.read_bytes()[:44], "no samples"),
        ("cues.srt", b"1\n00:00:01,000 --> 00:00:02,000\nhello\n", "no audio track"),
        ("list.ffconcat", b"ffconcat version 1.0\nfile other.wav\n", ""),
        ("list.m3u8", b"#EXTM3U\n#EXT-X-TARGETDURATION:5\n#EXTINF:5,\nother.wav\n#EXT-X-ENDLIST\n", ""),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, name, content, cause):
    (tmp_path / "other.wav").write_bytes(HELLO.read_bytes())
    (tmp_path / name).write_bytes(content)
    with pytest.raises(AudioError, match=f"{name}: .*{cause}"):
        decode(tmp_path / name)


def test_a_file_open_as_text_is_refused():
    with HELLO.open() as file, pytest.raises(AudioError, match="'rb'"):
        decode(file)
