import re
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from wyoming.event import read_event, write_event

from speechseq.servers import scheduler, uploads
from tests.servers.serving import (
    END,
    LOOPBACK,
    PATIENCE,
    Network,
    Served,
    frames_of,
    rest_of,
    spoken,
    wait_until,
)
from tests.support import HELLO, HELLO_TEXT, encode, run, silence, sound, started

PIECES = 8


@pytest.fixture(scope="module")
def long_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "long.wav"
    return encode(path, sound(*[HELLO, silence(3)] * PIECES), "pcm_s16le").read_bytes()


def test_a_file_waits_for_the_streams_but_not_for_ever(babbler, network, monkeypatch):
    monkeypatch.setattr(scheduler, "FILE_WAIT", PATIENCE)
    monkeypatch.setattr(uploads, "SHORT_FILE_SECONDS", 0)
    with Served(babbler) as served, ThreadPoolExecutor() as pool, served.socket() as live:
        with network.held():
            live.send(b"".join(frames_of(HELLO)))
            wait_until(lambda: network.calls)
            upload = pool.submit(served.upload)
            wait_until(lambda: served.scraped()["speechseq_queue_depth", "file"] == 1)
            assert network.calls == ["step"]
        assert upload.result().status_code == 200
        assert network.calls == ["step", "step", "whole"]
        monkeypatch.setattr(scheduler, "FILE_WAIT", 0.05)
        with network.held():
            live.send(b"".join(frames_of(HELLO)))
            wait_until(lambda: len(network.calls) == 4)
            upload = pool.submit(served.upload)
            wait_until(lambda: len(network.calls) == 5)
        assert upload.result().status_code == 200


def test_a_stream_does_not_wait_for_a_file_nor_a_short_file_for_a_long_one(babbler, network, long_file):
    with Served(babbler) as served, ThreadPoolExecutor() as pool:
        with network.held():
            long = pool.submit(served.upload, long_file)
            wait_until(lambda: network.calls)
            short = pool.submit(served.upload)
            wait_until(lambda: network.calls == ["whole", "whole"])
            with served.socket() as live:
                live.send(b"".join(frames_of(HELLO)))
                wait_until(lambda: "step" in network.calls)
        assert short.result().status_code == long.result().status_code == 200
        assert network.calls.count("whole") == PIECES + 1


@pytest.mark.parametrize("stream", ["true", "false"])
def test_a_client_that_leaves_frees_its_file(quick, network, long_file, stream):
    request = httpx.Request("POST", quick.url, files={"file": long_file}, data={"stream": stream})
    head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    with network.held():
        with socket.create_connection((LOOPBACK, quick.port)) as tcp:
            tcp.sendall(f"POST /v1/audio/transcriptions HTTP/1.1\r\n{head}\r\n".encode() + request.read())
            wait_until(lambda: network.calls)
        assert quick.http.get("/healthz").json() == {"status": "ok"}
    wait_until(lambda: quick.metric("open", kind="file") == 0)
    assert len(network.calls) <= 2


def test_a_client_that_leaves_frees_its_stream(quick, network):
    with network.held():
        with quick.socket() as live:
            for frame in [*frames_of(*[HELLO] * 8), END]:
                live.send(frame)
            wait_until(lambda: network.calls)
        quick.http.get("/healthz")
    wait_until(lambda: quick.metric("open", kind="live") == 0)
    assert len(network.calls) <= 2


def test_metrics(babbler):
    with Served(babbler) as served:
        served.upload()
        served.listen("", *frames_of(HELLO), END)
        served.upload(b"junk")
        figures = served.scraped()
    for kind in ("live", "file"):
        audio = figures["speechseq_audio_seconds_total", kind]
        assert audio == pytest.approx(len(sound(HELLO)) / 16_000, abs=0.001)
        factor = figures["speechseq_computing_seconds_total", kind] / audio
        assert figures["speechseq_real_time_factor", kind] == pytest.approx(factor, rel=0.1)
        assert figures["speechseq_queue_depth", kind] == 0
    assert figures["speechseq_lag_seconds_sum",] >= audio
    assert figures["speechseq_refusals_total", "invalid_request"] == 1


def test_stopping_finishes_what_was_accepted(recognizer, monkeypatch):
    monkeypatch.setattr(scheduler, "STOP_GRACE", 2)
    network, (*audio, stop) = Network(recognizer, monkeypatch), spoken(HELLO)
    with (
        Served(recognizer) as served,
        ThreadPoolExecutor() as pool,
        served.socket() as endless,
        socket.create_connection((LOOPBACK, served.wyoming_port), PATIENCE) as tcp,
        tcp.makefile("rwb") as command,
    ):
        with network.held():
            upload = pool.submit(served.upload)
            wait_until(lambda: network.calls)
            endless.send(b"".join(frames_of(HELLO)))
            for message in audio:
                write_event(message.event(), command)
            wait_until(lambda: served.metric("open", kind="live") == 2)
            served.server.should_exit = True
            wait_until(lambda: served.http.get("/healthz").status_code == 503)
            write_event(stop.event(), command)
            assert served.upload().status_code == 503
        assert upload.result().json()["text"] == HELLO_TEXT
        *_, final, error = rest_of(endless)
        assert (final["text"], error["code"], endless.close_code) == (HELLO_TEXT, "stopping", 1012)
        replies = {event.type: event.data for event in iter(lambda: read_event(command), None)}
        assert replies["transcript"]["text"] == HELLO_TEXT


def test_the_command_serves_until_sigterm(tiny_exports, long_file):
    model = ("--model", tiny_exports["int8"].path, "--plain")
    with started(
        "serve", *model, "--port", 0, "--wyoming-port", 0, env={"SPEECHSEQ_API_KEY": "k"}
    ) as process:
        assert any("tcp://127.0.0.1:" in line for line in process.stderr)
        [url] = re.findall(r"http://127.0.0.1:\d+", process.stderr.readline())
        with httpx.Client(base_url=url, trust_env=False, timeout=PATIENCE) as http:
            assert http.get("/v1/models").status_code == 401
            options = {"files": {"file": long_file}, "headers": {"authorization": "Bearer k"}}
            with http.stream("POST", "/v1/audio/transcriptions", data={"stream": "true"}, **options) as reply:
                process.send_signal(signal.SIGTERM)
                assert b"transcript.text.done" in reply.read()
        output, messages = process.communicate()
    assert (process.returncode, output, len(messages.splitlines())) == (0, "", 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--port", "{taken}"], "choose another --port"),
        (["--port", "0", "--zeroconf"], "--wyoming-host 0.0.0.0"),
        (["--port", "0", "--wake", "r2d2"], "write numbers"),
        (["--port", "0", "--api-key", ""], "not empty"),
    ],
)
def test_mistakes_are_found_before_the_model_loads(arguments, message, tmp_path):
    with socket.create_server((LOOPBACK, 0)) as taken:
        arguments = [text.format(taken=taken.getsockname()[1]) for text in arguments]
        result = run("serve", "--no-wyoming", "--model", tmp_path, *arguments)
    assert result.returncode == 1 and message in result.stderr
