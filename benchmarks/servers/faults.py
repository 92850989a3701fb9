"""Misbehaving clients and actions, on loopback: counts of what the others still get. Linux only."""

import argparse
import asyncio
import io
import os
import re
import shlex
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import av
import httpx
import numpy as np
import psutil

from benchmarks.servers.load import Served, describe_delay, serving, streamed, uploaded
from export.testbed.corpus import decode
from export.testbed.raw_client import (
    EMPTY_FRAME,
    LOOPBACK,
    PING_FRAME,
    RESET_FRAME,
    UPLOAD_HEAD,
    open_raw_websocket,
)
from speechseq.audio.samples import as_pcm
from speechseq.servers.limits import MEGABYTE, Limits

RECORDINGS = Path(__file__).parents[2] / "recordings"
IDLE_SECONDS = 15


@contextmanager
def repeating(step: Callable[[], object], every_seconds: float) -> Iterator[None]:
    is_over = threading.Event()

    def repeat() -> None:
        while not is_over.wait(every_seconds):
            with suppress(OSError):
                step()

    threading.Thread(target=repeat, daemon=True).start()
    try:
        yield
    finally:
        is_over.set()


def wait_until(holds: Callable[[], object], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not holds() and time.monotonic() < deadline:
        time.sleep(0.2)


def get(served: Served, path: str, seconds: float = 60) -> httpx.Response:
    return httpx.get(f"http://{LOOPBACK}:{served.port}{path}", timeout=seconds, trust_env=False, verify=False)


def read_metric(served: Served, name: str) -> int:
    values = re.findall(rf"\nspeechseq_{name}\S* (\S+)", get(served, "/metrics").text)
    return round(sum(map(float, values)))


def count_healthy(served: Served) -> str:
    answered = 0
    for _ in range(10):
        with suppress(httpx.TransportError):
            answered += get(served, "/healthz", 1).status_code == 200
        time.sleep(0.2)
    return f"{answered} of 10 health checks answered within 1 s"


def read_megabytes(served: Served) -> int:
    return served.process.memory_info().rss // MEGABYTE


def encode_silence(minutes: int) -> bytes:
    with av.open(file := io.BytesIO(), "w", "flac") as container:
        stream = container.add_stream("flac", rate=16_000, layout="mono", options={"frame_size": "65535"})
        for _ in range(minutes):
            frame = av.AudioFrame.from_ndarray(np.zeros((1, 60 * 16_000), np.int16), "s16", "mono")
            frame.sample_rate = 16_000
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return file.getvalue()


async def upload_beside_silence(served: Served, speech: bytes) -> None:
    flac, answered = encode_silence(239), 0
    async with served.http() as http:
        silent = asyncio.create_task(http.post("/v1/audio/transcriptions", files={"file": flac}))
        await asyncio.sleep(1)
        for pcm in (speech, speech + bytes(2 * 16_000 * 30)):
            answered += bool(await uploaded(served, pcm)) and not silent.done()
        silent.cancel()
    print(f"A FLAC of 4 silent hours ({len(flac) // 1000} kB): {answered} of 2 later uploads answered first")


async def upload_beside_stream(served: Served, speech: bytes) -> None:
    stream = asyncio.create_task(streamed(served, speech * 8))
    await asyncio.sleep(2)
    before = read_metric(served, "lag_seconds_count")
    await uploaded(served, speech)
    steps = read_metric(served, "lag_seconds_count") - before
    stream.cancel()
    print(f"A short upload beside a caption stream: answered within {steps} of the stream's steps")


def flood_with_resets(served: Served) -> None:
    with (
        open_raw_websocket(served.port) as tcp,
        repeating(lambda: tcp.sendall(RESET_FRAME * 20_000), 0.01),
        repeating(lambda: tcp.recv(MEGABYTE), 0.01),
    ):
        print(f"A flood of Vosk reset frames: {count_healthy(served)}")


def flood_with_pings(served: Served) -> None:
    before, sent, deadline = read_megabytes(served), 0, time.monotonic() + 10
    with open_raw_websocket(served.port) as tcp:
        tcp.settimeout(2)
        with suppress(OSError):
            while time.monotonic() < deadline:
                tcp.sendall(PING_FRAME * 1000)
                sent += 1000
        print(f"Pings with no reading: {sent:,} got through, and took {read_megabytes(served) - before} MB")


def send_half_frames(served: Served) -> None:
    half = b'{"type": "audio-chunk", "payload_length": 1048576}\n' + bytes(MEGABYTE - 1)
    before = read_megabytes(served)
    with ExitStack() as clients:
        for _ in range(500):
            with suppress(ConnectionError):
                clients.enter_context(socket.create_connection((LOOPBACK, served.wyoming_port))).sendall(half)
        asyncio.run(describe_delay(served))
        kept = sum(
            c.laddr[1:] == (served.wyoming_port,) and bool(c.raddr) for c in served.process.net_connections()
        )
        print(f"500 half-sent Wyoming frames: {kept} kept, in {read_megabytes(served) - before} MB")


def exhaust_files(served: Served) -> None:
    usual, logged = served.process.rlimit(psutil.RLIMIT_NOFILE), len(served.log.read_text())
    served.process.rlimit(psutil.RLIMIT_NOFILE, (50, usual[1]))
    with ExitStack() as clients:
        for _ in range(70):
            clients.enter_context(socket.create_connection((LOOPBACK, served.port)))
        time.sleep(5)
        healthy = count_healthy(served)
    served.process.rlimit(psutil.RLIMIT_NOFILE, usual)
    log = served.log.read_text()[logged:]
    lines = f"{len(log.splitlines())} log lines, {log.count('Traceback')} tracebacks"
    print(f"At the limit of open files: {lines}, {healthy}")


@contextmanager
def dripping(served: Served) -> Iterator[list[socket.socket]]:
    """Takes every place, with uploads at a byte a second and sockets that send empty frames."""
    wait_until(lambda: not read_metric(served, "open"), 30)
    with ExitStack() as clients:
        drips = []
        for _ in range(Limits.files):
            (tcp := socket.create_connection((LOOPBACK, served.port), 60)).sendall(UPLOAD_HEAD)
            drips.append((tcp, b"x"))
        drips += [(open_raw_websocket(served.port, "/v1/listen"), EMPTY_FRAME) for _ in range(Limits.streams)]
        for tcp, drop in drips:
            clients.enter_context(tcp)
            clients.enter_context(repeating(partial(tcp.send, drop), 1))
        yield [tcp for tcp, _ in drips]


def drip(served: Served) -> None:
    with dripping(served) as clients:
        wait_until(lambda: not read_metric(served, "open"), IDLE_SECONDS + 5)
        print(f"{len(clients)} dripping clients: {read_metric(served, 'open')} keep a place past --max-idle")
    with dripping(served) as clients:
        served.process.terminate()
        wait_until(lambda: has_ended(served.process.pid), IDLE_SECONDS)
        told = 0
        for tcp in clients if has_ended(served.process.pid) else ():
            with suppress(OSError):
                reply = b""
                while b"stopping" not in reply and (more := tcp.recv(4096)):
                    reply += more
                told += b"stopping" in reply
        ending = "stopped" if has_ended(served.process.pid) else "did not stop"
        print(f"The same at SIGTERM: the server {ending}, and told {told} of {len(clients)} why")


def has_ended(pid: int) -> bool:
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def fill_pipe(descriptor: int) -> None:
    os.set_blocking(descriptor, False)
    with suppress(BlockingIOError):
        while True:
            os.write(descriptor, b"x")
    os.set_blocking(descriptor, True)


def stall_daemon(folder: Path) -> None:
    """Its command hangs and ignores SIGTERM, its webhook drips, and nobody reads its output."""
    (unread, output), pids, log = os.pipe(), folder / "pids", folder / "log"
    fill_pipe(output)
    pids.touch()
    with socket.create_server((LOOPBACK, 0)) as hook, log.open("w") as errors, ExitStack() as calls:

        def answer_slowly() -> None:
            (call := calls.enter_context(hook.accept()[0])).sendall(b"HTTP/1.1 200 OK\r\nX-Slow: ")
            calls.enter_context(repeating(partial(call.send, b"a"), 1))

        calls.enter_context(repeating(answer_slowly, 0.1))
        command = [sys.executable, "-m", "speechseq", "wake", "hey computer", "--light", "--input=-"]
        command += ["--deaf-during-action", f"--webhook=http://{LOOPBACK}:{hook.getsockname()[1]}"]
        command += [f"--run=trap '' TERM; echo $$ >> {shlex.quote(str(pids))}; exec sleep 90"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=output, stderr=errors) as daemon:
            assert daemon.stdin
            wav = (RECORDINGS / "hey-computer.wav").read_bytes()
            start = wav.index(b"data") + 8
            daemon.stdin.write(wav[: start - 4] + b"\xff" * 4)  # a header that states no length
            for count in (1, 2):
                daemon.stdin.write(wav[start:] + bytes(len(wav) // 2 * 2))
                daemon.stdin.flush()
                wait_until(lambda count=count: len(pids.read_text().split()) == count, 30)  # type: ignore[misc]
                if count == 1:
                    wait_until(lambda: "Listening again" in log.read_text(), 40)
            daemon.terminate()
            wait_until(lambda: daemon.poll() is not None, 10)
            status = daemon.poll()
            daemon.kill()
    left = [int(pid) for pid in pids.read_text().split() if not has_ended(int(pid))]
    for pid in left:
        psutil.Process(pid).kill()
    os.close(unread)
    os.close(output)
    acted = len(pids.read_text().split())
    print(f"The daemon, with a hung command and unread output: {acted} of 2 wakes acted on")
    print(f"  dripping webhooks given up after 10 s: {log.read_text().count('no answer within')} of 1")
    print(f"  after SIGTERM: exit status {status}, and {len(left)} commands left running")


def trouble_server(options: list[str]) -> None:
    speech = as_pcm(decode(RECORDINGS / "hello.wav"))
    with serving([f"--max-idle={IDLE_SECONDS}", *options]) as served:
        asyncio.run(upload_beside_silence(served, speech))
        asyncio.run(upload_beside_stream(served, speech))
        for fault in (flood_with_pings, flood_with_resets, send_half_frames, exhaust_files, drip):
            fault(served)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to speechseq serve.")
    parser.add_argument("--only", choices=["server", "daemon"])
    arguments, for_server = parser.parse_known_args()
    if arguments.only != "daemon":
        trouble_server(for_server)
    if arguments.only != "server":
        with tempfile.TemporaryDirectory() as temporary:
            stall_daemon(Path(temporary))
