"""`speechseq serve --plain` on loopback: memory over many connections, Wyoming's delay, and streams held."""

import argparse
import asyncio
import io
import json
import re
import socket
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import numpy as np
import psutil
from websockets.asyncio.client import connect
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.event import async_read_event, async_write_event
from wyoming.info import Describe

from export.testbed.corpus import Clip, clips, joined, wer
from export.testbed.raw_client import LOOPBACK
from speechseq.audio.samples import as_pcm
from speechseq.audio.units import SAMPLE_RATE
from speechseq.audio.wav import wav_writer

BYTES_A_SECOND = 2 * SAMPLE_RATE
FRAME_BYTES = 2560  # 80 ms
MOST_LAG = 2.0
MOST_FINAL_LAG, PAUSE = 1.5, 1.0


class Served(NamedTuple):
    process: psutil.Process
    port: int
    wyoming_port: int
    log: Path

    def http(self) -> httpx.AsyncClient:
        address = f"http://{LOOPBACK}:{self.port}"
        return httpx.AsyncClient(base_url=address, timeout=None, trust_env=False, verify=False)

    def socket(self, path: str) -> connect:
        return connect(f"ws://{LOOPBACK}:{self.port}{path}", proxy=None, ping_interval=None)


@contextmanager
def serving(options: list[str]) -> Iterator[Served]:
    command = [
        sys.executable,
        "-m",
        "speechseq",
        "serve",
        "--plain",
        "--port=0",
        "--wyoming-port=0",
        *options,
    ]
    with tempfile.TemporaryDirectory() as folder:
        with (log := Path(folder, "log")).open("w") as errors:
            process = subprocess.Popen(command, stderr=errors)
        try:
            while "http://" not in log.read_text() and process.poll() is None:
                time.sleep(0.2)
            if len(ports := re.findall(rf"{LOOPBACK}:(\d+)", log.read_text())) < 2:
                sys.exit("the server did not start")
            yield Served(psutil.Process(process.pid), int(ports[1]), int(ports[0]), log)
        finally:
            process.terminate()
            process.wait()
            sys.stderr.write(log.read_text()[-4000:])


async def paced(pcm: bytes, began: float) -> AsyncIterator[bytes]:
    """Each frame when a microphone would have it."""
    for start in range(0, len(pcm), FRAME_BYTES):
        frame = pcm[start : start + FRAME_BYTES]
        await asyncio.sleep(began + (start + len(frame)) / BYTES_A_SECOND - time.monotonic())
        yield frame


async def uploaded(served: Served, pcm: bytes) -> str:
    with wav_writer(file := io.BytesIO()) as wav:
        wav.writeframes(pcm)
    async with served.http() as http:
        reply = await http.post("/v1/audio/transcriptions", files={"file": file.getvalue()})
    return str(reply.raise_for_status().json()["text"])


async def streamed(served: Served, pcm: bytes, query: str = "") -> list[tuple[float, dict[str, Any]]]:
    """Each event with its arrival, in seconds from the start of the audio."""
    async with served.socket(f"/v1/listen{query}") as live, asyncio.TaskGroup() as tasks:
        began = time.monotonic()

        async def speak() -> None:
            async for frame in paced(pcm, began):
                await live.send(frame)
            await live.send('{"type": "end"}')

        tasks.create_task(speak())
        return [(time.monotonic() - began, json.loads(message)) async for message in live]


async def describe_delay(served: Served) -> float:
    began = time.monotonic()
    async with AsyncTcpClient(LOOPBACK, served.wyoming_port) as client:
        await client.write_event(Describe().event())
        await client.read_event()
    return time.monotonic() - began


def monologues(count: int, seconds: float) -> list[tuple[bytes, str]]:
    """Consecutive utterances of one model each."""
    by_speaker: dict[str, list[Clip]] = {}
    for clip in clips("speech/clean"):
        chosen = by_speaker.setdefault(clip.speaker, [])
        if sum(earlier.duration for earlier in chosen) < seconds:
            chosen.append(clip)
    passages = [joined(chosen) for chosen in list(by_speaker.values())[:count]]
    return [(as_pcm(samples), text) for samples, text in passages]


async def measure_streams(served: Served, counts: list[int], seconds: float) -> None:
    passages = monologues(max(counts), seconds)
    alone = [await uploaded(served, pcm) for pcm, _ in passages]
    for count in sorted(counts, reverse=True):
        running, describing = asyncio.gather(*(streamed(served, pcm) for pcm, _ in passages[:count])), []
        while not running.done():
            describing.append(await describe_delay(served))
            await asyncio.sleep(0.5)
        results = running.result()
        events = [pair for result in results for pair in result]
        behind = np.percentile([arrival - event["at"] for arrival, event in events], 95)
        commits = [(arrival, event) for arrival, event in events if event["type"] == "commit"]
        lag = np.percentile([at - word["end"] for at, event in commits for word in event["words"]], 95)
        print(f"{count} streams of {seconds:.0f} s or more: {'' if lag <= MOST_LAG else 'not '}held")
        print(f"  95th-percentile lag from a word's end to its commit's arrival: {lag:.2f} s")
        print(f"  the same from an event's `at` to its arrival: {behind:.2f} s")
        print(f"  slowest of {len(describing)} Wyoming describes meanwhile: {1000 * max(describing):.0f} ms")
        for (_, text), file, result in zip(passages, alone, results, strict=False):
            finals = " ".join(event["text"] for _, event in result if event["type"] == "final")
            rates = f"{wer([text], [finals]):.1f}, and {wer([text], [file]):.1f} alone as a file"
            print(f"  WER on {len(text.split())} words: {rates}")
        if lag <= MOST_LAG:
            return


def sentences(count: int, seconds: float) -> list[bytes]:
    """For each stream, utterances of about 4 s with 2 s of faint noise after each. None start together."""
    chosen = cycle(sorted(clips("speech/clean"), key=lambda clip: abs(clip.duration - 4))[:40])
    gap, streams = 1e-3 * np.random.default_rng(0).standard_normal(6 * SAMPLE_RATE, np.float32), []
    for index in range(count):
        parts = [gap[: len(gap) * index // count]]
        while sum(map(len, parts)) < seconds * SAMPLE_RATE:
            parts += [next(chosen).samples(), gap[: 2 * SAMPLE_RATE]]
        streams.append(as_pcm(np.concatenate(parts)))
    return streams


async def measure_finals(served: Served, counts: list[int], seconds: float, partials: bool) -> None:
    query = f"?pause={PAUSE}&partials={str(partials).lower()}"
    for count in sorted(counts, reverse=True):
        results = await asyncio.gather(*(streamed(served, pcm, query) for pcm in sentences(count, seconds)))
        finals = [(at, event) for result in results for at, event in result if event["type"] == "final"]
        lag = np.percentile([arrival - event["end"] - PAUSE for arrival, event in finals], 95)
        print(f"{count} streams {'with' if partials else 'without'} partials, {len(finals)} finals:")
        print(f"  95th-percentile lag from the end of the pause to the final's arrival: {lag:.2f} s")
        if lag <= MOST_FINAL_LAG:
            return


async def measure_wyoming(served: Served, commands: int) -> None:
    delays = []
    for clip in sorted(clips("speech/clean"), key=lambda clip: abs(clip.duration - 3))[:commands]:
        pcm = as_pcm(clip.samples())
        async with AsyncTcpClient(LOOPBACK, served.wyoming_port) as client:
            await client.write_event(AudioStart(SAMPLE_RATE, 2, 1).event())
            async for frame in paced(pcm, time.monotonic()):
                await client.write_event(AudioChunk(SAMPLE_RATE, 2, 1, frame).event())
            await client.write_event(AudioStop().event())
            stopped = time.monotonic()
            while (event := await client.read_event()) and event.type != "transcript":
                pass
            delays.append(1000 * (time.monotonic() - stopped))
            assert event and event.data["text"]
    print(f"Wyoming, {commands} utterances of 3 s, from audio-stop to the transcript:")
    print(f"  median {np.median(delays):.0f} ms, slowest {max(delays):.0f} ms")


async def reset_soon(transport: asyncio.WriteTransport) -> None:
    await asyncio.sleep(0.2)  # into the first step
    transport.get_extra_info("socket").setsockopt(
        socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
    )
    transport.abort()


async def visit(served: Served, protocol: str, pcm: bytes, cut: bool) -> None:
    if protocol == "upload":
        await uploaded(served, pcm)
    elif protocol == "wyoming":
        model, writer = await asyncio.open_connection(LOOPBACK, served.wyoming_port)
        await async_write_event(AudioChunk(SAMPLE_RATE, 2, 1, pcm).event(), writer)
        if cut:
            await reset_soon(writer.transport)
            return
        await async_write_event(AudioStop().event(), writer)
        while (event := await async_read_event(model)) and event.type != "transcript":
            pass
        writer.close()
        assert event
    else:
        async with served.socket("/" if protocol == "vosk" else "/v1/listen") as live:
            if protocol == "vosk":
                await live.send(json.dumps({"config": {"sample_rate": SAMPLE_RATE}}))
            await live.send(pcm)
            if cut:
                await reset_soon(live.transport)
                return
            await live.send('{"eof": 1}' if protocol == "vosk" else '{"type": "end"}')
            async for _ in live:
                pass


async def measure_memory(served: Served, connections: int) -> None:
    """A tenth are reset in mid-speech and a tenth speak to the end. The rest are silent, to save time."""
    speech = monologues(1, 1)[0][0][BYTES_A_SECOND : BYTES_A_SECOND * 3 // 2]
    protocols, sizes = ("events", "vosk", "wyoming", "upload"), []
    for first in range(0, connections, 10):
        round_ = first // 10
        await asyncio.gather(
            visit(served, protocols[round_ % 3], speech, cut=True),
            visit(served, protocols[round_ % 4], speech, cut=False),
            *(visit(served, protocols[n % 4], bytes(len(speech)), cut=False) for n in range(8)),
        )
        if (first + 10) % (connections // 10) < 10:
            sizes.append(served.process.memory_info().rss // 2**20)
    async with served.http() as http:
        with suppress(TimeoutError):
            async with asyncio.timeout(10):
                while left := sum(map(float, re.findall(r"\nspeechseq_open\S+ (\S+)", await _metrics(http)))):
                    await asyncio.sleep(0.1)
    print(f"Resident MB after each tenth of {connections} connections: {' '.join(map(str, sizes))}")
    print(f"  left open: {left:.0f}")


async def _metrics(http: httpx.AsyncClient) -> str:
    return (await http.get("/metrics")).text


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to speechseq serve.")
    parser.add_argument("--connections", type=int, default=1000, help="0 leaves this part out")
    parser.add_argument("--commands", type=int, default=5, help="the same")
    parser.add_argument("--streams", type=int, nargs="*", default=[4, 2, 1], help="tried until one is held")
    for flag in ("--finals-alone", "--finals-with-partials"):
        parser.add_argument(flag, type=int, nargs="*", default=[], help="as --streams, judged by the finals")
    parser.add_argument("--seconds", type=float, default=45)
    arguments, for_server = parser.parse_known_args()
    with serving(for_server) as server:
        if arguments.connections:
            asyncio.run(measure_memory(server, max(arguments.connections, 10)))
        if arguments.commands:
            asyncio.run(measure_wyoming(server, arguments.commands))
        if arguments.streams:
            asyncio.run(measure_streams(server, arguments.streams, arguments.seconds))
        asyncio.run(measure_finals(server, arguments.finals_with_partials, arguments.seconds, partials=True))
        asyncio.run(measure_finals(server, arguments.finals_alone, arguments.seconds, partials=False))
