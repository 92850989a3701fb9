import contextlib
import socket
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from starlette.requests import HTTPConnection
from websockets.exceptions import InvalidStatus
from wyoming.audio import AudioStart

from speechseq.servers.guard import Access
from speechseq.servers.limits import Refusal
from tests.servers.serving import LOOPBACK, PATIENCE, Served, frames_of, rest_of, spoken, wait_until
from tests.support import HELLO, RATE, encode, silence


def refusal_of(served, path="/v1/listen", **options):
    with pytest.raises(InvalidStatus) as caught, served.socket(path, **options):
        pass
    return caught.value.response


def test_the_key_guards_all_but_the_page_and_health(babbler):
    with Served(babbler, Access(api_key="s3cret+")) as served:
        assert [served.http.get(path).status_code for path in ("/", "/page/main.js", "/healthz")] == [200] * 3
        for path in ("/v1/models", "/metrics", "/nothing", "/v1/models?api_key=s3cret%2B"):
            assert served.http.get(path).status_code == 401
        assert served.http.post("/page/transcript").status_code == 401
        assert served.upload(headers={"authorization": "Bearer é".encode()}).status_code == 401
        with pytest.raises(openai.AuthenticationError):
            served.openai("s3cret").models.list()
        assert served.openai("s3cret+").audio.transcriptions.create(file=HELLO, model="x").usage
        for path in ("/", "/healthz", "/v1/listen", "/v1/listen?api_key=wrong"):
            assert refusal_of(served, path).status_code == 401
        with (
            served.socket("/?api_key=s3cret%2B"),
            served.socket(additional_headers={"Authorization": "Bearer s3cret+"}),
        ):
            assert served.metric("open", kind="live") == 2


def test_a_port_open_to_the_network_is_warned_of(babbler, monkeypatch, caplog):
    monkeypatch.setattr("speechseq.servers.server._is_exposed", lambda listener: True)
    with Served(babbler, Access(api_key="k")):
        pass
    assert "Wyoming has no authentication" in caplog.text and "--api-key" not in caplog.text
    assert "--no-wyoming closes it" in caplog.text
    with Served(babbler):
        pass
    assert "--api-key guards it" in caplog.text


def test_another_site_is_refused(quick):
    for headers in ({"host": "evil.example"}, {"origin": "https://evil.example"}):
        assert (
            quick.upload(headers=headers).status_code
            == quick.http.get("/", headers=headers).status_code
            == 403
        )
    assert refusal_of(quick, origin="https://evil.example").status_code == 403
    assert quick.upload(headers={"origin": quick.url}).status_code == 200


@pytest.mark.parametrize(
    ("listening", "host", "origin", "passes"),
    [
        (LOOPBACK, "LOCALHOST:8000", "http://localhost:8000", True),
        (LOOPBACK, "[::1]:8000", None, True),
        (LOOPBACK, "speech.example", "https://speech.example", True),
        (LOOPBACK, "localhost:8000", "https://notes.example", True),
        (LOOPBACK, "localhost:8000", "http://localhost:3000", False),
        (LOOPBACK, "localhost:8000", "null", False),
        (LOOPBACK, "localhost.evil.example", None, False),
        (LOOPBACK, "192.0.2.7:8000", None, False),
        (LOOPBACK, "[", None, False),
        (LOOPBACK, "", None, False),
        (LOOPBACK, "host.docker.internal:8000", None, True),
        (LOOPBACK, "host.docker.internal:8000", "http://host.docker.internal:8000", False),
        (LOOPBACK, "host.docker.internal.evil.example", None, False),
        (LOOPBACK, "speechseq:8000", None, False),
        ("0.0.0.0", "host.containers.internal:8000", None, True),
        ("0.0.0.0", "my_stack-speechseq-1:8000", None, True),
        ("0.0.0.0", "speechseq:8000", "http://speechseq:8000", False),
        ("0.0.0.0", "evil.example:8000", None, False),
        ("0.0.0.0", "", None, False),
        ("0.0.0.0", "192.0.2.7:8000", "http://192.0.2.7:8000", True),
        ("0.0.0.0", socket.gethostname(), None, True),
        ("0.0.0.0", "evil.example:8000", "http://evil.example:8000", False),
    ],
)
def test_which_hosts_and_origins_are_ours(listening, host, origin, passes):
    access = Access(listening, hosts=("speech.example",), origins=("https://notes.example",))
    headers = [(b"host", host.encode())] + ([(b"origin", origin.encode())] if origin else [])
    with contextlib.nullcontext() if passes else pytest.raises(Refusal):
        access.check_site(HTTPConnection({"type": "http", "headers": headers}))


def test_a_refusal_is_logged_with_the_flag_that_lets_it_in(quick, caplog):
    assert quick.upload(headers={"host": "host.docker.internal:8000"}).status_code == 200
    for headers in ({"host": "stt.example:8000"}, {"origin": "https://notes.example"}, {"host": "$(id).a"}):
        assert quick.http.get("/v1/models", headers=headers).status_code == 403
    flags = [message.partition(" add ")[2] for message in caplog.messages]
    assert flags == ["--allow-host stt.example", "--allow-origin https://notes.example"]


def test_an_allowed_origin_can_read_the_replies(babbler):
    site = {"origin": "https://notes.example"}
    with Served(babbler, Access(api_key="k", origins=(site["origin"],))) as served:
        asking = {"access-control-request-method": "POST", "access-control-request-headers": "authorization"}
        assert served.http.options("/v1/audio/transcriptions", headers=site | asking).status_code == 200
        reply = served.upload(headers=site | {"authorization": "Bearer k"})
        assert (reply.status_code, reply.headers["access-control-allow-origin"]) == (200, site["origin"])


def test_a_large_upload_is_refused_unread(babbler):
    with Served(babbler, upload_megabytes=0.5) as served:
        assert "larger than 0.5 MB" in served.upload(bytes(4_000_000)).json()["error"]["message"]
        with socket.create_connection((LOOPBACK, served.port), PATIENCE) as tcp:
            tcp.sendall(
                b"POST /page/transcript HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999\r\n\r\n"
            )
            assert tcp.recv(12) == b"HTTP/1.1 413"
        head = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
        unstated = served.http.post(
            "/v1/audio/transcriptions",
            content=iter([head, *[bytes(100_000)] * 9]),
            headers={"content-type": "multipart/form-data; boundary=x"},
        )
        assert unstated.status_code == 413


def test_long_audio_is_refused(babbler, network, tmp_path):
    flac = bytearray(encode(tmp_path / "long.flac", silence(20), "flac").read_bytes())
    with Served(babbler, audio_minutes=0.05) as served:
        assert "longer than 0.05 minutes" in served.upload().json()["error"]["message"]
        assert network.calls == []
        flac[22:26] = bytes(4)  # the header no longer states a length
        assert served.upload(bytes(flac)).status_code == 413
        with pytest.raises(openai.APIError, match="longer than"):
            list(served.openai().audio.transcriptions.create(file=bytes(flac), model="x", stream=True))
        assert served.wyoming(*spoken(silence(4)), until=None)[-1].data["code"] == "too_large"


def test_too_many_at_once(babbler, network):
    with Served(babbler, streams=1, files=1) as served, ThreadPoolExecutor() as pool:
        with served.socket():
            refusal = refusal_of(served, "/")
            assert (refusal.status_code, refusal.headers["Retry-After"]) == (429, "2")
            assert served.wyoming(AudioStart(RATE, 2, 1), until=None)[-1].data["code"] == "busy"
        with network.held():
            first = pool.submit(served.upload)
            wait_until(lambda: network.calls)
            second = served.upload()
            assert (second.status_code, second.headers["Retry-After"]) == (429, "2")
        assert first.result().status_code == 200
        wait_until(lambda: served.metric("open", kind="file") == 0)
        assert served.upload().status_code == 200


def test_idle_clients_are_let_go(babbler):
    stalled = b"POST /page/transcript HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n"
    stalled += b"Content-Type: multipart/form-data; boundary=x\r\n\r\n"
    with Served(babbler, idle_seconds=0.5) as served:
        with served.socket() as listening, served.socket("/") as vosk:
            listening.send(frames_of(HELLO)[0])
            assert rest_of(listening)[-1]["code"] == "idle"
            assert rest_of(vosk) == [] and "--max-idle" in vosk.close_reason
        replies = served.wyoming(*spoken(HELLO)[:9], until=None)
        assert replies[-1].data["code"] == "idle" and "transcript" not in [reply.type for reply in replies]
        for sent, answer in ((b"GET / HT", b""), (stalled, b"HTTP/1.1 408")):
            with socket.create_connection((LOOPBACK, served.port), PATIENCE) as tcp:
                tcp.sendall(sent)
                assert tcp.recv(12) == answer
