import io
import logging
import tracemalloc

import numpy as np
import pytest

from export.testbed.corpus import write_wav
from speechseq import AudioError, Recognizer, SpeechseqError
from speechseq.audio.sources import AudioArray
from speechseq.audio.spooled import SpooledRecording
from speechseq.pipeline.transcription import transcribe_all
from tests.support import HELLO, HELLO_TEXT, RATE, WAKE_TEXT, WEATHER, hiss, silence, sound
from tests.two_voices import conversation, deeper


@pytest.fixture(scope="module")
def diarizing(pipeline, speaker_model):
    return pipeline.changed(speaker_model=speaker_model)


@pytest.fixture
def listener(diarizing):
    return Recognizer(diarizing)


def test_words_get_speakers_and_are_otherwise_the_same(listener, tmp_path, caplog):
    samples, _ = conversation()
    clips = {"Deep": write_wav(tmp_path / "deep.wav", [deeper(HELLO)]).read_bytes()}
    transcript = listener.using(speaker_clips=clips).transcribe(samples, sample_rate=RATE)
    assert [turn.speaker for turn in transcript.turns] == ["Speaker 1", "Deep", "Speaker 1"]
    first = " ".join(word.word for word in transcript.words if word.speaker == "Speaker 1")
    assert first == f"{HELLO_TEXT} {WAKE_TEXT}"
    assert all(segment.speaker == segment.words[0].speaker for segment in transcript.segments)
    without = listener.transcribe(samples, sample_rate=RATE)
    assert [(w.word, w.start, w.end) for w in transcript.words] == [
        (w.word, w.start, w.end) for w in without.words
    ]
    assert (without.turns, without.words[0].speaker, caplog.messages) == ((), None, [])


def test_a_name_that_nobody_fits_gets_a_warning(listener, tmp_path, caplog):
    clips = {"Deep": write_wav(tmp_path / "deep.wav", [deeper(HELLO)])}
    with caplog.at_level(logging.WARNING):
        [segment] = listener.using(speaker_clips=clips).segments(WEATHER)
    assert (segment.speaker, caplog.messages) == ("Speaker 1", [f"Nobody in {WEATHER} sounds like Deep"])


def test_advances_come_during_both_passes_and_never_go_back(diarizing):
    recording = AudioArray(sound(silence(130), HELLO), RATE)
    *advances, end = transcribe_all(diarizing.changed(speakers=1), [recording])
    seconds = [advance.seconds for advance in advances]
    assert seconds == sorted(seconds) and seconds[-1] == pytest.approx(recording.duration, abs=0.5)
    assert [advance.segment for advance in advances[:4]] == [None] * 4
    assert {advance.recording for advance in advances} == {recording}
    assert end.transcript.text == HELLO_TEXT


def test_a_recording_that_breaks_off_keeps_its_words_and_spoils_no_other(diarizing):
    class Broken:
        name, duration, warnings = "broken", None, ()

        def __iter__(self):
            yield sound(HELLO, silence(35))
            raise AudioError("torn")

    recordings = [Broken(), AudioArray(silence(1), RATE)]
    updates = transcribe_all(diarizing.changed(speakers="auto"), recordings)
    broken, quiet = (update for update in updates if hasattr(update, "error"))
    assert (str(broken.error), broken.transcript.text) == ("torn", HELLO_TEXT)
    assert (quiet.error, quiet.transcript.segments, quiet.transcript.turns) == (None, (), ())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        *(({"speakers": wrong}, "auto or from 1 to 50") for wrong in (0, 51, 2.0, True, "two")),
        ({"speaker_clips": ["a.wav"]}, "must map"),
        ({"speaker_clips": {"A\nB": HELLO}}, "a line of"),
        ({"speaker_clips": {"Ana": np.zeros(9)}}, "must be an audio file"),
        ({"speaker_clips": {"Ana": "absent.wav"}}, "clip for Ana cannot be read"),
        ({"speaker_clips": {"Ana": HELLO.read_bytes()[:9000]}}, "clip for Ana needs a second"),
        ({"speakers": 2, "speaker_model": "absent.onnx"}, "not a file"),
        ({"speakers": 2, "speaker_model": HELLO}, "cannot be loaded"),
    ],
)
def test_mistakes(listener, settings, message):
    with pytest.raises(SpeechseqError, match=message):
        listener.using(**settings).transcribe(io.BytesIO(HELLO.read_bytes()))


def test_split_channels_are_refused(listener):
    with pytest.raises(SpeechseqError, match="split channels"):
        listener.transcribe(HELLO, channels="split", speakers=2)


def test_the_spool_gives_back_the_samples_without_holding_them():
    block = hiss(2)

    class Long:
        name, duration, warnings = "long", None, ()

        def __iter__(self):
            return (block for _ in range(100))

    tracemalloc.start()
    with SpooledRecording() as spool:
        assert list(spool.fill(Long()))[-1] == spool.duration == 200
        assert all(np.array_equal(held, block) for held in spool)
        assert np.array_equal(spool[len(spool) - 5 : len(spool) + 5], block[-5:])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * block.nbytes
