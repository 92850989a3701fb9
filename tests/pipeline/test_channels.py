import io
import wave

import numpy as np
import pytest

from speechseq import AudioError, SpeechseqError
from speechseq.audio.decoding import AudioFile
from speechseq.audio.samples import as_pcm
from tests.support import HELLO, HELLO_TEXT, RATE, WEATHER, WEATHER_TEXT, encode, hiss, silence, sound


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
