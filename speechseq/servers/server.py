"""Both ports on one event loop, from binding them to an orderly stop."""

import asyncio
import logging
import os
import signal
import socket
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from types import FrameType
from typing import Any

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from speechseq.errors import SpeechseqError, cause_of
from speechseq.servers.app import build_app
from speechseq.servers.guard import Access, is_loopback
from speechseq.servers.limits import LARGEST_FRAME, Limits
from speechseq.servers.models import Models
from speechseq.servers.protocols.wyoming_api import Connection, description
from speechseq.servers.scheduler import Scheduler
from speechseq.servers.tasks import cancel

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Wyoming:
    socket: socket.socket
    plain: bool = True
    zeroconf: bool = False


def bound(host: str, port: int, flag: str) -> socket.socket:
    """Not yet listening: a port in use is found before the model loads, and no client waits for that."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    try:
        if os.name == "posix":  # on Windows it would take a port that is in use
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
    except (OSError, TypeError) as error:  # the second is for a name that cannot be encoded
        listener.close()
        raise SpeechseqError(
            f"cannot listen on {host} port {port}: {cause_of(error)}; choose another {flag}, or another host"
        ) from error
    return listener


class Server(uvicorn.Server):
    """Stops on SIGTERM, Ctrl-C or `should_exit`, once all that it accepted is done."""

    def __init__(
        self, models: Models, limits: Limits, access: Access, http: socket.socket, wyoming: Wyoming | None
    ) -> None:
        self.scheduler = Scheduler(limits)
        self._models, self._access, self._http, self._wyoming = models, access, http, wyoming
        self._connections: set[asyncio.Task[None]] = set()
        self._until_stopped = AsyncExitStack()
        self.on_listening: Callable[[str], object] = lambda page_url: None
        http_protocol: Any = partial(_ImpatientHttp, limits.idle_seconds)
        config = uvicorn.Config(
            build_app(models, self.scheduler, access),
            interface="asgi3",
            http=http_protocol,
            ws="websockets-sansio",
            ws_max_size=LARGEST_FRAME,
            ws_per_message_deflate=False,
            # A pong would wait behind the audio, and the idle limit finds a dead client as well.
            ws_ping_interval=None,
            lifespan="off",
            log_config=None,
            log_level=logging.CRITICAL,
            access_log=False,  # a WebSocket's address may hold the key
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=5,
        )
        super().__init__(config)

    def serve_until_stopped(self) -> None:
        with self._models.files_on_one_worker():
            self.run([self._http])

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """A second signal ends us at once."""
        self.should_exit = True
        signal.signal(sig, signal.SIG_DFL)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        if self._wyoming:
            await self._start_wyoming(self._wyoming)
        await super().startup(sockets)
        _log.info("Serving %s and its page at http://%s", self._models.name, _address(self._http))
        if (page := _reachable_address(self._http)) != _address(self._http):
            _log.info("On this machine, the page is at http://%s", page)
        self.on_listening(f"http://{page}")
        if _is_exposed(self._http) and self._access.api_key is None:
            _log.warning("Anyone who can reach %s can use it; --api-key guards it", _address(self._http))

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        _log.info("Stopping once the accepted work is done; the same signal again stops at once")
        await self._until_stopped.aclose()
        # First, because uvicorn's own shutdown cuts WebSockets off.
        await self.scheduler.drain()
        await cancel(*self._connections)
        await super().shutdown(sockets)

    async def _start_wyoming(self, wyoming: Wyoming) -> None:
        connection = partial(
            Connection, self._models, self.scheduler, description(self._models), wyoming.plain
        )

        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            self._connections.add(task := asyncio.create_task(connection(reader, writer).serve()))
            task.add_done_callback(self._connections.discard)

        listener = await asyncio.start_server(accept, sock=wyoming.socket, limit=LARGEST_FRAME)
        self._until_stopped.callback(listener.close)
        if wyoming.zeroconf:
            from speechseq.servers.protocols.discovery import announced

            await self._until_stopped.enter_async_context(announced(*wyoming.socket.getsockname()[:2]))
        _log.info("Wyoming is at tcp://%s", address := _address(wyoming.socket))
        if _is_exposed(wyoming.socket):
            _log.warning("Wyoming has no authentication: anyone who can reach %s can use it", address)


class _ImpatientHttp(H11Protocol):
    """uvicorn would wait for ever for a request that never comes, or whose head never ends."""

    def __init__(self, idle_seconds: float, **options: Any) -> None:
        super().__init__(**options)
        self._idle_seconds = idle_seconds

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._timer = self.loop.call_later(self._idle_seconds, self._close_if_idle)

    def on_response_complete(self) -> None:
        self._timer.cancel()
        self._timer = self.loop.call_later(self._idle_seconds, self._close_if_idle)
        super().on_response_complete()

    def handle_websocket_upgrade(self, event: Any) -> None:
        self._timer.cancel()
        super().handle_websocket_upgrade(event)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def _close_if_idle(self) -> None:
        if self.cycle is None or self.cycle.response_complete:
            self.transport.abort()


def _address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _reachable_address(listener: socket.socket) -> str:
    """No browser can go to the address that stands for all of them."""
    host, port = listener.getsockname()[:2]
    return {"0.0.0.0": f"127.0.0.1:{port}", "::": f"[::1]:{port}"}.get(host, _address(listener))


def _is_exposed(listener: socket.socket) -> bool:
    return not is_loopback(listener.getsockname()[0])
