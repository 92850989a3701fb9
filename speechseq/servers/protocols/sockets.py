"""What the WebSocket protocols have in common."""

import json
from abc import ABC, abstractmethod
from typing import Any

from starlette.types import Message, Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketDisconnect

from speechseq.servers.guard import GONE, refusal_for
from speechseq.servers.limits import Refusal
from speechseq.servers.models import Models
from speechseq.servers.pacing import FrameThrottle
from speechseq.servers.scheduler import Scheduler

_CLOSE_CODES = {500: 1011, 503: 1012}
_POLICY_VIOLATION = 1008
_LONGEST_REASON = 123  # bytes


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
        socket.state.patience = self.scheduler.new_patience("live")
        with self.scheduler.admitted("live"):
            await socket.accept(self.subprotocol if self.subprotocol in scope["subprotocols"] else None)
            try:
                await self.converse(socket)
            except GONE:
                return
            except Exception as error:
                await self.explain(socket, refusal := refusal_for(error, self.scheduler))
                reason = str(refusal).encode(errors="replace")[:_LONGEST_REASON].decode(errors="ignore")
                await socket.close(_CLOSE_CODES.get(refusal.status, _POLICY_VIOLATION), reason)
            else:
                await socket.close()

    async def next_frame(self, socket: WebSocket) -> bytes | dict[str, Any]:
        async with socket.state.patience.waiting():
            message = await socket.receive()
        if message["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        socket.state.patience.credit(len(message.get("bytes") or message.get("text") or ""))
        if (audio := message.get("bytes")) is not None:
            return bytes(audio)
        return json_object(message["text"], "a text frame")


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
