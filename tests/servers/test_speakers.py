import base64
import json

import pytest
from openai.types.audio import TranscriptionDiarized
from playwright.sync_api import expect

from benchmarks.corpus import write_wav
from tests.servers.browsing import download, drop
from tests.servers.serving import PATIENCE, Served
from tests.support import HELLO, HELLO_TEXT, WAKE_TEXT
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


def test_streamed_segments(served):
    events = served.openai().audio.transcriptions.create(
        file=HELLO, model="x", response_format="diarized_json", stream=True
    )
    delta, segment, done = events
    assert (segment.type, segment.speaker) == ("transcript.text.segment", "A")
    assert delta.delta == segment.text == done.text == HELLO_TEXT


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
