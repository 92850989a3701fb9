import json
import re
import socket

import openai
import pytest
from openai.types.audio import TranscriptionVerbose

from tests.support import HELLO, HELLO_TEXT, WEATHER, WEATHER_TEXT, encode, encode_tracks, silence, sound


def create(served, file=HELLO, **options):
    return served.openai().audio.transcriptions.create(file=file, model="whisper-1", **options)


def test_the_default_reply_with_options_that_clients_always_send(real):
    reply = create(real, language="en-US", prompt="Notes.", temperature=0.2, include=["logprobs"])
    assert reply.text == HELLO_TEXT
    assert reply.usage.seconds == -(-len(sound(HELLO)) // 16_000)
    assert [entry.token for entry in reply.logprobs] == HELLO_TEXT.split()


def test_verbose_json_has_every_required_key_and_the_words(real):
    client = real.openai().audio.transcriptions.with_raw_response
    raw = client.create(
        file=HELLO, model="x", response_format="verbose_json", timestamp_granularities=["word"]
    )
    reply = TranscriptionVerbose.model_validate(json.loads(raw.text))
    assert (reply.language, reply.duration) == ("english", round(len(sound(HELLO)) / 16_000, 3))
    assert [word.word for word in reply.words] == HELLO_TEXT.split()
    times = [time for word in reply.words for time in (word.start, word.end)]
    assert times == sorted(times) and times[-1] <= reply.duration
    [segment] = reply.segments
    assert (segment.id, segment.text, segment.start) == (0, f" {HELLO_TEXT}", times[0])
    assert -0.5 < segment.avg_logprob <= 0


def test_warnings_about_the_recording_come_with_the_answer(real, tmp_path):
    path = encode_tracks(tmp_path / "a.mkv", [(silence(1), {}), (silence(1), {})])
    *_, done = create(real, path, stream=True)
    for reply in (create(real, path), create(real, path, response_format="verbose_json"), done):
        assert reply.warnings[0].startswith("The recording has audio tracks 1 and 2;")


def test_text(real):
    assert create(real, response_format="text") == HELLO_TEXT + "\n"


@pytest.mark.parametrize(
    ("shape", "head"), [("srt", r"1\n00:00:00,\d+ --> "), ("vtt", r"WEBVTT\n\n[0:]+\.\d+ --> ")]
)
def test_subtitles(real, shape, head):
    subtitles = create(real, response_format=shape)
    assert re.match(head, subtitles)
    assert re.findall("[a-z]+", subtitles) == HELLO_TEXT.split()


def test_streamed_deltas_add_up_to_the_text(real, tmp_path):
    file = encode(tmp_path / "two.m4a", sound(HELLO, silence(3), WEATHER), "aac")
    *deltas, done = create(real, file, stream=True)
    assert [event.delta for event in deltas] == [HELLO_TEXT, f" {WEATHER_TEXT}"]
    assert (done.type, done.text) == ("transcript.text.done", "".join(event.delta for event in deltas))


def test_silence_has_no_text(quick, tmp_path):
    reply = create(quick, encode(tmp_path / "s.wav", silence(1), "pcm_s16le"), response_format="verbose_json")
    assert (reply.text, reply.segments, reply.words, reply.duration) == ("", [], None, 1)


def test_models(real):
    [model] = real.openai().models.list()
    assert model.id == real.openai().models.retrieve(model.id).id == "nvidia/parakeet-ctc-0.6b"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"file": ("a.wav", b"not audio at all" * 99)}, "the upload: not audio"),
        ({"file": ("a.wav", b"not audio at all" * 99), "stream": True}, "the upload: not audio"),
        ({"file": ("a.wav", b"")}, "it is empty"),
        ({"file": ("a.wav", HELLO.read_bytes()[:44])}, "the upload: "),
        ({"language": "ja"}, "--model openai/whisper"),
        ({"languages": ["fr", "de"]}, "--model nvidia/parakeet-tdt"),
        ({"language": "elvish"}, "no language 'elvish'"),
        ({"response_format": "docx"}, "response_format must be one of"),
        ({"response_format": "srt", "stream": True}, "cannot give srt"),
        ({"temperature": "warm"}, "temperature must be a number"),
        ({"temperature": float("nan")}, "temperature must be a number"),
        ({"timestamp_granularities": ["letter"]}, "must be one of word, segment"),
        ({"extra_body": {"fillers": "maybe"}}, "must be one of keep, drop"),
        ({"keywords": ["a" * 101]}, "100 characters"),
    ],
)
def test_bad_requests_get_400_in_openais_shape(quick, options, message):
    with pytest.raises(openai.BadRequestError, match=message) as caught:
        create(quick, **options)
    assert caught.value.type == "invalid_request_error"
    assert caught.value.body.keys() == {"message", "type", "param", "code"}


def test_a_translation_names_the_model_to_use(quick):
    with pytest.raises(openai.BadRequestError, match="cannot translate; use --model openai/whisper"):
        quick.openai().audio.translations.create(file=HELLO, model="whisper-1")


@pytest.mark.parametrize(
    "request_",
    [
        {"json": {"file": str(HELLO)}},
        {"data": {"file": str(HELLO)}},
        {"files": {"file": (None, str(HELLO))}},
        {"files": [("file", ("a", b"1")), ("file", ("b", b"2"))]},
        {"content": b"junk", "headers": {"content-type": "multipart/form-data"}},
        {"content": b"junk", "headers": {"content-type": "multipart/form-data; boundary=x"}},
    ],
)
def test_a_request_without_exactly_one_upload_is_refused(quick, request_):
    response = quick.http.post("/v1/audio/transcriptions", **request_)
    assert (response.status_code, response.json()["error"]["type"]) == (400, "invalid_request_error")


def test_wrong_paths_and_methods(quick):
    assert "ends in /v1" in quick.http.post("/audio/transcriptions").json()["error"]["message"]
    assert quick.http.get("/v1/audio/transcriptions").status_code == 405
    assert quick.http.get("/page/..%2fapp.py").status_code == 404


def test_the_model_field_loads_nothing(quick, tmp_path):
    assert quick.upload(model=str(tmp_path / "missing")).json() == quick.upload().json()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:4,\n{url}/a.wav\n#EXT-X-ENDLIST\n"),
        ("a.wav", "\ufeff#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:4,\n{path}\n#EXT-X-ENDLIST\n"),
        ("a.wav", "ffconcat version 1.0\nfile recordings/hello.wav\n"),
        ("a.m3u", "{path}\n"),
        (
            "a.mpd",
            '<MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011"><Period><AdaptationSet '
            'mimeType="audio/mp4"><Representation><BaseURL>{url}/a.mp4</BaseURL></Representation>'
            "</AdaptationSet></Period></MPD>",
        ),
    ],
)
def test_an_upload_that_refers_to_other_files_is_refused(quick, name, content):
    with socket.create_server(("127.0.0.1", 0)) as bait:
        url = f"http://127.0.0.1:{bait.getsockname()[1]}"
        assert quick.upload(content.format(url=url, path=HELLO).encode(), name).status_code == 400
        bait.setblocking(False)
        with pytest.raises(BlockingIOError):
            bait.accept()
