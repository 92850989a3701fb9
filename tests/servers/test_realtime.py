import base64
import json

import av
import numpy as np
import pytest
import soxr
from openai.types import realtime
from pydantic import TypeAdapter
from websockets.exceptions import InvalidStatus

from speechseq.audio.samples import as_pcm
from speechseq.servers import scheduler
from speechseq.servers.guard import Access
from speechseq.servers.limits import Limits
from speechseq.servers.protocols.realtime_session import expand_a_law, expand_mu_law
from tests.servers.serving import PATIENCE, Served, rest_of, wait_until
from tests.support import HELLO, HELLO_TEXT, RATE, WEATHER, WEATHER_TEXT, silence, sound

PATH = "/v1/realtime"
TEXT = "conversation.item.input_audio_transcription"
SERVER_EVENTS = TypeAdapter(realtime.RealtimeServerEvent)


def connect(served):
    return served.openai().realtime.connect(
        extra_query={"intent": "transcription"}, websocket_connection_options={"proxy": None}
    )


def configure(connection, **given):
    connection.session.update(session={"type": "transcription", "audio": {"input": given}})
    return until(connection, "session.updated")[-1]


def until(connection, kind):
    """Each event must fit OpenAI's own types, which its client does not check."""
    events = []
    while not events or events[-1].type != kind:
        events.append(SERVER_EVENTS.validate_json(connection.recv_bytes()))
        assert events[-1].type == kind or events[-1].type != "error", events[-1]
    return events


def append(connection, audio, size=4801):
    for start in range(0, len(audio), size):
        connection.input_audio_buffer.append(audio=base64.b64encode(audio[start : start + size]).decode())


def pcm(*parts):
    return as_pcm(soxr.resample(sound(*parts), RATE, 24_000))


def deltas(events):
    return [event.delta for event in events if event.type == f"{TEXT}.delta"]


def test_server_vad_makes_an_item_of_each_turn(real):
    with connect(real) as connection:
        append(connection, pcm(silence(1), HELLO, silence(1), WEATHER, silence(1)))
        created, *first = until(connection, "conversation.item.done")
        second = until(connection, "conversation.item.done")
    assert created.session.audio.input.turn_detection.silence_duration_ms == 500
    for events, text in ((first, HELLO_TEXT), (second, WEATHER_TEXT)):
        kinds = [event.type.rpartition(".")[2] for event in events]
        assert kinds == [
            "speech_started",
            "speech_stopped",
            "committed",
            "added",
            "delta",
            "completed",
            "done",
        ]
        assert len({getattr(event, "item_id", None) or event.item.id for event in events}) == 1
        assert events[-2].transcript == "".join(deltas(events)) == text
    assert second[2].previous_item_id == first[2].item_id != second[2].item_id
    assert 600 <= first[0].audio_start_ms <= 1000
    assert first[1].audio_end_ms <= second[0].audio_start_ms


def test_manual_turns_in_g711_with_clear_and_an_empty_commit(real):
    codes = np.argsort(levels := expand_mu_law(bytes(range(256))))
    samples = soxr.resample(sound(HELLO, silence(1.5), WEATHER), RATE, 8_000) * 32768
    audio = codes[np.searchsorted(levels[codes], samples).clip(max=255)].astype(np.uint8).tobytes()
    with connect(real) as connection:
        updated = configure(connection, format={"type": "audio/pcmu"}, turn_detection=None)
        assert updated.session.audio.input.turn_detection is None
        append(connection, audio[:16_000])
        connection.input_audio_buffer.clear()
        connection.input_audio_buffer.commit(event_id="mine")
        cleared, refused = until(connection, "error")
        assert cleared.type == "input_audio_buffer.cleared"
        assert (refused.error.code, refused.error.event_id) == ("input_audio_buffer_commit_empty", "mine")
        append(connection, audio)
        connection.input_audio_buffer.commit()
        committed, *_, completed = until(connection, f"{TEXT}.completed")
    assert (committed.type, committed.item_id) == ("input_audio_buffer.committed", completed.item_id)
    assert completed.transcript == f"{HELLO_TEXT} {WEATHER_TEXT}"
    assert completed.usage.seconds == pytest.approx(len(audio) / 8_000, abs=0.01)


def test_a_live_model_sends_deltas_before_the_commit(real):
    with connect(real) as connection:
        configure(connection, transcription={"model": "gpt-live-transcribe", "languages": ["en"]})
        append(connection, pcm(HELLO, silence(3)))
        events = until(connection, f"{TEXT}.delta")
        connection.input_audio_buffer.commit()
        events += until(connection, f"{TEXT}.completed")
    assert events[0].type == f"{TEXT}.delta"
    assert events[-1].transcript == "".join(deltas(events)) == HELLO_TEXT


@pytest.mark.parametrize(("codec", "expand"), [("pcm_mulaw", expand_mu_law), ("pcm_alaw", expand_a_law)])
def test_g711_is_expanded_as_ffmpeg_does(codec, expand):
    decoder = av.CodecContext.create(codec, "r")
    decoder.sample_rate, decoder.layout = 8_000, "mono"
    [frame] = decoder.decode(av.Packet(bytes(range(256))))
    assert expand(bytes(range(256))).tolist() == frame.to_ndarray()[0].tolist()


def ask(socket, frame):
    socket.send(frame if isinstance(frame, bytes | str) else json.dumps(frame))
    return json.loads(socket.recv(PATIENCE))


def update(**given):
    return {"type": "session.update", "session": {"audio": {"input": given}}}


def test_a_mistake_gets_an_error_and_leaves_the_session_as_it_was(quick):
    mistakes = [
        (b"\0\0", "base64"),
        ("[1]", "one JSON object"),
        ({"type": "response.create"}, "only transcribes"),
        ({"type": ["x"]}, "only transcribes"),
        ({"type": "input_audio_buffer.append", "audio": "é"}, "base64"),
        ({"type": "input_audio_buffer.append"}, "base64"),
        ({"type": "session.update"}, "Expected `object`"),
        ({"type": "session.update", "session": {"type": "realtime"}}, "only transcribes"),
        (update(format={"type": "audio/opus"}), "audio.input.format.type"),
        (update(format={"rate": 12}), "sample rate must be"),
        (update(transcription={"language": "fr"}), "--model nvidia/parakeet-tdt"),
        (update(turn_detection={"silence_duration_ms": "long"}), "silence_duration_ms"),
    ]
    with quick.socket(PATH) as socket:
        created = json.loads(socket.recv(PATIENCE))
        for frame, message in mistakes:
            assert message in ask(socket, frame)["error"]["message"]
        assert ask(socket, update())["session"] == created["session"]


def test_the_beta_protocol(quick):
    with quick.socket(PATH, additional_headers={"OpenAI-Beta": "realtime=v1"}) as socket:
        assert json.loads(socket.recv(PATIENCE))["type"] == "transcription_session.created"
        session = {"input_audio_format": "g711_alaw", "turn_detection": {"type": "semantic_vad"}}
        reply = ask(socket, {"type": "transcription_session.update", "session": session})
    assert reply["type"] == "transcription_session.updated"
    assert session.items() <= reply["session"].items()


def test_the_key_origin_and_limits_of_other_sockets_hold(babbler):
    def status_of(path, **options):
        with pytest.raises(InvalidStatus) as refused:
            served.socket(path, **options).__enter__()
        return refused.value.response.status_code

    with Served(babbler, Access(api_key="sesame"), streams=1, idle_seconds=3, quiet_seconds=0.1) as served:
        assert status_of(PATH) == status_of(PATH, subprotocols=["openai-insecure-api-key.wrong"]) == 401
        assert status_of(f"{PATH}?api_key=sesame", origin="https://other.example") == 403
        with served.socket(PATH, subprotocols=["realtime", "openai-insecure-api-key.sesame"]) as socket:
            assert socket.subprotocol == "realtime"
            assert status_of(f"{PATH}?api_key=sesame") == 429
            assert rest_of(socket)[-1]["error"]["code"] == "idle"


def wait_for_rest(served):
    wait_until(lambda: served.metric("open", kind="live") == 0)


def test_a_quiet_session_gives_up_its_place_and_keeps_its_words(recognizer):
    assert Limits().quiet_seconds >= 30 * 60
    with Served(recognizer, streams=1, idle_seconds=2) as served, connect(served) as connection:
        configure(connection, turn_detection=None)
        append(connection, pcm(HELLO))
        wait_until(lambda: served.metric("audio_seconds_total", kind="live"))
        wait_for_rest(served)
        with served.socket() as other:
            append(connection, pcm(WEATHER))
            wait_until(lambda: other.send(bytes(8)) or served.metric("queue_depth", kind="live") == 1)
        connection.input_audio_buffer.commit()
        committed, *_, completed = until(connection, f"{TEXT}.completed")
    assert (committed.previous_item_id, completed.transcript) == (None, f"{HELLO_TEXT} {WEATHER_TEXT}")


def test_a_session_that_finds_no_place_again_is_told(babbler, monkeypatch):
    monkeypatch.setattr(scheduler, "PLACE_WAIT", 0)
    with Served(babbler, streams=1, idle_seconds=2) as served, connect(served) as connection:
        wait_for_rest(served)
        with served.socket():
            append(connection, bytes(4800))
            assert until(connection, "error")[-1].error.code == "busy"


def test_quiet_sessions_leave_connections_for_others(babbler):
    with Served(babbler, streams=1, connections=2, idle_seconds=2) as served, connect(served):
        wait_for_rest(served)
        with pytest.raises(InvalidStatus, match="429"), served.socket(PATH):
            pass
        assert served.upload().status_code == 200


@pytest.mark.parametrize(
    ("limits", "code"),
    [
        ({"idle_seconds": 3, "quiet_seconds": 0.1}, "idle"),
        ({"audio_minutes": 0.01}, "too_large"),
        ({}, "stopping"),
        ({"idle_seconds": 1}, "stopping"),
    ],
)
def test_audio_that_was_not_committed_is_transcribed_before_a_close(recognizer, monkeypatch, limits, code):
    monkeypatch.setattr(scheduler, "STOP_GRACE", 0.1)
    with Served(recognizer, **limits) as served, connect(served) as connection:
        configure(connection, turn_detection=None)
        append(connection, audio := pcm(HELLO), len(audio))
        wait_until(lambda: served.metric("audio_seconds_total", kind="live"))
        if code == "stopping":
            if limits:
                wait_for_rest(served)
            served.server.should_exit = True
        committed, *_, completed, _, error = until(connection, "error")
    assert (committed.type, committed.item_id) == ("input_audio_buffer.committed", completed.item_id)
    assert (completed.transcript, error.error.code) == (HELLO_TEXT, code)


@pytest.mark.slow
def test_an_append_takes_15_mib_and_a_larger_event_leaves_the_session_open(real):
    most = 15 * 2**20
    with connect(real) as connection:
        configure(connection, turn_detection=None)
        append(connection, bytes(most + 2), 2 * most)
        assert "15 MiB" in until(connection, "error")[-1].error.message
        connection.session.update(session={"type": "transcription", "include": [[]] * 2**20})
        assert "only an input_audio_buffer.append" in until(connection, "error")[-1].error.message
        append(connection, pcm(HELLO).rjust(most, b"\0"), most)
        connection.input_audio_buffer.commit()
        completed = until(connection, f"{TEXT}.completed")[-1]
    assert (completed.transcript, completed.usage.seconds) == (HELLO_TEXT, most / 48_000)


def test_the_last_of_1500_keywords_counts(real):
    keywords = [f"Zanzibar {number}" for number in range(1499)]
    with connect(real) as connection:
        configure(connection, transcription={"keywords": [*keywords, "ComPuter"]})
        append(connection, pcm(HELLO, silence(1)))
        assert until(connection, f"{TEXT}.completed")[-1].transcript.endswith("your ComPuter")


def test_the_threshold_keeps_a_faint_talker_from_starting_a_turn(real, corpus):
    faint = sound(corpus.DATA / "cases/turns/faint-talker.flac")
    with connect(real) as connection:
        updated = configure(connection, turn_detection={"type": "server_vad", "threshold": 0.8})
        append(connection, pcm(faint, silence(2), HELLO, silence(1)))
        started, *_, completed = until(connection, f"{TEXT}.completed")
    assert updated.session.audio.input.turn_detection.threshold == 0.8
    assert (started.audio_start_ms > 1000 * len(faint) / RATE, completed.transcript) == (True, HELLO_TEXT)


def test_eagerness_sets_how_soon_a_turn_ends(real):
    def find_end(eagerness):
        with connect(real) as connection:
            configure(connection, turn_detection={"type": "semantic_vad", "eagerness": eagerness})
            append(connection, pcm(WEATHER, silence(0.8), HELLO, silence(5)))
            return until(connection, f"{TEXT}.completed")[-1].transcript

    assert (find_end("high"), find_end("low")) == (WEATHER_TEXT, f"{WEATHER_TEXT} {HELLO_TEXT}")
