"""Reads Wyoming's frames. The library's reader has no size limit, and takes bad JSON for the end."""

import asyncio
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from wyoming.event import Event

from speechseq.audio.samples import MAX_CHANNELS
from speechseq.servers.limits import LARGEST_FRAME, MEGABYTE, Refusal
from speechseq.servers.protocols.sockets import json_object
from speechseq.servers.session import checked_rate

_TOO_LARGE = f"a frame is larger than {LARGEST_FRAME // MEGABYTE} MB"


async def read_event(reader: asyncio.StreamReader) -> Event | None:
    """None once the client has closed its side."""
    try:
        header = json_object(await reader.readuntil(b"\n"), "a Wyoming frame's first line")
        kind, data = header.get("type"), header.get("data") or {}
        lengths = [header.get(name) or 0 for name in ("data_length", "payload_length")]
        if not (isinstance(kind, str) and isinstance(data, dict) and all(map(_is_count, lengths))):
            raise Refusal("a Wyoming frame needs a type, an object as data, and lengths that are counts")
        if sum(lengths) > LARGEST_FRAME:
            raise Refusal(_TOO_LARGE, 413)
        if lengths[0]:
            data |= json_object(await reader.readexactly(lengths[0]), "a Wyoming frame's data")
        return Event(kind, data, await reader.readexactly(lengths[1]))
    except asyncio.LimitOverrunError:
        raise Refusal(_TOO_LARGE, 413) from None
    except asyncio.IncompleteReadError:
        return None


def _is_count(value: object) -> bool:
    return type(value) is int and value >= 0


def texts_in(event: Event, key: str) -> list[str]:
    texts = event.data.get(key) or []
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise Refusal(f"{key} of {event.type} must be a list of texts")
    return texts


class Form(NamedTuple):
    rate: int
    width: int  # bytes
    channels: int

    @classmethod
    def of(cls, event: Event) -> Self:
        width, channels = event.data.get("width"), event.data.get("channels")
        if width not in (2, 3, 4) or channels not in range(1, MAX_CHANNELS + 1):
            raise Refusal(f"{event.type} needs a width of 2, 3 or 4 bytes and 1 to {MAX_CHANNELS} channels")
        return cls(checked_rate(event.data.get("rate")), int(width or 0), int(channels or 0))

    def take_rows(self, pcm: bytearray) -> NDArray[Any]:
        """Removes the whole samples, and gives them as [samples, channels]."""
        end = len(pcm) - len(pcm) % (self.width * self.channels)
        values = np.frombuffer(pcm[:end], np.uint8).reshape(-1, self.width)
        del pcm[:end]
        return np.pad(values, ((0, 0), (4 - self.width, 0))).view("<i4").reshape(-1, self.channels)
