"""One client must not stop the others."""

import asyncio
import contextlib
import errno
import logging
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from websockets.exceptions import ConnectionClosed
from wyoming.audio import AudioChunk, AudioStart
from wyoming.event import read_event, write_event
from wyoming.info import Describe
from wyoming.ping import Ping

from export.testbed.raw_client import PING_FRAME, RESET_FRAME, UPLOAD_HEAD, open_raw_websocket
from speechseq.servers import log_limit, scheduler, uploads
from speechseq.servers.protocols import vosk_api
from tests.servers.serving import END, LOOPBACK, PATIENCE, Served, frames_of, rest_of, wait_until
from tests.support import HELLO, RATE, encode, silence, sound


def connected(port):
    return socket.create_connection((LOOPBACK, port), PATIENCE)


def is_closed(tcp):
    with contextlib.suppress(ConnectionResetError):
        return tcp.recv(1) == b""
    return True


@contextlib.contextmanager
def repeating(send):
    is_over = threading.Event()

    def repeat():
        with contextlib.suppress(OSError, ValueError, ConnectionClosed):
            while not is_over.wait(0.05):
                send()

    (thread := threading.Thread(target=repeat)).start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()


@pytest.fixture(scope="module")
def silent_file(tmp_path_factory):
    return encode(tmp_path_factory.mktemp("silent") / "a.flac", silence(60), "flac").read_bytes()


def test_decoding_silence_gives_up_its_turn(babbler, monkeypatch, silent_file):
    monkeypatch.setattr(uploads, "SLICE_SECONDS", 0)
    monkeypatch.setattr(uploads, "SHORT_FILE_SECONDS", 0)
    turn, order = uploads.Upload._turn, []

    @contextlib.asynccontextmanager
    async def recorded(upload, is_first):
        while upload.seconds and served.metric("open", kind="file") < 2 and len(set(order)) < 2:
            await asyncio.sleep(0.01)
        async with turn(upload, is_first):
            order.append(upload)
            yield

    monkeypatch.setattr(uploads.Upload, "_turn", recorded)
    with Served(babbler) as served, ThreadPoolExecutor() as pool:
        silent = pool.submit(served.upload, silent_file)
        wait_until(lambda: order)
        assert served.upload().json()["usage"]["seconds"] == -(-len(sound(HELLO)) // RATE)
        assert silent.result().json() == {"text": "", "usage": {"type": "duration", "seconds": 60}}
    assert order.count(order[0]) >= 30  # one for each block of 2 s
    assert order[-1] is order[0]


def test_a_short_file_gives_no_way_to_a_stream(babbler, network, monkeypatch):
    monkeypatch.setattr(scheduler, "FILE_WAIT", 10 * PATIENCE)
    with Served(babbler) as served, ThreadPoolExecutor() as pool, served.socket() as live:
        with network.held():
            live.send(b"".join(frames_of(HELLO)))
            wait_until(lambda: network.calls)
            answers = [pool.submit(served.upload) for _ in range(2)]
            wait_until(lambda: len(network.calls) == 2 and served.metric("queue_depth", kind="file") == 1)
            assert network.calls == ["step", "whole"]
        assert [answer.result().status_code for answer in answers] == [200, 200]


def test_an_upload_that_drips_loses_its_place(babbler):
    with Served(babbler, idle_seconds=2) as served, connected(served.port) as tcp:
        tcp.sendall(UPLOAD_HEAD)
        with repeating(lambda: tcp.send(b"x")):
            assert tcp.recv(12) == b"HTTP/1.1 408"


@pytest.mark.parametrize("frame", [b"", b"\0\0", '{"reset": 1}'])
def test_a_socket_that_sends_next_to_nothing_loses_its_place(babbler, frame):
    with Served(babbler, idle_seconds=1) as served, served.socket("/") as live:
        with repeating(lambda: live.send(frame)):
            rest_of(live)
        assert "--max-idle" in live.close_reason


@pytest.mark.parametrize("filler", [Ping(), AudioChunk(RATE, 2, 1, b"")])
def test_a_wyoming_stream_without_audio_loses_its_place(babbler, filler):
    with Served(babbler, idle_seconds=2) as served, connected(served.wyoming_port) as tcp:
        with tcp.makefile("rb") as replies, tcp.makefile("wb", buffering=0) as requests:
            write_event(AudioStart(RATE, 2, 1).event(), requests)
            with repeating(lambda: write_event(filler.event(), requests)):
                error = next(e for e in iter(lambda: read_event(replies), None) if e.type == "error")
        assert error.data["code"] == "idle"


def test_a_stream_that_keeps_its_rate_outlasts_the_idle_limit(babbler):
    with Served(babbler, idle_seconds=2) as served, served.socket() as live:
        with repeating(lambda: live.send(bytes(3200))):
            wait_until(lambda: served.metric("audio_seconds_total", kind="live") > 6)
        live.send(END)
        assert (rest_of(live), live.close_code) == ([], 1000)


def test_slow_clients_do_not_hold_up_a_stop(babbler, monkeypatch):
    monkeypatch.setattr(scheduler, "STOP_GRACE", 0.5)
    with (
        Served(babbler, idle_seconds=999, stop_seconds=999) as served,
        connected(served.port) as tcp,
        served.socket() as live,
        repeating(lambda: live.send(b"")),
    ):
        tcp.sendall(UPLOAD_HEAD)
        with repeating(lambda: tcp.send(b"x")):
            wait_until(lambda: served.metric("open", kind="file"))
            served.server.should_exit = True
            assert (tcp.recv(12), rest_of(live)[-1]["code"]) == (b"HTTP/1.1 503", "stopping")


def test_work_that_outlasts_the_deadline_for_stopping_is_refused(babbler, network, tmp_path):
    long_file = encode(tmp_path / "a.wav", sound(*[HELLO, silence(3)] * 8), "pcm_s16le").read_bytes()
    with Served(babbler, stop_seconds=0) as served, ThreadPoolExecutor() as pool:
        with network.held():
            answer = pool.submit(served.upload, long_file)
            wait_until(lambda: network.calls)
            served.server.should_exit = True
            wait_until(lambda: served.server.scheduler.is_stopping)
        assert (answer.result().status_code, network.calls) == (503, ["whole"])


def test_a_full_port_drops_its_oldest_idle_connection_and_no_stream(babbler):
    with Served(babbler, connections=4) as served, served.socket() as live, contextlib.ExitStack() as stack:
        for port in (served.port, served.wyoming_port):
            idle = [stack.enter_context(connected(port)) for _ in range(12)]
            assert all(map(is_closed, idle[:8]))
        assert served.http.get("/healthz").status_code == 200
        assert served.wyoming(Describe(), until="info")
        live.send(END)
        assert (rest_of(live), live.close_code) == ([], 1000)


def test_a_port_full_of_streams_turns_the_next_connection_away(babbler):
    with Served(babbler, connections=1) as served, served.socket(), connected(served.port) as tcp:
        assert is_closed(tcp)


def test_running_out_of_files_gives_a_warning_and_passes(babbler, monkeypatch, caplog):
    accept, failures = socket.socket.accept, [OSError(errno.EMFILE, "Too many open files")] * 3

    def failing(listener):
        if failures:
            raise failures.pop()
        return accept(listener)

    with Served(babbler) as served:
        monkeypatch.setattr(socket.socket, "accept", failing)
        assert served.http.get("/healthz").status_code == 200
    assert [record.exc_info for record in caplog.records if "open files" in record.message] == [None] * 3


def test_a_flood_of_frames_lets_other_work_run(quick, monkeypatch):
    check, run, longest = vosk_api._check_command, [], []

    def counted(frame):
        if not run:
            asyncio.get_running_loop().call_soon(lambda: (longest.append(len(run)), run.clear()))
        run.append(check(frame))

    monkeypatch.setattr(vosk_api, "_check_command", counted)
    with open_raw_websocket(quick.port) as tcp:
        tcp.sendall(RESET_FRAME * 1000)
        wait_until(lambda: sum(longest) == 1000)
    assert max(longest) <= 16


def test_pings_are_not_read_while_their_answers_are_not(babbler):
    with Served(babbler) as served, open_raw_websocket(served.port) as tcp:
        [link] = [link for port in served.server._ports for link in port._links]
        link.transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
        tcp.settimeout(1)
        with pytest.raises(TimeoutError):
            for _ in range(1000):
                tcp.sendall(PING_FRAME * 1000)
        wait_until(lambda: link.transport.get_write_buffer_size() > 2**16)
        assert not link.transport.is_reading() and link.transport.get_write_buffer_size() < 2**17


def test_repeated_log_lines_are_left_out_and_counted(monkeypatch, caplog):
    monkeypatch.setattr(log_limit, "time", clock := SimpleNamespace(monotonic=lambda: 0))
    monkeypatch.setattr(caplog.handler, "filters", [log_limit.RepeatFilter()])
    for number in range(101):
        clock.monotonic = lambda now=number // 100 * 60: now
        logging.getLogger("speechseq").warning("client %d", number)
    assert caplog.messages[3:] == [
        "client 3",
        "client 4 (more like this are left out for up to a minute)",
        "client 100 (95 like this were left out)",
    ]
