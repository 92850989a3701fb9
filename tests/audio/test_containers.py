"""Files whose headers, timestamps or tracks mislead a plain reading."""

import io
import os
import re
import struct
from fractions import Fraction

import av
import numpy as np
import pytest

from speechseq import AudioError, SpeechseqError
from speechseq.audio.containers.clock import TrackClock
from speechseq.audio.decoding import AudioFile
from speechseq.batch.naming import media_in
from speechseq.languages import NAMES, code_of_tag
from tests.audio.test_decoding import SPEECH, Pipe, delay_and_likeness
from tests.support import RATE, encode, encode_tracks, hiss, silence

either_way = pytest.mark.parametrize("opened", [io.BytesIO, Pipe])


def read(file, **options):
    audio = AudioFile(file, **options)
    return np.concatenate(list(audio)), " ".join(audio.warnings)


def join_clips(path, clips, codec, rate):
    """As an editor does without encoding again: each clip's priming lies over the last one's padding."""
    with av.open(str(path), "w") as container:
        stream, start, last = container.add_stream(codec, rate=rate, layout="mono"), 0, -1
        for clip in clips:
            with av.open(str(encode(path.with_name("clip.mp4"), clip, codec, rate))) as source:
                packets = [(packet.pts, bytes(packet)) for packet in source.demux() if packet.size]
            for pts, content in packets:
                packet = av.Packet(content)
                packet.pts = packet.dts = last = max(start + pts - packets[0][0], last + 1)
                packet.stream, packet.time_base = stream, Fraction(1, rate)
                container.mux(packet)
            start += len(clip) * rate // RATE
    return path


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [("a.mp4", "aac", 44_100), ("a.mp4", "aac", 16_000), ("a.mkv", "aac", 48_000), ("a.mkv", "mp3", 44_100)],
)
def test_joined_clips_keep_a_players_times(tmp_path, name, codec, rate):
    clips = [hiss(1, seed=seed) for seed in range(20)]
    samples, warnings = read(join_clips(tmp_path / name, [*clips, SPEECH], codec, rate))
    delay, likeness = delay_and_likeness(samples)
    assert delay == pytest.approx(20, abs=0.1)  # at most one clip's priming is left
    assert likeness > 0.9
    assert not warnings


def corrections(timestamps):
    clock, made = TrackClock(0.25), []
    for timestamp in timestamps:
        made.append(clock.correct(timestamp, 0.02))
        clock.seconds += 0.02
    return np.array(made), clock


@pytest.mark.parametrize("step", [0, 0.01])
def test_timestamps_that_are_wrong_throughout_cost_no_sound(step):
    assert not corrections(np.arange(500) * step)[0].any()


def test_timestamps_that_waver_cost_no_more_than_they_waver():
    timestamps = np.arange(5000) * 0.02 + np.random.default_rng(0).uniform(-0.015, 0.015, 5000)
    assert np.abs(corrections(timestamps)[0]).sum() < 0.03


def test_small_gaps_at_seams_are_filled_and_are_no_damage():
    made, clock = corrections(np.arange(1000) * 0.02 + np.arange(1000) // 50 * 0.1)
    assert (made.sum(), clock.has_gaps) == (pytest.approx(1.9, abs=0.25), False)


def test_jumps_cannot_ask_for_endless_silence():
    made, clock = corrections(np.arange(1000) * 500.0)
    assert made.sum() <= 4 * 3600
    assert clock.has_jumps


def test_sound_that_starts_after_days_is_read_at_once(tmp_path):
    audio = AudioFile(encode(tmp_path / "a.mkv", SPEECH, "flac", start=100_000, with_video=True))
    np.testing.assert_allclose(np.concatenate(list(audio)), SPEECH, atol=1e-4)
    assert audio.duration == pytest.approx(len(SPEECH) / RATE, abs=0.1)
    assert audio.warnings == ("The recording has no sound until 100000 s; times are counted from there.",)


def with_stated_size(content, marker, skip, form, size):
    at = content.index(marker) + skip
    return content[:at] + struct.pack(form, size) + content[at + struct.calcsize(form) :]


@either_way
@pytest.mark.parametrize(
    ("name", "codec", "field"),
    [
        ("a.wav", "pcm_s16le", (b"data", 4, "<I", 32_000)),
        ("a.wav", "pcm_s24le", (b"data", 4, "<I", 3_003)),
        ("a.wav", "pcm_f32le", (b"data", 4, "<I", 4)),
        ("a.w64", "pcm_s16le", (b"data", 16, "<Q", 32_024)),
        ("a.aiff", "pcm_s16be", (b"SSND", 4, ">I", 32_008)),
        ("a.caf", "pcm_s16le", (b"data", 4, ">Q", 32_004)),
    ],
)
def test_a_header_that_states_too_little(tmp_path, opened, name, codec, field):
    whole = encode(tmp_path / name, SPEECH, codec).read_bytes()
    assert not read(opened(whole))[1]
    samples, warnings = read(opened(with_stated_size(whole, *field)))
    np.testing.assert_allclose(samples, SPEECH, atol=1e-4)
    assert "states too little" in warnings


@pytest.fixture
def wav(tmp_path):
    return encode(tmp_path / "a.wav", SPEECH, "pcm_s16le").read_bytes()


@either_way
def test_an_rf64_header_that_states_too_little(wav, opened):
    sizes = struct.pack("<4sIQQQI", b"ds64", 28, 32_100, 32_000, 16_000, 0)
    content = b"RF64\xff\xff\xff\xffWAVE" + sizes + with_stated_size(wav, b"data", 4, "<I", 2**32 - 1)[12:]
    np.testing.assert_allclose(read(opened(content))[0], SPEECH, atol=1e-4)


@either_way
@pytest.mark.parametrize("size", [0, 0x7FFF0000, 0x7FFFF000, 2**31 - 1, 2**31, 2**32 - 37, 2**32 - 1])
def test_a_header_that_does_not_know_is_no_fault(wav, opened, size):
    samples, warnings = read(opened(with_stated_size(wav, b"data", 4, "<I", size)))
    assert (len(samples), warnings) == (len(SPEECH), "")


@either_way
@pytest.mark.parametrize(
    ("name", "codec", "kept"),
    [
        *((name, "pcm_s16le", kept) for name in ("a.wav", "a.w64", "a.caf") for kept in (0.5, 0.98)),
        ("a.aiff", "pcm_s16be", 0.98),
        ("a.au", "pcm_s16be", 0.5),
        ("a.mka", "flac", 0.5),
    ],
)
def test_a_file_with_less_than_it_states_is_read_with_one_warning(tmp_path, opened, name, codec, kept):
    whole = encode(tmp_path / name, SPEECH, codec).read_bytes()
    samples, warnings = read(opened(whole[: int(kept * len(whole))]))
    assert len(samples) <= kept * len(SPEECH)
    np.testing.assert_allclose(samples, SPEECH[: len(samples)], atol=1e-4)
    assert warnings == "The recording is cut short: it ends before the length that it states."


@pytest.mark.parametrize(("name", "codec"), [("a.mkv", "flac"), ("a.avi", "mp3"), ("a.asf", "pcm_s16le")])
def test_a_picture_may_outlast_its_sound_but_a_cut_video_is_reported(tmp_path, name, codec):
    with av.open(str(path := tmp_path / name), "w") as container:
        video = container.add_stream("mpeg4", rate=1, width=16, height=16)
        audio = container.add_stream(codec, rate=RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.tile(SPEECH, 3)[None], format="flt", layout="mono")
        frame.sample_rate, frame.pts = RATE, 0
        pictures = [packet for _ in range(30) for packet in video.encode(av.VideoFrame(16, 16, "yuv420p"))]
        container.mux(audio.encode(frame) + audio.encode() + pictures + video.encode())
    assert not read(path)[1]
    assert re.search("cut short|damage", read(io.BytesIO(path.read_bytes()[: path.stat().st_size // 2]))[1])


@pytest.mark.parametrize(("name", "codec"), [("a.m4a", "aac"), ("a.mka", "pcm_s16le")])
def test_a_file_that_lost_its_index_or_its_only_packet_names_the_cause(tmp_path, caplog, name, codec):
    whole = encode(tmp_path / name, SPEECH, codec).read_bytes()
    with pytest.raises(AudioError):
        read(io.BytesIO(whole[: len(whole) // 2]))
    assert "cut short" in caplog.text


@either_way
@pytest.mark.parametrize(
    "trailer",
    [
        b"LIST" + struct.pack("<I", 5001) + b"x" * 5002 + b"id3 " + struct.pack("<I", 900) + b"y" * 900,
        b"ID3\x03\x00\x00\x00\x00\x10\x00" + b"x" * 2048,
        b"TAG" + b"x" * 125,
        bytes(3),
    ],
    ids=["chunks", "ID3v2", "ID3v1", "padding"],
)
def test_what_follows_the_samples_is_not_taken_for_sound(wav, opened, trailer):
    samples, warnings = read(opened(wav + trailer))
    assert (len(samples), warnings) == (len(SPEECH), "")


@either_way
@pytest.mark.parametrize(
    ("suffix", "forms"),
    [
        ("ogg", [("libopus", 48_000, "mono"), ("libopus", 48_000, "stereo"), ("libopus", 16_000, "mono")]),
        ("ogg", [("libopus", 48_000, "mono"), ("flac", 22_050, "stereo"), ("flac", 8_000, "mono")]),
        ("wav", [("pcm_s16le", 16_000, "mono"), ("pcm_s24le", 44_100, "stereo"), ("pcm_u8", 8_000, "mono")]),
    ],
)
def test_files_joined_end_to_end_are_all_read(tmp_path, opened, suffix, forms):
    parts = [encode(tmp_path / f"a.{suffix}", SPEECH, *form).read_bytes() for form in forms]
    samples, warnings = read(opened(b"".join(parts)))
    assert (len(samples), warnings) == (pytest.approx(3 * len(SPEECH), abs=50), "")
    assert all(delay_and_likeness(np.roll(part, 50))[1] > 0.9 for part in np.array_split(samples, 3))


@either_way
@pytest.mark.parametrize(
    "forms",
    [
        [("m4a", "aac"), ("mov", "alac"), ("mp3", "mp3")],
        [("flv", "aac")] * 3,
        [("wma", "pcm_s16le")] * 3,
        [("tta", "tta")] * 3,
    ],
    ids=lambda forms: forms[0][0],
)
def test_so_are_those_of_other_containers(tmp_path, opened, forms):
    parts = [encode(tmp_path / f"a.{suffix}", SPEECH, codec).read_bytes() for suffix, codec in forms]
    samples, warnings = read(opened(b"".join(parts)))
    np.testing.assert_allclose(samples, np.concatenate([read(io.BytesIO(p))[0] for p in parts]), atol=1e-4)
    assert not warnings


@either_way
def test_a_broken_link_of_a_chain_loses_only_itself(tmp_path, opened):
    link = encode(tmp_path / "a.ogg", SPEECH, "libopus", 48_000).read_bytes()
    samples, warnings = read(opened(link + link[:300] + link))
    assert len(samples) == pytest.approx(2 * len(SPEECH), abs=50)
    assert "damage" in warnings


def test_the_tags_and_padding_of_joined_mp3_files_are_no_damage(tmp_path):
    content = encode(tmp_path / "a.mp3", SPEECH, "mp3", 44_100).read_bytes()
    samples, warnings = read(io.BytesIO(content + b"TAG" + bytes(125) + content + content + bytes(3000)))
    assert (len(samples), warnings) == (pytest.approx(3 * len(SPEECH), abs=RATE / 5), "")


@pytest.mark.parametrize("name", ["a.mp3", "a.aac"])
def test_a_length_guessed_from_the_bit_rate_is_not_held_against_a_file(tmp_path, name):
    codec, options = ("mp3", {"write_xing": "0"}) if name == "a.mp3" else ("aac", {})
    with av.open(str(tmp_path / name), "w", container_options=options) as container:
        stream = container.add_stream(codec, rate=RATE, layout="mono", options={"abr": "1"})
        stream.bit_rate = 48_000
        samples = np.concatenate([silence(8), SPEECH, SPEECH])
        frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        frame.sample_rate = RATE
        container.mux(stream.encode(frame) + stream.encode())
    with av.open(str(tmp_path / name)) as container:
        assert container.duration / av.time_base > 1.2 * len(samples) / RATE
    assert not read(tmp_path / name)[1]


@pytest.mark.parametrize(
    ("magic", "speech_bytes", "comfort_noise"), [(b"#!AMR\n", 12, b"\x44"), (b"#!AMR-WB\n", 17, b"\x4c")]
)
def test_the_pauses_of_amr_are_no_damage(magic, speech_bytes, comfort_noise):
    speech, pause = (b"\x04" + bytes(speech_bytes)) * 50, comfort_noise + bytes(5) + b"\x7c" * 49
    samples, warnings = read(io.BytesIO(magic + speech + pause + speech + pause))
    assert (len(samples), warnings) == (4 * RATE, "")


@pytest.fixture
def film(tmp_path):
    """Each track is as many seconds long as its number."""
    tags = [{"title": "Desk\x1btop"}, {"language": "ger"}, {"title": "Mic", "language": "eng"}]
    return encode_tracks(tmp_path / "a.mkv", [(hiss(n), tag) for n, tag in enumerate(tags, 1)])


@pytest.mark.parametrize(
    ("options", "number"),
    [
        ({}, 1),
        ({"track": 3}, 3),
        ({"language": "de"}, 2),
        ({"language": "en"}, 3),
        ({"language": "fr"}, 1),
        ({"language": "de", "track": 1}, 1),
    ],
)
def test_a_track_is_chosen_by_number_or_language(film, options, number):
    samples, warnings = read(film, **options)
    assert len(samples) == number * RATE
    notice = f"tracks 1 (Desktop), 2 (ger) and 3 (Mic, eng); track {number} was read, and --track N"
    assert not warnings if "track" in options else notice in warnings


def test_a_track_that_is_not_there(film):
    with pytest.raises(AudioError, match=r"a.mkv: it has no audio track 4, only 1 \(Desktop\), 2"):
        read(film, track=4)
    for wrong in (0, -1, 1.5, "2"):
        with pytest.raises(SpeechseqError, match="counted from 1"):
            AudioFile(film, track=wrong)


def test_tags_of_either_iso_code_and_locales():
    assert [code_of_tag(tag) for tag in ("fre", "FRA", "fr-CA", "haw", "nob")] == ["fr"] * 3 + ["haw", "no"]
    assert code_of_tag("und") not in NAMES


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="there are no named pipes")
def test_a_pipe_in_a_folder_is_skipped(tmp_path, caplog):
    os.mkfifo(tmp_path / "pipe.wav")
    (tmp_path / "link.wav").symlink_to("pipe.wav")
    (tmp_path / "broken.wav").symlink_to("nowhere")
    (tmp_path / "real.wav").touch()
    assert [path.name for path in media_in(tmp_path)] == ["broken.wav", "real.wav"]
    assert "pipe.wav is a pipe" in caplog.text
