import json
import socket
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import soxr
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.event import Event, read_event, write_event
from wyoming.info import Describe, Info
from wyoming.ping import Ping
from wyoming.wake import Detect, Detection

from speechseq.wake.daemon.config import settings_of
from speechseq.wake.stored import read_detector
from tests.servers.serving import LOOPBACK, PATIENCE, Served, spoken, wait_until
from tests.support import HELLO, HELLO_TEXT, RATE, WAKE, hiss, sound

STORED = Path(__file__).parents[1] / "wake" / "format-1"


def kinds(replies):
    return [reply.type for reply in replies]


def connected(served):
    return socket.create_connection((LOOPBACK, served.wyoming_port), PATIENCE)


def test_the_description(real):
    info = Info.from_event(*real.wyoming(Describe(), until="info"))
    [asr], [wake] = info.asr, info.wake
    assert asr.installed and asr.supports_transcript_streaming
    assert [(model.name, model.languages) for model in asr.models] == [("nvidia/parakeet-ctc-0.6b", ["en"])]
    assert [model.name for model in wake.models] == ["Hey computer", "goodnight moon"]


def test_words_come_before_audio_stop(real):
    *audio, stop = spoken(HELLO)
    with connected(real) as tcp, tcp.makefile("rwb") as file:
        for message in (Transcribe(language="en", context={"id": 7}), *audio):
            write_event(message.event(), file)
        assert read_event(file).type == "transcript-start"
        while "turned" not in (chunk := read_event(file)).data["text"]:
            assert chunk.type == "transcript-chunk"
        write_event(stop.event(), file)
        tcp.shutdown(socket.SHUT_WR)
        *chunks, transcript, last = chunk, *iter(lambda: read_event(file), None)
    assert Transcript.from_event(transcript) == Transcript(HELLO_TEXT, {"id": 7}, "en")
    assert (chunks[-1].data["text"], last.type) == (HELLO_TEXT, "transcript-stop")


def test_without_partials_a_command_is_read_once(recognizer, network_calls):
    with Served(recognizer, wyoming={"partials": False}) as served:
        network_calls.clear()
        replies = served.wyoming(Transcribe(), *spoken(HELLO), until="transcript")
    assert [reply.data["text"] for reply in replies[1:]] == [HELLO_TEXT, HELLO_TEXT]
    assert len(network_calls) == 1


def test_stereo_24_bit_in_chunks_that_cut_samples(real):
    values = (soxr.resample(sound(HELLO), RATE, 48_000).repeat(2) * 2**30).astype("<i4")
    pcm = values.view(np.uint8).reshape(-1, 4)[:, 1:].tobytes()
    chunks = [AudioChunk(48_000, 3, 2, pcm[start : start + 99_991]) for start in range(0, len(pcm), 99_991)]
    assert real.wyoming(*chunks, AudioStop(), until="transcript")[-1].data["text"] == HELLO_TEXT


def test_no_audio_gives_an_empty_transcript_and_unknown_events_are_ignored(quick):
    replies = quick.wyoming(Event("timer-started"), AudioStart(RATE, 2, 1), AudioStop(), until="transcript")
    assert replies[-1].data == {"text": ""}


@pytest.mark.parametrize("names", [None, ["Hey computer"]])
def test_a_wake_phrase(real, names):
    [reply] = real.wyoming(Detect(names), *spoken(WAKE), until="detection")
    detection = Detection.from_event(reply)
    assert detection.name == "Hey computer" and 2000 < detection.timestamp < 4000


def test_only_the_phrases_asked_for_are_reported(real):
    replies = real.wyoming(Detect(["goodnight moon"]), *spoken(WAKE), until="not-detected")
    assert kinds(replies) == ["not-detected"]


@pytest.fixture(scope="module")
def light(babbler):
    with Served(
        babbler, phrases=settings_of(None, {"light": True}, ["hey computer", "good night"], [])
    ) as served:
        yield served


@pytest.mark.parametrize(
    "opening", [[Detect()], [AudioStart(RATE, 2, 1)], [Detect(), AudioStart(RATE, 2, 1)]]
)
def test_detection_begins_again_without_audio_stop(light, opening):
    chunks = spoken(WAKE)[1:-1]
    messages = [Detect(), *chunks, *opening, *chunks, Detect(["good night"]), *chunks, AudioStop()]
    assert kinds(light.wyoming(*messages, until="not-detected")) == ["detection", "detection", "not-detected"]


def test_audio_before_the_first_detect_is_dropped(light):
    replies = light.wyoming(*spoken(hiss(0.2))[1:-1], Detect(), *spoken(WAKE), until="detection")
    assert replies[-1].data["name"] == "hey computer"


def test_a_client_that_closes_its_side_without_audio_stop_gets_its_detection(light):
    with connected(light) as tcp, tcp.makefile("rwb") as file:
        for message in (Detect(), *spoken(WAKE)[:-1]):
            write_event(message.event(), file)
        tcp.shutdown(socket.SHUT_WR)
        assert kinds(iter(lambda: read_event(file), None)) == ["detection"]


@pytest.mark.parametrize("stored", ["trained.onnx", "enrolled.json"])
def test_taught_phrases_of_the_daemons_file_are_served_without_their_actions(recognizer, tmp_path, stored):
    config, marker = tmp_path / "wake.toml", tmp_path / "ran"
    table = f"detector = {json.dumps(str(STORED / stored))}\nrun = {json.dumps(f'touch {marker}')}"
    config.write_text(f"then_transcribe = true\nlight = true\n[[phrase]]\n{table}")
    with Served(recognizer, phrases=settings_of(config, {}, [], [])) as served:
        [reply] = served.wyoming(Detect(), *spoken(WAKE), until="detection")
    assert reply.data["name"] == read_detector(STORED / stored).text
    assert not marker.exists()


def test_describe_and_ping_are_answered_while_a_transcript_is_computed(quick, network):
    with network.held():
        replies = quick.wyoming(*spoken(HELLO), *[Ping("hi")] * 9, Describe(), until="info")
        assert [reply.data for reply in replies if reply.type == "pong"] == [{"text": "hi"}] * 9
        assert Info.from_event(*quick.wyoming(Describe(), until="info")).wake == []


@pytest.mark.parametrize(
    ("messages", "text"),
    [
        ([Transcribe(language="de"), *spoken(hiss(1))], "--model nvidia/parakeet-tdt"),
        ([Detect(), *spoken(hiss(1))], "start it with --wake"),
        ([AudioStart(RATE, 16, 1)], "width of 2, 3 or 4 bytes"),
        ([AudioStart(RATE, 2, 0)], "channels"),
        ([Event("audio-chunk", {"width": 2, "channels": 1})], "sample rate"),
        ([AudioStart(RATE, 2, 1), AudioChunk(8000, 2, 1, b"00")], "format changed"),
        ([AudioStart(RATE, 2, 1)] * 2, "came before audio-stop"),
        ([Event("transcribe", {"transcript_names": 5}), AudioStop()], "list of texts"),
    ],
)
def test_mistakes_get_an_error(quick, messages, text):
    *_, error = quick.wyoming(*messages, until=None)
    assert error.type == "error" and text in error.data["text"]


def test_an_unknown_wake_name_is_an_error(real):
    [error] = real.wyoming(Detect(["ok_nabu"]), AudioStart(RATE, 2, 1), until=None)
    assert "'Hey computer'" in error.data["text"]


@pytest.mark.parametrize(
    ("frame", "code"),
    [
        (b"GET / HTTP/1.1\r\n\r\n", "invalid_request"),
        (b"\xff\xfe\x00\n", "invalid_request"),
        (b'{"data": {}}\n', "invalid_request"),
        (b'{"type": "ping", "data": {"text": "\\ud800"}}\n', "invalid_request"),
        (b'{"type": "ping", "data_length": -1}\n', "invalid_request"),
        (b'{"type": "ping", "data_length": 2}\n[]', "invalid_request"),
        (b'{"type": "audio-chunk", "payload_length": 9999999999}\n', "too_large"),
        (b"x" * (2**20 + 9), "too_large"),
    ],
    ids=lambda value: str(value[:30]),
)
def test_broken_frames_get_an_error(quick, frame, code):
    with connected(quick) as tcp, tcp.makefile("rb") as file:
        tcp.sendall(frame)
        assert read_event(file).data["code"] == code


def test_a_client_that_leaves_in_mid_stream_frees_its_place(quick):
    with connected(quick) as tcp, tcp.makefile("wb") as file:
        for message in spoken(HELLO)[:9]:
            write_event(message.event(), file)
        wait_until(lambda: quick.metric("open", kind="live") == 1)
    wait_until(lambda: quick.metric("open", kind="live") == 0)


def test_zeroconf_announces_the_port_and_takes_it_back(babbler, monkeypatch):
    zeroconf = mock.AsyncMock()
    monkeypatch.setattr("speechseq.servers.protocols.discovery.AsyncZeroconf", lambda: zeroconf)
    with Served(babbler, wyoming={"zeroconf": True}) as served:
        [service] = zeroconf.async_register_service.await_args.args
        assert (service.type, service.port) == ("_wyoming._tcp.local.", served.wyoming_port)
        assert service.parsed_addresses() == [LOOPBACK]
        zeroconf.async_close.assert_not_awaited()
    zeroconf.async_close.assert_awaited_once()


def test_a_command_that_is_cut_short_gets_its_words_but_no_transcript(recognizer):
    with Served(recognizer, wyoming={"partials": False}, idle_seconds=2) as served:
        _, chunk, error = served.wyoming(*spoken(HELLO)[:-1], until="error")
    assert (chunk.type, chunk.data["text"], error.data["code"]) == ("transcript-chunk", HELLO_TEXT, "idle")
