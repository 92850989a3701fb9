import base64
import json
import re
from functools import partial

import openai
import pytest
from openai.types.audio import TranscriptionDiarized
from playwright.sync_api import expect

from export.testbed.corpus import write_wav
from tests.servers.browsing import download, drop
from tests.servers.serving import PATIENCE, Served
from tests.store.mock_hub import MockHub
from tests.support import HELLO, HELLO_TEXT, WAKE_TEXT, WEATHER, started
from tests.two_voices import conversation, deeper


@pytest.fixture(scope="module")
def served(recognizer, speaker_model):
    with Served(recognizer.using(speaker_model=speaker_model)) as served:
        yield served


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    return write_wav(tmp_path_factory.mktemp("talk") / "talk.wav", [conversation()[0]])


def test_diarized_json_with_a_known_speaker(served, talk, tmp_path):
    clip = base64.b64encode(write_wav(tmp_path / "deep.wav", [deeper(HELLO)]).read_bytes()).decode()
    raw = served.openai().audio.transcriptions.with_raw_response.create(
        file=talk,
        model="gpt-4o-transcribe-diarize",
        response_format="diarized_json",
        chunking_strategy="auto",
        known_speaker_names=["A"],
        known_speaker_references=[f"data:audio/wav;base64,{clip}"],
    )
    reply = TranscriptionDiarized.model_validate(json.loads(raw.text))
    assert [(s.id, s.speaker) for s in reply.segments] == [("seg_0", "B"), ("seg_1", "A"), ("seg_2", "B")]
    assert [segment.text for segment in reply.segments[::2]] == [HELLO_TEXT, WAKE_TEXT]
    assert reply.segments[-1].end <= reply.duration


def test_each_streamed_delta_names_its_segment(served, talk):
    *events, done = served.openai().audio.transcriptions.create(
        file=talk, model="x", response_format="diarized_json", stream=True
    )
    deltas, segments = events[::2], events[1::2]
    assert [(s.type, s.speaker) for s in segments] == [("transcript.text.segment", name) for name in "ABA"]
    assert [(d.segment_id, d.delta.strip()) for d in deltas] == [(s.id, s.text) for s in segments]
    assert "".join(delta.delta for delta in deltas) == done.text
    assert segments[0].text == HELLO_TEXT


@pytest.mark.parametrize("stream", [False, True])
def test_the_client_hears_of_a_name_that_fits_nobody(served, tmp_path, stream):
    clip = base64.b64encode(write_wav(tmp_path / "deep.wav", [deeper(HELLO)]).read_bytes()).decode()
    reply = served.openai().audio.transcriptions.create(
        file=WEATHER,
        model="x",
        response_format="diarized_json",
        known_speaker_names=["Ana"],
        known_speaker_references=[f"data:audio/wav;base64,{clip}"],
        stream=stream,
    )
    assert (list(reply)[-1] if stream else reply).warnings == ["Nobody in the recording sounds like Ana."]


def test_the_models_are_fetched_at_the_start_and_never_for_a_request(tiny_exports, tmp_path):
    arguments = ("--model", tiny_exports["int8"].path, "--plain", "--port", 0, "--no-wyoming")
    with MockHub(tmp_path) as hub:
        env = {"HF_ENDPOINT": hub.url, "HF_HUB_CACHE": str(tmp_path), "SPEECHSEQ_CACHE": str(tmp_path)}
        with started("serve", *arguments, env=env) as process:
            assert "Requests for speakers will be refused" in process.stderr.readline()
            [url] = re.findall(r"http://\S+", process.stderr.readline())
            assert hub.requests
            hub.requests.clear()
            direct = openai.DefaultHttpxClient(trust_env=False)
            client = openai.OpenAI(base_url=f"{url}/v1", api_key="x", max_retries=0, http_client=direct)
            create = partial(client.audio.transcriptions.create, file=HELLO, model="x")
            for stream in (False, True):
                with pytest.raises(openai.InternalServerError) as refused:
                    create(response_format="diarized_json", stream=stream)
                assert (refused.value.status_code, refused.value.code) == (503, "model_unavailable")
            assert (create().usage.type, hub.requests) == ("duration", [])


def test_the_speakers_field_reaches_the_other_formats_and_only_when_sent(served):
    assert "<v Speaker 1>" in served.upload(response_format="vtt", speakers="1").text
    fields = {"response_format": "verbose_json", "timestamp_granularities": "word"}
    reply = served.upload(speakers=" Auto", **fields).json()
    assert {item["speaker"] for item in reply["segments"] + reply["words"]} == {"Speaker 1"}
    assert "speaker" not in served.upload(**fields).text


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"speakers": "0"}, "auto or from 1"),
        ({"known_speaker_names": "Ana"}, "as many"),
        ({"known_speaker_names": "Ana", "known_speaker_references": str(HELLO)}, "data URL"),
        ({"known_speaker_names": "Ana", "known_speaker_references": "data:audio/wav;base64,é"}, "data URL"),
        ({"known_speaker_names": "Ana", "known_speaker_references": "data:audio/wav;base64,AAAA"}, "for Ana"),
    ],
)
def test_mistakes(served, fields, message):
    reply = served.upload(response_format="diarized_json", **fields)
    assert reply.status_code == 400
    assert message in reply.json()["error"]["message"]


def test_the_page_asks_for_speakers(served, page):
    page.goto(served.url)
    page.get_by_label("Speakers").select_option("auto")
    drop(page, {"talk.wav": HELLO.read_bytes()})
    expect(page.get_by_text("Speaker 1", exact=True)).to_be_visible(timeout=PATIENCE * 1000)
    assert download(page, "rttm")[1].split()[7] == "Speaker_1"
