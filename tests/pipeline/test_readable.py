import numpy as np
import pytest

from speechseq.audio.chunking import ChunkingOptions, cut_into_chunks
from speechseq.decoding.marks import bare, plain_words, with_marks_attached
from speechseq.decoding.words import FrameWord
from speechseq.errors import ModelError
from speechseq.languages import spaced
from speechseq.models.families import STORE
from speechseq.models.gaps import with_gaps_decoded
from speechseq.pipeline.stages import Pipeline
from speechseq.recognizer import Recognizer
from tests.support import (
    HELLO,
    HELLO_TEXT,
    RATE,
    WAKE,
    WEATHER,
    committed_text,
    events_of,
    final_texts,
    hiss,
    sound,
)

WRITTEN = HELLO_TEXT.capitalize() + "."


@pytest.fixture
def readable(recognizer):
    return recognizer.using(plain=False)


def test_only_marks_and_capitals_change(recognizer, readable):
    plain, written = (r.transcribe(sound(WAKE, HELLO), sample_rate=RATE) for r in (recognizer, readable))
    assert written.text.startswith("The soup is nearly ready. Hey")
    assert written.text.endswith(f"lights. {WRITTEN}")
    assert [(bare(w.word).lower(), w.start, w.end, w.probability) for w in written.words] == [
        (w.word, w.start, w.end, w.probability) for w in plain.words
    ]


def test_hotwords_keep_their_own_capitals(readable):
    text = readable.using(hotwords=["this", "Your ComPuter"]).transcribe(HELLO).text
    assert text == HELLO_TEXT.replace("your computer", "Your ComPuter.")


def test_live_only_finals_are_written(readable):
    events = events_of(readable.stream(step=0.96), HELLO)
    assert (committed_text(events), final_texts(events)) == (HELLO_TEXT, [WRITTEN])


def test_punctuation_needs_no_download(pipeline, monkeypatch, caplog):
    def offline(*_):
        raise ModelError("it could not be downloaded")

    monkeypatch.setattr(STORE, "converted", offline)
    assert Recognizer(Pipeline(pipeline.changed(plain=False).model)).transcribe(HELLO).text == WRITTEN
    assert not caplog.text


def words(text):
    return [FrameWord(word, at, at + 1, 1.0) for at, word in enumerate(text.split())]


def test_marks_that_stand_alone_join_a_word():
    attached = with_marks_attached(words("- Il dit : « Pourquoi ? » ¿ Qué ."))
    assert [word.text for word in attached] == ["Il", "dit :", "« Pourquoi ? »", "¿Qué."]
    assert [word.text for word in plain_words(attached)] == ["il", "dit", "pourquoi", "qué"]


def test_plain_words_keep_the_signs_that_are_spoken():
    assert [word.text for word in plain_words(words('"Don\'t," -3.5%, $4.'))] == ["don't", "-3.5%", "$4"]


def test_scripts_without_spaces_get_none():
    assert spaced(["今天", "很好,", "我用", "Python", "한국어", "말"]) == "今天很好,我用 Python 한국어 말"


def test_speech_that_gave_no_word_is_read_again_and_noise_is_not():
    clap = np.concatenate([hiss(0.3), hiss(1, level=0.2), hiss(0.3)])
    [chunk] = cut_into_chunks([sound(HELLO, clap, HELLO, hiss(0.4), WEATHER)], ChunkingOptions(mel_bands=128))
    hello, asked = len(sound(HELLO)) // 1280, []

    def read(part):
        asked.append(part.start)
        return [FrameWord("found", part.frames.start, part.frames.stop, 1.0)]

    heard = [FrameWord("first", 0, hello, 1.0), FrameWord("second", hello + 20, 2 * hello + 20, 1.0)]
    assert [word.text for word in with_gaps_decoded(chunk, heard, read)] == ["first", "second", "found"]
    assert asked == [pytest.approx(2 * hello * 0.08 + 1.8, abs=0.2)]
