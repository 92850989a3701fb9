import asyncio
import json
import re
from types import SimpleNamespace

import numpy as np
import pytest
import soxr

from speechseq.audio.samples import as_pcm
from speechseq.servers import session
from speechseq.wake.daemon.config import settings_of
from tests.servers.serving import END, LOOPBACK, PATIENCE, Served, frames_of, rest_of, wait_until
from tests.support import HELLO, HELLO_TEXT, RATE, ROOT, WAKE, WAKE_TEXT, WEATHER, silence, sound


def of_type(events, kind):
    return [event for event in events if event["type"] == kind]


def test_captions_and_the_servers_wake_phrases_share_a_clock(real):
    pcm = as_pcm(soxr.resample(sound(WAKE), RATE, 44_100))
    frames = [pcm[start : start + 9_999] for start in range(0, len(pcm), 9_999)]  # cuts samples in two
    events = real.listen("sample_rate=44100", *frames, END)
    words = [word for event in of_type(events, "final") for word in event["words"]]
    assert " ".join(word["word"] for word in words) == WAKE_TEXT
    assert of_type(events, "partial") and of_type(events, "commit")
    [wake] = of_type(events, "wake")
    assert wake["phrase"] == "Hey computer"
    assert wake["start"] == pytest.approx(words[5]["start"], abs=0.3)
    assert [event["at"] for event in events] == sorted(event["at"] for event in events)


def test_a_client_takes_only_finals_and_flushes(real):
    frames = [*frames_of(HELLO), json.dumps({"type": "flush"}), *frames_of(HELLO), END]
    events = real.listen("partials=false&pause=10&activity=true", *frames)
    kinds = ("speech_start", "speech_end", "final")
    assert [(event["utterance"], event["type"]) for event in events] == [
        (n, k) for n in (1, 2) for k in kinds
    ]
    assert [event["text"] for event in of_type(events, "final")] == [HELLO_TEXT] * 2


@pytest.mark.parametrize(("phrases", "query"), [(["Hey computer"], ""), ([], "&wake=hey+computer")])
def test_without_captions_a_command_follows_each_wake(recognizer, phrases, query):
    phrase, command = np.split(sound(WAKE), [round(1.85 * RATE), round(2.8 * RATE)])[1:]
    other = sound(WEATHER)[: 2 * RATE]
    frames = [*frames_of(phrase, command), json.dumps({"type": "flush"}), *frames_of(phrase, other), END]
    settings = settings_of(None, {"commands": ROOT / "streaming" / "commands.yaml"}, phrases, [])
    with Served(recognizer, phrases=settings) as served:
        events = served.listen(f"captions=false{query}", *frames)
    assert [event["type"] for event in events] == ["wake", "final"] * 2
    assert [(event["intent"], event["slots"]) for event in of_type(events, "final")] == [
        ("SwitchLights", {"state": "on", "room": "kitchen"}),
        (None, {}),
    ]


def test_a_typed_phrase_without_captions(real):
    [event] = real.listen("wake=kitchen+lights&captions=false", *frames_of(WAKE), END)
    assert (event["type"], event["phrase"]) == ("wake", "kitchen lights")


@pytest.mark.parametrize(
    ("query", "frame", "message"),
    [
        ("sample_rate=12", END, "sample rate must be from"),
        ("sample_rate=nan", END, "sample rate must be from"),
        ("rate=8000", END, "no parameter 'rate'"),
        ("language=fr", END, "--model nvidia/parakeet-tdt"),
        ("pause=0.1", END, "from 0.2 to 10"),
        ("plain=maybe", END, "true or false"),
        ("fillers=maybe", END, "keep or drop"),
        ("captions=0", END, "give a wake phrase"),
        ("wake=r2d2", END, "write numbers"),
        ("wake=a&" * 11, END, "at most 10 wake phrases"),
        ("", "[1]", "one JSON object"),
        ("", "[" * 100_000, "one JSON object"),
        ("", '{"type": "pause"}', "binary frames"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes_get_an_error_event(quick, query, frame, message):
    [event] = quick.listen(query, frame)
    assert event["type"] == "error" and message in event["message"]


def test_a_stream_that_falls_behind_takes_long_steps(quick, network):
    with quick.socket() as socket:
        with network.held():
            socket.send(as_pcm(sound(HELLO)[: RATE // 2]))
            wait_until(lambda: network.calls)
            for frame in frames_of(HELLO, HELLO):
                socket.send(frame)
            assert socket.ping().wait(PATIENCE)  # so all of it has arrived
        socket.send(END)
        rest_of(socket)
        assert socket.close_code == 1000
    assert 2 <= network.calls.count("step") <= 6  # not the 25 of a stream that keeps up


def test_a_client_far_ahead_is_slowed_and_loses_nothing(babbler, network, monkeypatch):
    monkeypatch.setattr(session, "_MOST_WAITING", RATE)
    with Served(babbler) as served, served.socket() as socket:
        with network.held():
            for frame in [*frames_of(HELLO, HELLO), END]:
                socket.send(frame)
            wait_until(lambda: network.calls)
        rest_of(socket)
        assert served.metric("audio_seconds_total", kind="live") == pytest.approx(
            2 * len(sound(HELLO)) / RATE
        )
        assert served.metric("lag_seconds_count") >= 6  # no turn found more than 1.2 s waiting


@pytest.mark.parametrize(("last", "code"), [([], "idle"), (["{}"], "invalid_request")])
def test_the_words_so_far_come_before_an_error(recognizer, last, code):
    with Served(recognizer, idle_seconds=2) as served:
        *_, final, error = served.listen("pause=10", as_pcm(sound(HELLO)), *last)
    assert (final["type"], final["text"], error["code"]) == ("final", HELLO_TEXT, code)


def ask(socket, frame):
    socket.send(frame if isinstance(frame, bytes) else json.dumps(frame))
    return json.loads(socket.recv(PATIENCE))


def test_vosk_gets_one_reply_to_each_frame(real):
    with real.socket("/") as socket:
        socket.send(json.dumps({"config": {"sample_rate": 16000.0, "model": "/no/such/model"}}))
        replies = [ask(socket, frame) for frame in frames_of(HELLO, silence(2), size=64_000)]
        while not any("text" in reply for reply in replies):  # an endpoint, with no eof
            replies.append(ask(socket, bytes(640)))
        assert ask(socket, {"eof": 1}) == {"text": ""}
        assert (rest_of(socket), socket.close_code) == ([], 1000)
    [final] = [reply for reply in replies if "partial" not in reply]
    assert final["text"] == HELLO_TEXT
    assert [word["word"] for word in final["result"]] == HELLO_TEXT.split()
    assert final["result"][0].keys() == {"word", "start", "end", "conf"}


def test_vosks_own_client(real, monkeypatch):
    transcriber = pytest.importorskip("vosk.transcriber.transcriber")
    monkeypatch.setattr(transcriber, "Model", lambda **_: None)  # or it downloads one that it never uses
    monkeypatch.setenv("no_proxy", LOOPBACK)
    options = {"model": None, "model_name": None, "lang": None, "output_type": "srt"}
    client = transcriber.Transcriber(SimpleNamespace(server=f"ws://{LOOPBACK}:{real.port}", **options))

    async def recognise():
        decoded = asyncio.StreamReader()
        decoded.feed_data(as_pcm(sound(HELLO)))
        decoded.feed_eof()
        return await client.recognize_stream_server(SimpleNamespace(stdout=decoded))

    results, _ = asyncio.run(recognise())
    assert re.findall("[a-z]+", client.format_result(results)) == HELLO_TEXT.split()


def test_vosk_defaults_to_8_khz_and_keeps_time_across_a_reset(real):
    pcm = as_pcm(soxr.resample(sound(HELLO), RATE, 8_000))
    with real.socket("/any/path") as socket:
        assert ask(socket, bytes(2 * 8_000 * 10)) == {"partial": ""}
        assert ask(socket, {"reset": 1}) == ask(socket, {"reset": 1}) == {"text": ""}
        socket.send(json.dumps({"config": {"max_alternatives": 3}}))
        assert HELLO_TEXT.startswith(ask(socket, pcm)["partial"][:14])
        [best] = ask(socket, {"eof": 1})["alternatives"]
    assert best["text"] == HELLO_TEXT and 10 <= best["result"][0]["start"] < 11


def test_vosk_replies_while_the_network_is_behind(quick, network):
    with quick.socket("/") as socket, network.held():
        socket.send(json.dumps({"config": {"sample_rate": RATE, "words": 0}}))
        # After half a sample, speech is noise, for which the network does not run. So the other half follows.
        frames = [b"", b"\0", b"\0", *frames_of(HELLO)[:4]]
        assert [ask(socket, frame) for frame in frames] == [{"partial": ""}] * 7
        assert network.calls == ["step"]


@pytest.mark.parametrize(
    "frame",
    ["eof", "{}", '{"config": 1}', '{"config": {"sample_rate": 0}}', '{"config": {"phrase_list": 1}}'],
)
def test_vosk_closes_with_the_reason(quick, frame):
    with quick.socket("/") as socket:
        socket.send(frame)
        assert (rest_of(socket), socket.close_code) == ([], 1008)
        assert "must" in socket.close_reason


def test_a_frame_past_the_limit_closes_the_socket(quick):
    with quick.socket() as socket:
        socket.send(np.zeros(2**19, np.int16).tobytes())
        assert socket.ping().wait(PATIENCE)
        socket.send(bytes(2**20 + 2))
        assert (rest_of(socket)[-1]["code"], socket.close_code) == ("too_large", 1009)
    wait_until(lambda: quick.metric("open", kind="live") == 0)
