"""Vosk's WebSocket protocol: exactly one reply to each frame of audio."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any, Self

from starlette.websockets import WebSocket

from speechseq.live.events import Event, Final, Partial
from speechseq.servers.limits import Refusal
from speechseq.servers.protocols.sockets import SocketEndpoint, until_gone
from speechseq.servers.session import ClientSession, checked_rate
from speechseq.servers.tasks import on_thread, race

_LONGEST_DEBT = 2.0  # seconds that a client is taken to be behind, however long it was mute


@dataclass(frozen=True)
class _Config:
    rate: int = 8_000  # as Vosk's own server
    words: bool = True
    alternatives: bool = False
    phrases: tuple[str, ...] = ()

    def changed(self, given: object) -> Self:
        """Its key `model` names a path on the server, and is ignored."""
        if not isinstance(given, dict):
            raise Refusal("config must be a JSON object")
        phrases = given.get("phrase_list") or self.phrases
        if not isinstance(phrases, list | tuple) or not all(isinstance(text, str) for text in phrases):
            raise Refusal("phrase_list must be a list of texts")
        return replace(
            self,
            rate=checked_rate(given.get("sample_rate", self.rate)),
            words=bool(given.get("words", self.words)),
            alternatives=bool(given.get("max_alternatives", self.alternatives)),
            phrases=tuple(text for text in phrases if text != "[unk]"),
        )


class _Replies:
    """Events come at any time, and wait here for a frame to answer."""

    def __init__(self, config: _Config, offset: float) -> None:
        self._config, self._offset = config, offset
        self._guess = ""
        self._finals: list[Final] = []

    async def take(self, events: list[Event]) -> None:
        for event in events:
            if isinstance(event, Partial):
                self._guess = event.text
            elif isinstance(event, Final):
                self._guess = ""
                self._finals.append(event)

    def next(self) -> dict[str, Any]:
        return self.result() if self._finals else {"partial": self._guess}

    def result(self) -> dict[str, Any]:
        finals, self._finals = self._finals, []
        words = [word for final in finals for word in final.words]
        result: dict[str, Any] = {"text": " ".join(final.text for final in finals if final.text)}
        if words and self._config.words:
            result["result"] = [
                {
                    "word": word.word,
                    "start": round(self._offset + word.start, 3),
                    "end": round(self._offset + word.end, 3),
                    "conf": word.probability,
                }
                for word in words
            ]
        if self._config.alternatives:
            return {"alternatives": [result | {"confidence": fmean([w.probability for w in words] or [1])}]}
        return result


class VoskEndpoint(SocketEndpoint):
    async def converse(self, socket: WebSocket) -> None:
        config, offset = _Config(), 0.0
        while True:
            frame = await self.next_frame(socket)
            if isinstance(frame, bytes):
                frame, offset = await self._recognise(socket, frame, config, offset)
            elif "config" not in frame:
                _check_command(frame)
                await socket.send_json(_Replies(config, offset).result())
            if "config" in frame:
                config = config.changed(frame["config"])
            elif "eof" in frame:
                return

    async def explain(self, socket: WebSocket, refusal: Refusal) -> None:
        """The protocol has no error, and a client would take any message for a result."""

    async def _recognise(
        self, socket: WebSocket, first: bytes, config: _Config, offset: float
    ) -> tuple[dict[str, Any], float]:
        """Until `eof` or `reset`, which is returned with the seconds heard on this socket."""
        recognizer = await on_thread(
            None, lambda: self.models.recognizer_for(self.models.usable(config.phrases), plain=True)
        )
        replies, due = _Replies(config, offset), time.monotonic()
        frame: bytes | dict[str, Any] = first
        async with ClientSession(self.scheduler, config.rate, replies.take, recognizer.stream()) as session:
            try:
                while isinstance(frame, bytes) or "config" in frame:
                    if isinstance(frame, bytes):
                        await session.put(frame)
                        # The client sends nothing until it has the reply. If that took longer than the
                        # audio lasts, a microphone would fall ever further behind.
                        due = max(due, time.monotonic() - _LONGEST_DEBT) + len(frame) / 2 / config.rate
                        with suppress(TimeoutError):
                            await asyncio.wait_for(session.caught_up(), max(due - time.monotonic(), 0))
                        await socket.send_json(replies.next())
                    elif config.changed(frame["config"]) != config:
                        raise Refusal("config cannot change within the audio; send reset first")
                    frame = await self.next_frame(socket)
                _check_command(frame)
                await (race(session.finish(), until_gone(socket)) if "eof" in frame else session.finish())
            except Refusal:
                await race(session.salvage(), until_gone(socket))
                await socket.send_json(replies.result())
                raise
            await socket.send_json(replies.result())
        return frame, offset + session.seconds


def _check_command(frame: dict[str, Any]) -> None:
    if not frame.keys() & {"eof", "reset"}:
        raise Refusal("a text frame must hold config, reset or eof; speechseq's own events are at /v1/listen")
