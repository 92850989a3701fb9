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

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from speechseq.errors import SpeechseqError, cause_of
from speechseq.servers.app import build_app
from speechseq.servers.connections import Link, Port
from speechseq.servers.guard import Access, is_loopback
from speechseq.servers.limits import LARGEST_APPEND_FRAME_BYTES, LARGEST_FRAME, Limits
from speechseq.servers.models import Models
from speechseq.servers.protocols.wyoming_api import Connection, description
from speechseq.servers.protocols.wyoming_handover import Handovers
from speechseq.servers.scheduler import Scheduler
from speechseq.servers.tasks import cancel

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Wyoming:
    socket: socket.socket
    plain: bool = True
    zeroconf: bool = False
    partials: bool = True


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
    """Stops on SIGTERM, Ctrl-C or `should_exit`, once all that it accepted is done or time is up."""

    def __init__(
        self, models: Models, limits: Limits, access: Access, http: socket.socket, wyoming: Wyoming | None
    ) -> None:
        self.scheduler = Scheduler(limits, models.shares_batches)
        self._models, self._access, self._http, self._wyoming = models, access, http, wyoming
        self._connections: set[asyncio.Task[None]] = set()
        self._until_stopped = AsyncExitStack()
        self.on_listening: Callable[[str], object] = lambda page_url: None
        self._ports: list[Port] = []
        config = uvicorn.Config(
            build_app(models, self.scheduler, access),
            interface="asgi3",
            http="h11",
            ws="websockets-sansio",
            ws_max_size=LARGEST_APPEND_FRAME_BYTES,  # the endpoints have their own limits
            ws_per_message_deflate=False,
            # A pong would wait behind the audio, and the idle limit finds a dead client as well.
            ws_ping_interval=None,
            lifespan="off",
            log_config=None,
            log_level=logging.CRITICAL,
            access_log=False,  # a WebSocket's address may hold the key
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        super().__init__(config)

    def serve_until_stopped(self) -> None:
        with self._models.serving():
            self.run()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """A second signal ends us at once."""
        self.should_exit = True
        signal.signal(sig, signal.SIG_DFL)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        if self._wyoming:
            await self._start_wyoming(self._wyoming)
        self._accepting_http = self._open_port(self._http, self._new_http_protocol)
        await super().startup(sockets=[])  # it would accept without a limit
        _log.info("Serving %s and its page at http://%s", self._models.name, _address(self._http))
        if (page := _reachable_address(self._http)) != _address(self._http):
            _log.info("On this machine, the page is at http://%s", page)
        self.on_listening(f"http://{page}")
        if _is_exposed(self._http) and self._access.api_key is None:
            _log.warning("Anyone who can reach %s can use it; --api-key guards it", _address(self._http))

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        seconds = self.scheduler.limits.stop_seconds
        _log.info(
            "Stopping once the accepted work is done, or in %g s; the same signal stops at once", seconds
        )
        await self._until_stopped.aclose()
        # First, because uvicorn's own shutdown cuts WebSockets off.
        await self.scheduler.drain(cut_off=self._abort_connections)
        await cancel(self._accepting_http, *self._connections)
        await super().shutdown(sockets)
        self._abort_connections()
        await asyncio.sleep(0)  # in which their sockets are closed

    def _abort_connections(self) -> None:
        for port in self._ports:
            port.abort_all()

    def _open_port(
        self, listener: socket.socket, new_protocol: Callable[[Link], asyncio.Protocol]
    ) -> asyncio.Task[None]:
        self._ports.append(port := Port(listener, self.scheduler.limits, new_protocol))
        return asyncio.create_task(port.accept_for_ever())

    def _new_http_protocol(self, link: Link) -> asyncio.Protocol:
        """The last argument becomes the state of each request on the connection."""
        return H11Protocol(self.config, self.server_state, {"link": link})

    async def _start_wyoming(self, wyoming: Wyoming) -> None:
        models = self._models
        connection = partial(
            Connection,
            models,
            self.scheduler,
            description(models),
            wyoming.plain,
            wyoming.partials,
            Handovers(),
        )

        def serve(link: Link, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            self._connections.add(task := asyncio.create_task(connection(link, reader, writer).serve()))
            task.add_done_callback(self._connections.discard)

        def new_protocol(link: Link) -> asyncio.Protocol:
            link.closes_when_idle = False  # the protocol does that, and says why
            return asyncio.StreamReaderProtocol(asyncio.StreamReader(LARGEST_FRAME), partial(serve, link))

        self._until_stopped.push_async_callback(cancel, self._open_port(wyoming.socket, new_protocol))
        if wyoming.zeroconf:
            from speechseq.servers.protocols.discovery import announced

            await self._until_stopped.enter_async_context(announced(*wyoming.socket.getsockname()[:2]))
        _log.info("Wyoming is at tcp://%s", address := _address(wyoming.socket))
        if _is_exposed(wyoming.socket):
            _log.warning(
                "Wyoming has no authentication: anyone who can reach %s can use it; --no-wyoming closes it",
                address,
            )


def _address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _reachable_address(listener: socket.socket) -> str:
    """No browser can go to the address that stands for all of them."""
    host, port = listener.getsockname()[:2]
    return {"0.0.0.0": f"127.0.0.1:{port}", "::": f"[::1]:{port}"}.get(host, _address(listener))


def _is_exposed(listener: socket.socket) -> bool:
    return not is_loopback(listener.getsockname()[0])
