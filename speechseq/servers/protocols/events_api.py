"""Our own WebSocket protocol: PCM in, and the events of `listen --json` out."""

import json
from functools import partial
from typing import cast

from starlette.datastructures import QueryParams
from starlette.websockets import WebSocket

from speechseq.audio.units import SAMPLE_RATE
from speechseq.defaults import DEFAULT_THRESHOLD, Eagerness, Fillers
from speechseq.live.events import Event
from speechseq.live.stream import Stream
from speechseq.live.turn_options import parse_pause
from speechseq.servers.limits import Refusal
from speechseq.servers.protocols.sockets import SocketEndpoint, until_gone
from speechseq.servers.session import ClientSession, checked_rate
from speechseq.servers.tasks import on_thread, race
from speechseq.settings import Changes

_PARAMETERS = (
    "sample_rate",
    "language",
    "hotword",
    "wake",
    "plain",
    "fillers",
    "captions",
    "pause",
    "eagerness",
    "threshold",
    "partials",
    "activity",
    "api_key",
)


class EventsEndpoint(SocketEndpoint):
    salvages = True  # whether the utterance that a refusal cuts off gets its final

    async def converse(self, socket: WebSocket) -> None:
        query, deliver = socket.query_params, partial(self.deliver, socket)
        if unknown := query.keys() - _PARAMETERS:
            raise Refusal(f"there is no parameter {min(unknown)!r:.40}; there are {', '.join(_PARAMETERS)}")
        rate = checked_rate(query.get("sample_rate", SAMPLE_RATE))
        captions, wakes = await on_thread(None, partial(self._streams, query))
        async with ClientSession(self.scheduler, rate, deliver, captions, wakes) as session:
            socket.state.session = session
            try:
                while isinstance(frame := await self.next_frame(socket), bytes) or frame.get("type") != "end":
                    if isinstance(frame, bytes):
                        await session.put(frame)
                    elif frame.get("type") == "flush":
                        await session.flush()
                    else:
                        raise Refusal(
                            'audio goes in binary frames, and text is {"type": "flush"} or {"type": "end"}'
                        )
            except Refusal:
                if self.salvages:
                    await race(session.salvage(), until_gone(socket))
                raise
            await race(session.finish(), until_gone(socket))

    async def deliver(self, socket: WebSocket, events: list[Event]) -> None:
        """After each turn, also one without events."""
        for event in events:
            await socket.send_json(event.to_dict())

    async def explain(self, socket: WebSocket, refusal: Refusal) -> None:
        await socket.send_text(json.dumps({"type": "error", "code": refusal.code, "message": str(refusal)}))

    def _streams(self, query: QueryParams) -> tuple[Stream | None, Stream | None]:
        if not _switch(query, "captions", default=True):
            if (detector := self.models.command_detector_for(query.getlist("wake"))) is None:
                raise Refusal("without captions, give a wake phrase: ?wake=hey+computer")
            return None, detector.stream()
        detector = self.models.detector_for(query.getlist("wake"))
        wakes = detector.stream() if detector else None
        changes: Changes = {"language": query.get("language"), "plain": _switch(query, "plain", False)}
        if "fillers" in query:
            changes["fillers"] = cast(Fillers, query["fillers"].lower())  # the settings check it
        captions = self.models.recognizer_for(query.getlist("hotword"), **changes).stream(
            pause=parse_pause(query.get("pause")),
            eagerness=cast(Eagerness, query.get("eagerness", "medium").lower()),  # the options check it
            threshold=_number(query, "threshold", DEFAULT_THRESHOLD),
            partials=_switch(query, "partials", True),
            activity=_switch(query, "activity", False),
            commands=self.models.commands,
        )
        return captions, wakes


def _number(query: QueryParams, name: str, default: float) -> float:
    try:
        return float(query.get(name, default))
    except ValueError:
        raise Refusal(f"{name} must be a number, not {query[name]!r:.40}") from None


def _switch(query: QueryParams, name: str, default: bool) -> bool:
    if (text := query.get(name, str(default)).lower()) not in ("true", "1", "false", "0"):
        raise Refusal(f"{name} must be true or false, not {text!r:.40}")
    return text in ("true", "1")
