"""The audio between a wake phrase and its detection, for the transcription that goes on from it.

Home Assistant transcribes on a new connection, from the first chunk that it did not send for detection.
Nothing there names the satellite, and all satellites share its address, so the audio itself has to show
which stream it continues.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speechseq.audio.continuity import SEAM_SAMPLES, measure_continuity
from speechseq.audio.units import SAMPLE_RATE
from speechseq.servers.protocols.wyoming_frames import Form

FORM = Form(SAMPLE_RATE, 2, 1)  # what Home Assistant sends, and what the seam's constants are for
_LIFETIME_SECONDS = 5.0
_LAST_CHUNKS_SECONDS = 0.5  # for them to arrive on the other connection
_MOST_OFFERS = 32
_MOST_TRIES = 8  # for each offer, so that it cannot be had by guessing
_MOST_BYTES = 20 * SAMPLE_RATE * FORM.width
# Audio that is sent again is found by its beginning, which must vary, and is then compared further.
_PROBE_BYTES, _LEAST_PROBE_CHANGES, _COMPARED_BYTES = 128, 16, SAMPLE_RATE * FORM.width

# Reads until it has that many bytes or the audio has ended, and gives all that it has.
ReadBeginning = Callable[[int], Awaitable[bytes]]


class WakeAudio:
    """The recent past of one stream in which phrases are detected."""

    def __init__(self) -> None:
        self.has_ended = asyncio.Event()
        self._pcm, self._forgotten_bytes = bytearray(), 0

    def hear(self, pcm: bytes) -> None:
        self._pcm += pcm
        excess = max(len(self._pcm) - _MOST_BYTES, 0)
        del self._pcm[:excess]
        self._forgotten_bytes += excess

    def copy_from(self, seconds: float) -> bytes:
        """Whole samples, or none if their beginning is forgotten."""
        start = round(seconds * SAMPLE_RATE) * FORM.width - self._forgotten_bytes
        pcm = bytes(self._pcm[start:]) if start >= 0 else b""
        return pcm[: len(pcm) - len(pcm) % FORM.width]


class _Offer(NamedTuple):
    peer: str
    phrase_end: float
    expiry: asyncio.TimerHandle
    tries: int = 0


class Handovers:
    """Shared by the connections of one port. An offer is taken once, and only from its own address."""

    def __init__(self) -> None:
        self._offers: dict[WakeAudio, _Offer] = {}

    def offer(self, peer: str, audio: WakeAudio, phrase_end: float) -> None:
        self._withdraw(audio)
        if len(self._offers) >= _MOST_OFFERS:
            self._withdraw(next(iter(self._offers)))
        expiry = asyncio.get_running_loop().call_later(_LIFETIME_SECONDS, self._withdraw, audio)
        self._offers[audio] = _Offer(peer, phrase_end, expiry)

    async def claim(self, peer: str, read_beginning: ReadBeginning) -> bytes:
        """The audio that a stream has missed since its phrase, or none."""
        if not self._find_streams(peer):
            return b""
        await read_beginning(SEAM_SAMPLES * FORM.width)
        with suppress(TimeoutError):
            async with asyncio.timeout(_LAST_CHUNKS_SECONDS):
                for audio in self._find_streams(peer):
                    await audio.has_ended.wait()
        fitting = []
        for audio in self._find_streams(peer):
            # While this client is waited for, offers can expire or be taken.
            if (offer := self._offers.get(audio)) and offer.tries < _MOST_TRIES:
                self._offers[audio] = offer._replace(tries=offer.tries + 1)
                if missed := await _find_missed(audio.copy_from(offer.phrase_end), read_beginning):
                    fitting.append((audio, missed))
        if len(fitting) != 1:
            return b""
        [(audio, missed)] = fitting
        return missed if self._withdraw(audio) else b""

    def _find_streams(self, peer: str) -> list[WakeAudio]:
        return [audio for audio, offer in self._offers.items() if offer.peer == peer]

    def _withdraw(self, audio: WakeAudio) -> bool:
        if offer := self._offers.pop(audio, None):
            offer.expiry.cancel()
        return offer is not None


async def _find_missed(heard: bytes, read_beginning: ReadBeginning) -> bytes:
    """What of `heard` comes before the new stream, if that repeats a part of it or goes on from its end."""
    beginning = await read_beginning(SEAM_SAMPLES * FORM.width)
    probe = beginning[:_PROBE_BYTES]
    if np.count_nonzero(np.diff(_samples_of(probe))) >= _LEAST_PROBE_CHANGES:
        start = heard.find(probe)
        if start >= 0 and start % FORM.width == 0:
            overlap = heard[start : start + _COMPARED_BYTES]
            repeated = (await read_beginning(len(overlap)))[: len(overlap)]
            return heard[:start] if overlap.startswith(repeated) else b""
    return heard if measure_continuity(_samples_of(heard), _samples_of(beginning)) > 0 else b""


def _samples_of(pcm: bytes) -> NDArray[np.int16]:
    return np.frombuffer(pcm, "<i2", len(pcm) // FORM.width)
