"""The larger multilingual models. The French is synthetic, spoken by espeak-ng."""

import pytest

import speechseq
from export.testbed import french
from speechseq.pipeline.loading import load_pipeline
from tests.support import (
    HELLO,
    HELLO_TEXT,
    RATE,
    WEATHER,
    committed_text,
    events_of,
    final_texts,
    hiss,
    sound,
)

pytestmark = pytest.mark.large_models


@pytest.fixture(scope="module")
def transducer_pipeline():
    return load_pipeline("nvidia/parakeet-tdt-0.6b-v3", device="cpu")


@pytest.fixture
def transducer(transducer_pipeline):
    return speechseq.Recognizer(transducer_pipeline)


def test_whisper_detects_and_translates_french():
    whisper = speechseq.load("openai/whisper-small", device="cpu", task="translate")
    said = "Bonjour, je suis très content de vous voir aujourd'hui. Merci beaucoup pour votre travail."
    transcript = whisper.transcribe(french.spoken(said), sample_rate=RATE)
    assert transcript.language == "fr"
    assert "happy to see you today" in transcript.text


@pytest.mark.xfail(reason="in this voice, Whisper makes little of it, here and in `transformers`")
def test_whisper_translates_the_french_of_multi30k(corpus):
    whisper = speechseq.load("openai/whisper-small", device="cpu", task="translate")
    transcript = whisper.transcribe(french.spoken(french.passages("fr", 4)[0]), sample_rate=RATE)
    assert {"man", "woman", "with"} <= set(transcript.text.replace(".", "").replace(",", "").split())


def test_the_transducer_writes_french(transducer, corpus):
    [text] = french.passages("fr", 4)
    transcript = transducer.transcribe(french.spoken(text), sample_rate=RATE)
    assert french.word_error_rate([text], [transcript.text]) < 35


def test_the_transducer_keeps_a_quiet_speaker_between_loud_ones(transducer, corpus):
    clips = corpus.clips("speech/commonvoice")
    at = next(index for index, clip in enumerate(clips) if "familiar to everyone" in clip.text)
    samples, _ = corpus.joined(clips[at // 5 * 5 :][:5])
    assert "familiar to everyone" in transducer.transcribe(samples, sample_rate=RATE).text


def test_the_transducer_reads_a_long_file_about_once_and_invents_nothing(
    transducer_pipeline, transducer, corpus, monkeypatch
):
    samples, _ = corpus.joined(corpus.passages("speech/clean", 600))
    encoder, frames = transducer_pipeline.model.encoder, []

    def run(session, call, run=encoder.run):
        frames.append(len(call.frames))
        return run(session, call)

    monkeypatch.setattr(encoder, "run", run)
    assert "yeah" not in transducer.transcribe(samples, sample_rate=RATE).text.lower()
    assert sum(frames) * 0.08 < 1.2 * len(samples) / RATE


@pytest.mark.xfail(reason="it reads nothing in this stretch, whole or in halves")
def test_the_transducer_drops_no_sentence_of_a_long_file(transducer, corpus):
    samples, _ = corpus.joined(corpus.passages("speech/clean", 600))
    assert "the new grave" in transducer.transcribe(samples, sample_rate=RATE).text


def test_the_transducer_live_and_plain(transducer):
    events = events_of(transducer.stream(), HELLO, hiss(2.5), WEATHER)
    assert final_texts(events)[0] == HELLO_TEXT.capitalize() + "."
    assert committed_text(events).startswith(HELLO_TEXT)
    assert transducer.using(plain=True).transcribe(sound(HELLO), sample_rate=RATE).text == HELLO_TEXT


def test_the_transducer_takes_hotwords_in_files_and_live(transducer):
    biased = transducer.using(hotwords={"Brite": 4, "Siobhan": 1})
    assert " cold and Brite" in biased.transcribe(WEATHER).text
    events = events_of(biased.stream(), WEATHER)
    assert " cold and Brite" in final_texts(events)[0]
    assert " cold and brite" in committed_text(events).lower()


def test_the_transducer_keeps_to_the_script_of_its_language(transducer, corpus):
    clip = next(clip for clip in corpus.clips("speech/languages") if "посидеть" in clip.text)
    assert "посидеть" in transducer.using(language="ru").transcribe(clip.path).text
    assert transducer.using(language="en").transcribe(clip.path).text.isascii()
