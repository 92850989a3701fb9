"""TCP connections, below every protocol: how many there are, and what each may cost."""

import asyncio
import logging
import socket
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, cast

from speechseq.errors import cause_of
from speechseq.servers.limits import Limits

_BACKLOG = 2048
_ACCEPT_RETRY_SECONDS = 0.1
# For the model, the log, the listeners and the event loop.
_RESERVED_FILES = 32
# A read is parsed whole before another client is served, and a WebSocket frame can be 6 bytes long.
_READ_BYTES, _WEBSOCKET_READ_BYTES = 65_536, 8_192
# A read that costs more than this is a flood, and its connection then rests for this many times as long.
_COSTLY_READ_SECONDS, _REST_FACTOR = 0.005, 9
_log = logging.getLogger(__name__)


class Link(asyncio.BufferedProtocol):
    """Stands between a socket and its protocol. It reads nothing while its replies are not being read."""

    def __init__(self, limits: Limits, peer: str, on_lost: Callable[["Link"], None]) -> None:
        self.peer, self.quiet_since = peer, time.monotonic()
        self.protocol = asyncio.Protocol()
        self._limits, self._on_lost = limits, on_lost
        self._buffer = memoryview(bytearray(_READ_BYTES))
        self._requests, self._unsent_bytes = 0, 0
        self._reasons_not_to_read: set[str] = set()
        self.closes_when_idle = True

    @property
    def is_expendable(self) -> bool:
        return not self._requests or "unread" in self._reasons_not_to_read

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Around a request or a stream, which has limits of its own."""
        self._requests += 1
        try:
            yield
        finally:
            self._requests -= 1
            self.quiet_since = time.monotonic()

    def upgrade(self, protocol: asyncio.Protocol) -> None:
        self.protocol, self._buffer = protocol, memoryview(bytearray(_WEBSOCKET_READ_BYTES))

    def hold_reading(self, reason: str) -> None:
        if not self._reasons_not_to_read:
            self.transport.pause_reading()
        self._reasons_not_to_read.add(reason)

    def release_reading(self, reason: str) -> None:
        if self._reasons_not_to_read == {reason}:
            self.transport.resume_reading()
        self._reasons_not_to_read.discard(reason)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport, self._loop = cast(asyncio.Transport, transport), asyncio.get_running_loop()
        self._watch = self._loop.call_later(self._limits.idle_seconds, self._close_if_stalled)
        self.protocol.connection_made(cast(asyncio.Transport, _LinkedTransport(self)))

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.cancel()
        self._on_lost(self)
        # The protocol refers back to us, and its buffers should not wait for the garbage collector.
        protocol, self.protocol = self.protocol, asyncio.Protocol()
        protocol.connection_lost(exc)

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._buffer

    def buffer_updated(self, nbytes: int) -> None:
        began, began_cpu = time.perf_counter(), time.thread_time()
        self.protocol.data_received(bytes(self._buffer[:nbytes]))
        # The first clock also counts other threads, and the second is coarse on Windows.
        if (cost := min(time.perf_counter() - began, time.thread_time() - began_cpu)) > _COSTLY_READ_SECONDS:
            self.hold_reading("flood")
            self._loop.call_later(_REST_FACTOR * cost, self.release_reading, "flood")

    def eof_received(self) -> bool | None:
        return self.protocol.eof_received()

    def pause_writing(self) -> None:
        self.hold_reading("unread")
        self.protocol.pause_writing()

    def resume_writing(self) -> None:
        self.release_reading("unread")
        self.protocol.resume_writing()

    def _close_if_stalled(self) -> None:
        """The client has taken none of its replies, or has not completed a request's head."""
        wait = self._limits.idle_seconds
        before, self._unsent_bytes = self._unsent_bytes, self.transport.get_write_buffer_size()
        if self._unsent_bytes:
            is_stalled = self._unsent_bytes == before
        elif self.closes_when_idle and not self._requests:
            wait += self.quiet_since - time.monotonic()
            is_stalled = wait <= 0
        else:
            is_stalled = False
        if is_stalled:
            self.transport.abort()
        else:
            self._watch = self._loop.call_later(wait, self._close_if_stalled)


class _LinkedTransport:
    """What the protocol takes for its transport, so that the link stays in between."""

    def __init__(self, link: Link) -> None:
        self.pause_reading = partial(link.hold_reading, "protocol")
        self.resume_reading = partial(link.release_reading, "protocol")
        self.set_protocol = link.upgrade
        self._transport = link.transport

    def write(self, data: bytes) -> None:
        if not self._transport.is_closing():  # or asyncio warns of each reply to a client that has left
            self._transport.write(data)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)


class Port:
    """When it is full, a connection that does nothing makes room, so that idle ones lock nobody out."""

    def __init__(
        self, listener: socket.socket, limits: Limits, new_protocol: Callable[[Link], asyncio.Protocol]
    ) -> None:
        self._listener, self._limits, self._new_protocol = listener, limits, new_protocol
        self._most = min(limits.most_connections, _connections_within_file_limit(limits))
        self._links: set[Link] = set()
        listener.setblocking(False)
        listener.listen(_BACKLOG)

    async def accept_for_ever(self) -> None:
        loop = asyncio.get_running_loop()
        with self._listener:
            while True:
                try:
                    accepted, address = await loop.sock_accept(self._listener)
                except ConnectionError:  # it left while it waited
                    continue
                except OSError as error:  # too many open files, as a rule
                    _log.warning("A connection cannot be accepted: %s", cause_of(error))
                    self._make_room()
                    await asyncio.sleep(_ACCEPT_RETRY_SECONDS)
                else:
                    await self._admit(accepted, address[0])

    def abort_all(self) -> None:
        for link in list(self._links):
            link.transport.abort()

    async def _admit(self, accepted: socket.socket, peer: str) -> None:
        if len(self._links) >= self._most:
            _log.warning(
                "A port is full with %d connections (--max-connections), so one is closed", self._most
            )
            if not self._make_room():
                accepted.close()
                await asyncio.sleep(0)
                return
        link = Link(self._limits, peer, self._links.discard)
        link.protocol = self._new_protocol(link)
        try:
            await asyncio.get_running_loop().connect_accepted_socket(lambda: link, accepted)
        except OSError:
            accepted.close()
        else:
            if not link.transport.is_closing():
                self._links.add(link)

    def _make_room(self) -> bool:
        """At the cost of the address that has the most connections."""
        expendable = [link for link in self._links if link.is_expendable]
        counts = Counter(link.peer for link in expendable)
        if link := min(expendable, key=lambda link: (-counts[link.peer], link.quiet_since), default=None):
            self._links.remove(link)
            link.transport.abort()
        return link is not None


def _connections_within_file_limit(limits: Limits) -> int:
    """For each of the two ports. An upload needs a temporary file as well."""
    if sys.platform != "win32":
        import resource

        if (files := resource.getrlimit(resource.RLIMIT_NOFILE)[0]) != resource.RLIM_INFINITY:
            return max((files - _RESERVED_FILES - limits.files) // 2, 1)
    return sys.maxsize
