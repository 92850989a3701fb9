"""What the WebSocket protocols have in common."""

import json
from abc import ABC, abstractmethod
from contextlib import ExitStack
from typing import Any

from starlette.types import Message, Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketDisconnect

from speechseq.servers.guard import GONE, refusal_for
from speechseq.servers.limits import LARGEST_FRAME, MEGABYTE, Refusal
from speechseq.servers.models import Models
from speechseq.servers.pacing import FrameThrottle
from speechseq.servers.scheduler import Scheduler

_CLOSE_CODES = {500: 1011, 503: 1012}
_POLICY_VIOLATION, _MESSAGE_TOO_BIG = 1008, 1009
_LONGEST_REASON = 123  # bytes


class FrameTooLarge(Refusal):
    def __init__(self) -> None:
        super().__init__(f"a frame is larger than {LARGEST_FRAME // MEGABYTE} MB", 413)


class Place:
    """A socket's place among the streams, and how long we wait for its client."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler, self._admission = scheduler, ExitStack()
        self.is_held = False

    def take(self) -> None:
        self._admission.enter_context(self._scheduler.admitted("live"))
        self.is_held, self.patience = True, self._scheduler.new_patience("live")

    def leave(self) -> None:
        self._admission.close()
        self.is_held, self.patience = False, self._scheduler.new_patience("live", is_quiet=True)


class SocketEndpoint(ABC):
    """A subclass that reads with `next_frame` has every limit of a stream."""

    subprotocol: str | None = None  # a browser that offers any hangs up unless one is taken

    def __init__(self, models: Models, scheduler: Scheduler) -> None:
        self.models, self.scheduler = models, scheduler

    @abstractmethod
    async def converse(self, socket: WebSocket) -> None: ...

    @abstractmethod
    async def explain(self, socket: WebSocket, refusal: Refusal) -> None:
        """Just before the socket is closed for it."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        throttle = FrameThrottle()

        async def receive_in_turn() -> Message:
            await throttle.pass_frame()
            return await receive()

        socket = WebSocket(scope, receive_in_turn, send)
        socket.state.place = place = Place(self.scheduler)
        with ExitStack() as stack:
            place.take()
            stack.callback(place.leave)
            await socket.accept(self.subprotocol if self.subprotocol in scope["subprotocols"] else None)
            try:
                await self.converse(socket)
            except GONE:
                return
            except Exception as error:
                await self.explain(socket, refusal := refusal_for(error, self.scheduler))
                reason = str(refusal).encode(errors="replace")[:_LONGEST_REASON].decode(errors="ignore")
                code = _MESSAGE_TOO_BIG if isinstance(refusal, FrameTooLarge) else _POLICY_VIOLATION
                await socket.close(_CLOSE_CODES.get(refusal.status, code), reason)
            else:
                await socket.close()

    async def next_frame(self, socket: WebSocket) -> bytes | dict[str, Any]:
        async with (patience := socket.state.place.patience).waiting():
            message = await socket.receive()
        if message["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        patience.credit(size := len(message.get("bytes") or message.get("text") or ""))
        if size > LARGEST_FRAME:
            return self.read_large_frame(message.get("text") or "")
        if (audio := message.get("bytes")) is not None:
            return bytes(audio)
        return json_object(message["text"], "a text frame")

    def read_large_frame(self, text: str) -> dict[str, Any]:
        raise FrameTooLarge


def json_object(text: str | bytes, what: str) -> dict[str, Any]:
    try:
        if isinstance(content := json.loads(text), dict):
            json.dumps(content, ensure_ascii=False).encode()  # half a surrogate pair could not be sent back
            return content
    except (ValueError, RecursionError):
        pass
    raise Refusal(f"{what} must hold one JSON object")


async def until_gone(socket: WebSocket) -> None:
    while (await socket.receive())["type"] != "websocket.disconnect":
        pass
    raise WebSocketDisconnect
