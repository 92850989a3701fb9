"""Many recordings in one call, options for one call, and cancelling."""

import asyncio
import threading

import numpy as np
import pytest

import speechseq
from export.testbed.corpus import write_wav
from speechseq.audio.sources import AudioArray
from speechseq.defaults import TRANSDUCER_MODEL
from speechseq.models.families import STORE
from speechseq.models.multilingual import LanguageModels
from speechseq.pipeline.loading import load_pipeline
from speechseq.pipeline.reading import read_all
from speechseq.pipeline.stages import Pipeline
from speechseq.settings import Settings
from tests.pipeline.test_routing import SAID, Hub, Planted, speak
from tests.runtime.fake_card import FakeCard
from tests.support import HELLO, HELLO_TEXT, RATE, WAKE, WEATHER, WEATHER_TEXT, silence, sound, wait_for


@pytest.fixture
def load_tiny(tiny_exports, monkeypatch):
    monkeypatch.setattr("speechseq.models.protocol.is_spoken", lambda *_: True)  # random weights are unsure
    path = tiny_exports["float32"].path
    return lambda **options: speechseq.load(path, plain=True, non_word_cost=0, language="en", **options)


def our_threads():
    return [thread for thread in threading.enumerate() if thread.name.startswith("speechseq")]


def test_each_gets_its_own_transcript_in_order(recognizer):
    with WEATHER.open("rb") as file:
        audios = iter([HELLO, silence(1), file])
        texts = [transcript.text for transcript in recognizer.transcribe_many(audios, sample_rate=RATE)]
    assert texts == [HELLO_TEXT, "", WEATHER_TEXT]
    assert recognizer.transcribe_many([]) == []


@pytest.mark.parametrize("threads", [1, 3])
def test_threads_change_nothing_and_none_is_left(load_tiny, tmp_path, threads):
    long = write_wav(tmp_path / "long.wav", [sound(HELLO, silence(2))] * 12)
    files, alone, before = [HELLO, long, WAKE, WEATHER] * 2, load_tiny(threads=1), our_threads()
    assert load_tiny(threads=threads).transcribe_many(files) == list(map(alone.transcribe, files))
    assert our_threads() == before


def test_short_clips_fill_the_batches_of_a_card(load_tiny, monkeypatch):
    files, card = [HELLO, WAKE, WEATHER] * 11, FakeCard(monkeypatch)
    monkeypatch.setattr("speechseq.runtime.scheduling.monotonic", lambda: 0)
    expected = [transcript.text for transcript in load_tiny(device="cpu").transcribe_many(files)]
    assert [transcript.text for transcript in load_tiny(device="cuda").transcribe_many(files)] == expected
    assert max(size for size, _ in card.shapes) >= 12


def test_a_bad_file_raises_or_takes_its_place_in_the_list(load_tiny, tmp_path):
    recognizer, files = load_tiny(threads=2), [HELLO, tmp_path / "absent.wav", WEATHER]
    with pytest.raises(speechseq.AudioError, match=r"absent\.wav"):
        recognizer.transcribe_many(files)
    first, error, last = recognizer.transcribe_many(files, return_exceptions=True)
    assert (first, last) == (recognizer.transcribe(HELLO), recognizer.transcribe(WEATHER))
    assert isinstance(error, speechseq.AudioError)


@pytest.mark.parametrize("one", [str(HELLO), HELLO, b"\0\0", np.zeros(9), None])
def test_one_recording_is_not_taken_for_many(load_tiny, one):
    with pytest.raises(speechseq.SpeechseqError, match="list of recordings"):
        load_tiny().transcribe_many(one)


def test_an_open_file_is_read_before_the_next_is_asked_for(load_tiny):
    def opened():
        for path in (HELLO, WEATHER):
            with path.open("rb") as file:
                yield file

    recognizer = load_tiny(threads=4)
    assert recognizer.transcribe_many(opened()) == recognizer.transcribe_many([HELLO, WEATHER])


def test_the_next_recordings_are_read_ahead_but_not_far(tiny_exports):
    class Counted(AudioArray):
        blocks = 0

        def __iter__(self):
            for block in super().__iter__():
                self.blocks += 1
                yield block

    recordings = [Counted(np.tile(sound(HELLO, silence(6)), 30), RATE, block_seconds=10) for _ in range(3)]
    model, before = load_pipeline(tiny_exports["float32"].path, threads=2, plain=True).model, our_threads()
    next(positions := read_all(recordings, model, 1, ()))
    wait_for(lambda: recordings[1].blocks >= 7)
    positions.close()
    assert [0 < recording.blocks < 12 for recording in recordings] == [True, True, False]
    assert (recordings[2].blocks, our_threads()) == (0, before)


def test_hotwords_hold_for_one_call(recognizer):
    assert "COMputer" in recognizer.transcribe(HELLO, hotwords=["COMputer"]).text
    assert "COMputer" in next(recognizer.segments(HELLO, hotwords="COMputer")).text
    assert recognizer.transcribe(HELLO).text == HELLO_TEXT
    assert recognizer.using(hotwords="COMputer").transcribe(HELLO, hotwords=[]).text == HELLO_TEXT


def test_a_language_for_one_call_goes_to_the_model_that_knows_it(monkeypatch):
    monkeypatch.setattr(STORE, "find_cached", lambda *_: None)
    hub, english = Hub(), Planted("english", Settings(plain=True), ("en",))
    recognizer = speechseq.Recognizer(Pipeline(english, languages=LanguageModels(hub, load_model=hub.load)))
    german = recognizer.transcribe(speak("de"), sample_rate=RATE, language="German")
    assert (german.text.split(), german.language) == (SAID["de"], "de")
    assert recognizer.transcribe(speak("de"), sample_rate=RATE, language="en").text.split() == ["blah"] * 8
    assert (hub.identified, hub.loaded) == (0, [TRANSDUCER_MODEL])
    assert recognizer.transcribe(speak("en"), sample_rate=RATE).language == "en"


def test_a_named_model_refuses_a_language_that_it_lacks(load_tiny):
    with pytest.raises(speechseq.SpeechseqError, match="does not know German"):
        load_tiny().transcribe(HELLO, language="de")


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("is_one", [True, False])
def test_cancelling_stops_the_work(load_tiny, monkeypatch, threads, is_one):
    recognizer, calls, may_go_on = load_tiny(threads=threads), [], threading.Event()
    encoder, sentence, before = recognizer.pipeline.model.encoder, sound(HELLO, silence(2)), our_threads()
    encode = encoder.encode_on

    def held(*call):
        calls.append(1)
        assert len(calls) < 6 or may_go_on.wait(60)
        return encode(*call)

    async def cancel():
        task = asyncio.create_task(
            recognizer.transcribe_async(np.tile(sentence, 100), sample_rate=RATE)
            if is_one
            else recognizer.transcribe_many_async([sentence] * 100, sample_rate=RATE)
        )
        await asyncio.to_thread(wait_for, lambda: len(calls) >= 6)
        task.cancel()
        await asyncio.sleep(0)
        may_go_on.set()
        with pytest.raises(asyncio.CancelledError):
            await task

    monkeypatch.setattr(encoder, "encode_on", held)
    asyncio.run(cancel())
    wait_for(lambda: our_threads() == before)
    assert len(calls) < 20


def test_async_calls_give_the_same_results(load_tiny):
    recognizer = load_tiny()
    expected = recognizer.transcribe_many([HELLO, WEATHER])
    assert asyncio.run(recognizer.transcribe_many_async([HELLO, WEATHER])) == expected
    assert asyncio.run(recognizer.transcribe_async(HELLO)) == expected[0]
    with pytest.raises(speechseq.AudioError, match="absent"):
        asyncio.run(recognizer.transcribe_async("absent.wav"))
