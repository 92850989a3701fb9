"""What requests can change about the served model, and other models than the default."""

import json

import openai
import pytest
from wyoming.asr import Transcribe
from wyoming.audio import AudioChunk, AudioStop
from wyoming.info import Describe, Info
from wyoming.wake import Detect

import speechseq
from speechseq.pipeline.loading import load_pipeline
from speechseq.servers.limits import Refusal
from speechseq.servers.models import Models
from speechseq.wake.daemon.config import settings_of
from tests.servers.serving import END, Served, frames_of, rest_of, spoken
from tests.support import HELLO, HELLO_TEXT, RATE, WAKE

WRITTEN = HELLO_TEXT.capitalize() + "."
WITH_HOTWORD = HELLO_TEXT.replace("computer", "ComPuter")


@pytest.fixture(scope="module")
def whisper():
    return load_pipeline("openai/whisper-tiny", device="cpu", beam=1)


def by_vosk(served, **config):
    with served.socket("/") as socket:
        socket.send(json.dumps({"config": {"sample_rate": RATE, **config}}))
        socket.send(b"".join(frames_of(HELLO)))
        socket.send('{"eof": 1}')
        return rest_of(socket)[-1]["text"]


def by_wyoming(served, **request):
    audio = AudioChunk(RATE, 2, 1, b"".join(frames_of(HELLO)))  # in one chunk, which takes the fewest steps
    return served.wyoming(Transcribe(**request), audio, AudioStop(), until="transcript")[-1].data["text"]


def test_each_protocols_hotwords(real):
    client = real.openai().audio.transcriptions
    assert client.create(file=HELLO, model="x", keywords=["ComPuter", "Zanzibar"]).text == WITH_HOTWORD
    assert real.listen("hotword=ComPuter", b"".join(frames_of(HELLO)), END)[-1]["text"] == WITH_HOTWORD
    assert by_wyoming(real, transcript_names=["λάμπα", "💡"], transcript_terms=["ComPuter"]) == WITH_HOTWORD
    assert by_vosk(real, phrase_list=["ComPuter", "[unk]"]) == WITH_HOTWORD
    many = [f"Zanzibar {number}" for number in range(1500)]
    assert client.create(file=HELLO, model="x", keywords=[*many, "ComPuter"]).text == WITH_HOTWORD
    with pytest.raises(openai.BadRequestError, match="Latin letters"):
        client.create(file=HELLO, model="x", keywords=["λάμπα"])


def test_a_request_adds_to_the_servers_settings_and_cannot_undo_plain(pipeline):
    models = Models(pipeline.changed(hotwords={"Ann": 2}, language="en"))
    settings = models.pipeline_for(["Bob", "Ann", " "], plain=False, language=None).settings
    assert (settings.hotwords, settings.plain, settings.language) == ({"Ann": 2, "Bob": 1}, True, "en")
    with pytest.raises(Refusal, match="at most 10000 hotwords"):
        models.recognizer_for(["Ann"] * 10_001)


def test_only_wyoming_and_vosk_are_plain_by_default(recognizer):
    with Served(recognizer.using(plain=False)) as served:
        assert served.upload().json()["text"] == WRITTEN
        assert by_wyoming(served) == by_vosk(served) == HELLO_TEXT
    with Served(recognizer.using(plain=False), wyoming={"plain": False}) as served:
        assert by_wyoming(served) == WRITTEN


@pytest.mark.filterwarnings("ignore:deprecated")
def test_whisper_translates_and_takes_a_language_and_a_temperature(whisper, monkeypatch):
    tokens, prompts = whisper.model._tokens, []
    prompt = tokens.prompt
    monkeypatch.setattr(tokens, "prompt", lambda *given: prompts.append(given) or prompt(*given))
    with Served(speechseq.Recognizer(whisper)) as served:
        audio = served.openai().audio
        translation = audio.translations.create(file=HELLO, model="x", response_format="verbose_json")
        assert "leaving your computer" in translation.text and translation.language == "english"
        assert prompts[-1] == ("en", "translate")
        options = {"file": HELLO, "model": "x", "response_format": "verbose_json"}
        reply = audio.transcriptions.create(language="de", temperature=0.1, **options)
        assert prompts[-1] == ("de", "transcribe")
        assert (reply.language, reply.segments[0].temperature) == ("german", 0.1)
        with pytest.raises(openai.BadRequestError, match="cannot take hotwords; use --model nvidia"):
            audio.transcriptions.create(keywords=["Ann"], **options)
        assert "fr" in Info.from_event(*served.wyoming(Describe(), until="info")).asr[0].models[0].languages
        assert by_wyoming(served, language="en", transcript_names=["Ann"]).endswith("leaving your computer")


def test_wake_phrases_beside_whisper(whisper, pipeline):
    def load(**flags):
        return Models.load(lambda: whisper, lambda: pipeline, settings_of(None, flags, ["hey computer"], []))

    assert load().pipeline is whisper and load().second_stage.pipeline is pipeline
    assert load(light=True).second_stage is None
    with Served(
        speechseq.Recognizer(whisper), phrases=settings_of(None, {"light": True}, ["hey computer"], [])
    ) as served:
        assert served.wyoming(Detect(), *spoken(WAKE), until="detection")[0].data["name"] == "hey computer"
        [event] = served.listen("wake=Hey+Computer&captions=false", *frames_of(WAKE), END)
        assert event["phrase"] == "Hey Computer"
