import io
import logging
import tracemalloc

import numpy as np
import pytest

from export.testbed.corpus import write_wav
from speechseq import AudioError, Recognizer, SpeechseqError
from speechseq.audio.sources import AudioArray
from speechseq.audio.spooled import SpooledRecording
from speechseq.pipeline.speakers import SpeakerAttribution
from speechseq.pipeline.transcription import transcribe_all
from speechseq.results import Turn, Word
from tests.support import HELLO, HELLO_TEXT, RATE, WAKE_TEXT, WEATHER, hiss, silence, sound
from tests.two_voices import conversation, deeper


@pytest.fixture(scope="module")
def diarizing(pipeline, speaker_model):
    return pipeline.changed(speaker_model=speaker_model)


@pytest.fixture
def listener(diarizing):
    return Recognizer(diarizing)


@pytest.mark.parametrize(
    ("start", "end", "speaker", "overlap"),
    [
        (1.0, 1.3, "A", False),
        (0.0, 0.2, "A", False),  # before any turn
        (2.1, 2.4, "A", True),  # B only says "mm"
        (4.9, 5.4, "B", False),  # mostly in B's turn
        (6.6, 6.8, "C", False),  # in a gap, nearer C
    ],
)
def test_a_word_goes_to_the_turn_that_holds_it(start, end, speaker, overlap):
    turns = [Turn(0.5, 5, "A"), Turn(2, 2.5, "B"), Turn(5, 6, "B"), Turn(7, 7.5, "C")]
    word = SpeakerAttribution(turns).attribute(Word("so", start, end, 1))
    assert (word.speaker, word.overlap) == (speaker, overlap)


def test_only_nearby_turns_are_looked_at_and_that_changes_nothing():
    random = np.random.default_rng(0)
    spans = random.uniform((0, 0.01), (900, 3), (500, 2)).round(2).tolist()
    turns = sorted(
        (Turn(at, at + length, str(at)) for at, length in [*spans, (300, 300)]), key=lambda t: t.start
    )
    nearby, everywhere = SpeakerAttribution(turns), SpeakerAttribution(turns)
    everywhere._find_near = lambda word: turns
    for start, length in random.uniform((-5, 0), (910, 1), (1000, 2)).round(2).tolist():
        word = Word("so", start, start + length, 1)
        assert nearby.attribute(word) == everywhere.attribute(word)
        assert len(nearby._find_near(word)) < 12


def test_a_word_has_a_speaker_where_the_diarizer_heard_nobody():
    assert SpeakerAttribution(()).attribute(Word("so", 0, 1, 1)).speaker == "Speaker 1"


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
