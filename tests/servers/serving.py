"""A server on loopback, in this process, and its clients."""

import asyncio
import contextlib
import json
import threading
import time

import httpx
import openai
from prometheus_client.parser import text_string_to_metric_families
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient

from speechseq.audio.samples import as_pcm
from speechseq.servers.guard import Access
from speechseq.servers.limits import Limits
from speechseq.servers.models import Models
from speechseq.servers.server import Server, Wyoming, bound
from speechseq.wake.daemon.config import settings_of
from tests.support import HELLO, RATE, sound

LOOPBACK = "127.0.0.1"
PATIENCE = 120
END = json.dumps({"type": "end"})


class Served:
    def __init__(self, recognizer, access=None, phrases=None, wyoming=None, **limits):
        models = Models.load(lambda: recognizer.pipeline, None, phrases or settings_of(None, {}, [], []))
        http, tcp = bound(LOOPBACK, 0, ""), bound(LOOPBACK, 0, "")
        self.port, self.wyoming_port = http.getsockname()[1], tcp.getsockname()[1]
        self.url = f"http://{LOOPBACK}:{self.port}"
        self.server = Server(
            models, Limits(**limits), access or Access(), http, Wyoming(tcp, **wyoming or {})
        )
        self.thread = threading.Thread(target=self.server.serve_until_stopped, daemon=True)
        self.http = httpx.Client(base_url=self.url, timeout=PATIENCE, trust_env=False, verify=False)

    def __enter__(self):
        self.thread.start()
        wait_until(lambda: self.server.started)
        return self

    def __exit__(self, *_):
        self.http.close()
        self.server.should_exit = True
        self.thread.join(PATIENCE)
        assert not self.thread.is_alive()
        assert not self.metric("refusals_total", code="internal_error")

    def metric(self, name, **labels):
        return self.server.scheduler.metrics.registry.get_sample_value(f"speechseq_{name}", labels)

    def scraped(self):
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}

    def openai(self, key="unused"):
        direct = openai.DefaultHttpxClient(trust_env=False, verify=False)
        return openai.OpenAI(base_url=f"{self.url}/v1", api_key=key, max_retries=0, http_client=direct)

    def upload(self, content=None, name="clip.wav", headers=None, **fields):
        files = {"file": (name, HELLO.read_bytes() if content is None else content)}
        return self.http.post("/v1/audio/transcriptions", files=files, data=fields, headers=headers)

    def socket(self, path="/v1/listen", **options):
        address = f"ws://{LOOPBACK}:{self.port}{path}"
        return connect(address, proxy=None, max_queue=None, open_timeout=PATIENCE, **options)

    def listen(self, query, *frames):
        with self.socket(f"/v1/listen?{query}") as socket:
            with contextlib.suppress(ConnectionClosed):
                for frame in frames:
                    socket.send(frame)
            return rest_of(socket)

    def wyoming(self, *messages, until):
        """The events that come back, up to the first of type `until` or the end."""

        async def talk():
            async with AsyncTcpClient(LOOPBACK, self.wyoming_port) as client:
                for message in messages:
                    await client.write_event(message.event() if hasattr(message, "event") else message)
                replies = []
                while (not replies or replies[-1].type != until) and (event := await client.read_event()):
                    replies.append(event)
                return replies

        return asyncio.run(asyncio.wait_for(talk(), PATIENCE))


def wait_until(holds):
    deadline = time.monotonic() + PATIENCE
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def rest_of(socket):
    messages = []
    with contextlib.suppress(ConnectionClosed):
        while True:
            messages.append(json.loads(socket.recv(PATIENCE)))
    return messages


def frames_of(*parts, size=6400):
    pcm = as_pcm(sound(*parts))
    return [pcm[start : start + size] for start in range(0, len(pcm), size)]


def spoken(*parts):
    """As Wyoming messages."""
    chunks = [AudioChunk(RATE, 2, 1, frame) for frame in frames_of(*parts, size=2048)]
    return [AudioStart(RATE, 2, 1), *chunks, AudioStop()]


class Network:
    """Records the calls to a recogniser's network, and holds them back while `is_open` is clear."""

    def __init__(self, recognizer, monkeypatch):
        encoder = recognizer.pipeline.model.encoder
        run, self.calls, self.is_open = encoder.run, [], threading.Event()
        self.is_open.set()

        def held(session, call, state=None):
            self.calls.append("step" if call.frames[0] else "whole")
            assert self.is_open.wait(PATIENCE)
            return run(session, call, state)

        monkeypatch.setattr(encoder, "run", held)

    @contextlib.contextmanager
    def held(self):
        self.is_open.clear()
        try:
            yield
        finally:
            self.is_open.set()
