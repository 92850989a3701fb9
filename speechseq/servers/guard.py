"""What every HTTP request and WebSocket passes first, and the shape of their errors."""

import asyncio
import hmac
import ipaddress
import logging
import re
import socket
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketDisconnect

from speechseq.errors import DeviceError, SpeechseqError, cause_of
from speechseq.servers.limits import Refusal, as_refusal
from speechseq.servers.scheduler import Scheduler

_RETRY_SECONDS = 2
_KEY_SUBPROTOCOL = "openai-insecure-api-key."  # how OpenAI's Realtime client sends it from a browser
# What Docker and Podman call the machine that a container runs on.
_CONTAINER_HOSTS = ("host.docker.internal", "host.containers.internal")
_SERVICE = re.compile(r"[a-z0-9_-]+")
# Safe to paste from the log into a shell.
_PLAIN_NAME = re.compile(r"[\w:][\w.:-]{0,252}", re.ASCII)
_PLAIN_ORIGIN = re.compile(r"[a-z-]{1,20}://[\w.:-]{1,260}", re.ASCII)
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Access:
    """`host` is where we listen. `hosts` and `origins` are allowed besides our own."""

    host: str = "127.0.0.1"
    api_key: str | None = None
    hosts: tuple[str, ...] = ()
    origins: tuple[str, ...] = ()

    def check_site(self, request: HTTPConnection) -> None:
        """Keeps out the web pages that a user has open, also those that point their own name at us."""
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        name = host_name(host)
        # A page sends its Origin with every upload and WebSocket, and another container's server sends none.
        if not (self._is_ours(name) or (origin is None and self._is_for_containers(name))):
            if _PLAIN_NAME.fullmatch(name):  # chat programs hide the reply
                _log.warning("Refused the Host %s; if that is this server, add --allow-host %s", name, name)
            raise Refusal(f"the Host {host!r:.100} is not this server's; see --allow-host", 403)
        own = [f"{scheme}://{host}".lower() for scheme in ("http", "https")]
        if origin is not None and origin.lower() not in (*own, *self.origins):
            if _PLAIN_ORIGIN.fullmatch(origin):
                _log.warning("Refused a page of %s; if it is yours, add --allow-origin %s", origin, origin)
            raise Refusal(f"the Origin {origin!r:.100} is another site; see --allow-origin", 403)

    def check_key(self, request: HTTPConnection) -> None:
        if self.api_key is None:
            return
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        given = [token.strip()] if scheme.lower() == "bearer" else []
        if request.scope["type"] == "websocket":  # browsers and Vosk clients cannot set a header there
            given += request.query_params.getlist("api_key")[:1]
            offered = [name for name in request.scope["subprotocols"] if name.startswith(_KEY_SUBPROTOCOL)]
            given += [name.removeprefix(_KEY_SUBPROTOCOL) for name in offered[:1]]
        if not any(hmac.compare_digest(key.encode(), self.api_key.encode()) for key in given):
            raise Refusal("the API key is missing or wrong", 401)

    def _is_ours(self, name: str) -> bool:
        if is_loopback(name) or name in (self.host.lower(), *self.hosts):
            return True
        machine = socket.gethostname().lower()
        names = (machine, f"{machine.partition('.')[0]}.local")
        return not is_loopback(self.host) and (name in names or _address(name) is not None)

    def _is_for_containers(self, name: str) -> bool:
        """No site can own these: .internal is reserved, and a service's name has no domain."""
        return name in _CONTAINER_HOSTS or (not is_loopback(self.host) and bool(_SERVICE.fullmatch(name)))


def host_name(host: str) -> str:
    """Without its port. Empty if it is malformed."""
    try:
        return urlsplit(host if "://" in host else f"//{host}").hostname or ""
    except ValueError:
        return ""


def is_loopback(name: str) -> bool:
    return address.is_loopback if (address := _address(name)) else name == "localhost"


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def refusal_for(error: Exception, scheduler: Scheduler) -> Refusal:
    """Counts it, and logs what is our own fault."""
    if not isinstance(error, SpeechseqError):
        _log.error("A request failed: %s: %s", type(error).__name__, cause_of(error), exc_info=error)
        error = Refusal("the server failed; its log has the cause", 500)
    elif isinstance(error, DeviceError):
        _log.error("A request failed: %s", error)
    refusal = as_refusal(error)
    scheduler.metrics.refusals.labels(refusal.code).inc()
    return refusal


def error_body(refusal: Refusal) -> dict[str, Any]:
    kinds = {429: "rate_limit_error", 500: "server_error", 503: "server_error"}
    kind = kinds.get(refusal.status, "invalid_request_error")
    return {"error": {"message": str(refusal), "type": kind, "param": refusal.param, "code": refusal.code}}


# How a client's leaving shows.
GONE = (ClientDisconnect, WebSocketDisconnect, ConnectionError)


class Guard:
    def __init__(self, app: ASGIApp, access: Access, scheduler: Scheduler, keyless: frozenset[str]) -> None:
        self._app, self._access, self._scheduler, self._keyless = app, access, scheduler, keyless

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_answered = False

        async def send_in_time(message: Message) -> None:
            nonlocal has_answered
            has_answered = True
            try:
                async with asyncio.timeout(self._scheduler.limits.idle_seconds):
                    await send(message)
            # It has left or reads nothing, or uvicorn has just closed its socket for too large a frame.
            except (OSError, RuntimeError) as error:
                raise ClientDisconnect from error

        try:
            self._access.check_site(request := HTTPConnection(scope))
            if scope["type"] == "websocket" or scope["path"] not in self._keyless:
                self._access.check_key(request)
            with request.state.link.in_use():
                await self._app(scope, receive, send_in_time)
        except GONE:
            pass
        except Exception as error:
            refusal = refusal_for(error, self._scheduler)
            if not has_answered:
                headers = {"Retry-After": str(_RETRY_SECONDS)} if refusal.code in ("busy", "stopping") else {}
                headers |= {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else {}
                await JSONResponse(error_body(refusal), refusal.status, headers)(scope, receive, send)
