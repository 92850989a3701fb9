"""Announces the Wyoming port, so that Home Assistant offers it."""

import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from zeroconf import Error as ZeroconfError
from zeroconf.asyncio import AsyncServiceInfo, AsyncZeroconf

from speechseq.errors import SpeechseqError, cause_of

_SERVICE = "_wyoming._tcp.local."
_MDNS_GROUP = ("224.0.0.251", 5353)


@asynccontextmanager
async def announced(host: str, port: int) -> AsyncIterator[None]:
    """On all addresses, the one that reaches the local network is announced."""
    name = f"speechseq-{socket.gethostname().partition('.')[0][:40]}-{port}.{_SERVICE}"
    async with AsyncExitStack() as until_stopped:
        try:
            address = _find_local_address() if host in ("0.0.0.0", "::") else host
            zeroconf = AsyncZeroconf()
            until_stopped.push_async_callback(zeroconf.async_close)  # which says goodbye
            service = AsyncServiceInfo(_SERVICE, name, port, addresses=[socket.inet_aton(address)])
            await zeroconf.async_register_service(service)
        except (OSError, ZeroconfError) as error:
            raise SpeechseqError(f"--zeroconf cannot announce {host}: {cause_of(error)}") from error
        yield


def _find_local_address() -> str:
    """Connecting a datagram socket chooses a route, and sends nothing."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.connect(_MDNS_GROUP)
        return str(probe.getsockname()[0])
