"""Announces the Wyoming port, so that Home Assistant offers it."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from wyoming.zeroconf import HomeAssistantZeroconf
from zeroconf import Error as ZeroconfError

from speechseq.errors import SpeechseqError, cause_of


@asynccontextmanager
async def announced(host: str, port: int) -> AsyncIterator[None]:
    """On all addresses, the one that reaches the local network is announced."""
    name = f"speechseq-{socket.gethostname().partition('.')[0][:40]}-{port}"
    try:
        service = HomeAssistantZeroconf(port, name, None if host in ("0.0.0.0", "::") else host)
        await service.register_server()
    except (OSError, ZeroconfError) as error:
        raise SpeechseqError(f"--zeroconf cannot announce {host}: {cause_of(error)}") from error
    try:
        yield
    finally:
        await service._aiozc.async_close()  # says goodbye, for which the library has no method
