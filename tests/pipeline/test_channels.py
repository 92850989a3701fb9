import io
import wave

import numpy as np
import pytest

from speechseq import AudioError, SpeechseqError
from speechseq.audio.decoding import AudioFile
from speechseq.audio.samples import as_pcm
from tests.support import HELLO, HELLO_TEXT, RATE, WEATHER, WEATHER_TEXT, encode, hiss, silence, sound
from tests.two_voices import deeper


class Pipe(io.BytesIO):
    def seekable(self):
        return False


def wav(rows):
    with wave.open(buffer := io.BytesIO(), "wb") as file:
        file.setparams((rows.shape[1], 2, RATE, 0, "NONE", ""))
        file.writeframes(as_pcm(rows))
    return buffer.getvalue()


def apart(file):
    with AudioFile(file).channels() as channels:
        return np.stack([np.concatenate(list(channel)) for channel in channels], axis=1)


def test_two_people_at_once_are_read_apart_and_ordered_by_time(recognizer):
    sides = sound(silence(1), HELLO, silence(9))[: 7 * RATE], sound(WEATHER, silence(9))[: 7 * RATE]
    rows = np.stack([*sides, silence(7)], axis=1)
    transcript = recognizer.transcribe(rows, sample_rate=RATE, channels="split")
    heard = [(segment.channel, segment.text) for segment in transcript.segments]
    assert (heard, transcript.language) == ([(2, WEATHER_TEXT), (1, HELLO_TEXT)], "en")


def split(recognizer, *sides):
    transcript = recognizer.transcribe(np.stack(sides, axis=1), sample_rate=RATE, channels="split")
    texts = [" ".join(part.text for part in transcript.segments if part.channel == at) for at in (1, 2)]
    return texts, transcript.warnings


def placed(samples, seconds):
    return sound(np.zeros(round(seconds * RATE), np.float32), samples, silence(14))[: 14 * RATE]


@pytest.mark.parametrize(("gain", "delay", "start"), [(0.05, 0.04, 7), (0.1, 0.3, 1.5), (1.5, 0.1, 7)])
def test_a_leak_is_written_once_and_what_is_said_over_it_is_kept(recognizer, gain, delay, start):
    near = placed(deeper(WEATHER), start)
    texts, warnings = split(recognizer, near + gain * placed(HELLO, delay), placed(HELLO, 0))
    assert texts == [WEATHER_TEXT, HELLO_TEXT]
    assert warnings == ("The recording has the sound of channel 2 on channel 1 too, and it is written once.",)


def test_two_microphones_in_one_room_each_keep_their_own_speaker(recognizer):
    one, other = placed(HELLO, 0), placed(deeper(WEATHER), 6)
    assert split(recognizer, one + 0.3 * other, other + 0.3 * one)[0] == [HELLO_TEXT, WEATHER_TEXT]


def test_two_channels_of_one_sound_are_written_on_the_first(recognizer):
    assert split(recognizer, sound(HELLO), 1.1 * sound(HELLO))[0] == [HELLO_TEXT, ""]


def test_two_people_who_say_the_same_at_once_are_both_written(recognizer):
    assert split(recognizer, 0.1 * placed(deeper(WEATHER), 0), placed(WEATHER, 0)) == ([WEATHER_TEXT] * 2, ())


@pytest.mark.parametrize("kind", [io.BytesIO, Pipe])
@pytest.mark.parametrize("count", [1, 2, 16])
def test_each_channel_of_a_file_or_pipe_keeps_its_samples(kind, count):
    rows = np.stack([hiss(2.5, 0.1, seed) for seed in range(count)], axis=1)
    np.testing.assert_allclose(apart(kind(wav(rows))), rows, atol=2**-15)


def test_a_channel_that_appears_midway_keeps_its_times(tmp_path):
    layouts = ("mono", "stereo")
    parts = [encode(tmp_path / f"{name}.aac", hiss(2, 0.1), "aac", layout=name) for name in layouts]
    rows = apart(io.BytesIO(b"".join(part.read_bytes() for part in parts)))
    assert rows[:RATE, 0].any() and not rows[:RATE, 1].any() and rows[-RATE:, 1].any()


def test_mistakes_are_named(recognizer):
    with pytest.raises(AudioError, match="not audio"):
        recognizer.transcribe(Pipe(b"no sound in here at all"), channels="split")
    with pytest.raises(SpeechseqError, match="mix or split"):
        recognizer.transcribe(HELLO, channels="both")
