"""Capture from a microphone, through PortAudio."""

import logging
import queue
import threading
from collections.abc import AsyncIterator, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple, Self

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.samples import Converter
from speechseq.audio.units import SAMPLE_RATE
from speechseq.errors import AudioError, cause_of
from speechseq.threads import in_thread

_BLOCK_SECONDS = 0.04
_QUEUE_SECONDS = 120
# A device that has delivered nothing for this long is gone.
_STALL_SECONDS = 3.0
_POLL_SECONDS = 0.1
_RETRY_SECONDS = 1
# ALSA devices that follow the desktop's choice by themselves. Listing devices anew would only delay them.
_SOUND_SERVERS = ("default", "pipewire", "pulse")
_log = logging.getLogger(__name__)


class InputDevice(NamedTuple):
    number: int
    name: str
    channels: int
    rate: int
    is_default: bool

    @property
    def lasting_name(self) -> str:
        """Its number, and that of its card, change when it comes back."""
        return self.name.partition(" (hw:")[0]


class Microphone:
    """Blocks of float samples at 16 kHz, for `for` or `async for`. The device is open only during the loop.

    `device` is a number or part of a name from `speechseq devices`; without it, the system's default.
    With `reopen`, a device that goes away is waited for. That restarts PortAudio, and so ends any other
    sounddevice stream in the process.
    """

    sample_rate = SAMPLE_RATE

    def __init__(self, device: str | int | None = None, *, reopen: bool = False) -> None:
        self._device, self._reopen = device, reopen
        self._closed = threading.Event()

    def close(self) -> None:
        """End the loop after what has been captured. Safe from any thread or a signal handler."""
        self._closed.set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Generator[Floats, None, None]:
        """Each block is all that was captured since the last, so its length shows how far behind we are."""
        device = find_input(self._device)
        wanted = None if self._device is None else device.lasting_name
        has_worked = is_lost = False
        while not self._closed.is_set():
            try:
                if is_lost:
                    _restart_portaudio()
                    device = find_input(wanted)
                with closing(self._captured(device)) as blocks:
                    for block in blocks:
                        if len(block):
                            if is_lost:
                                _log.info("The microphone is back.")
                            has_worked, is_lost = True, False
                        yield block
            except AudioError as error:
                if not (self._reopen and has_worked):
                    raise
                if not is_lost:
                    _log.warning("%s Waiting for it.", error)
                is_lost = True
                yield np.zeros(_RETRY_SECONDS * SAMPLE_RATE, np.float32)  # ends whatever was being said
                self._closed.wait(_RETRY_SECONDS)

    def _captured(self, device: InputDevice) -> Generator[Floats, None, None]:
        capture, converter = _Capture(device), Converter(device.rate)
        with capture.running():
            while not self._closed.is_set():
                yield converter.feed(capture.take())
        yield converter.feed(capture.take(wait=False))
        yield converter.finish()

    def __aiter__(self) -> AsyncIterator[Floats]:
        return in_thread(iter(self))


class PluggedMicrophone(Microphone):
    """Looks among the devices that are plugged in when its loop starts, which may restart PortAudio.

    A device that was chosen by its number is given whole, and found again by name if the numbers change.
    """

    def __init__(self, wanted: InputDevice | str | None) -> None:
        super().__init__()
        self._wanted = wanted

    def __iter__(self) -> Generator[Floats, None, None]:
        self._device = self._find().number
        yield from super().__iter__()

    def _find(self) -> InputDevice:
        wanted = self._wanted
        name = wanted.lasting_name if isinstance(wanted, InputDevice) else wanted
        with suppress(AudioError):
            if (device := find_input(name)).name in _SOUND_SERVERS:
                return device
        _restart_portaudio()
        # Windows gives one name to a device under each of its drivers.
        same = (d for d in input_devices() if isinstance(wanted, InputDevice) and d[:2] == wanted[:2])
        return next(same, None) or find_input(name)


def input_devices() -> list[InputDevice]:
    sounddevice = portaudio()
    default = sounddevice.default.device[0]
    devices = [
        InputDevice(number, about["name"], channels, round(about["default_samplerate"]), number == default)
        for number, about in enumerate(sounddevice.query_devices())
        if (channels := about["max_input_channels"])
    ]
    if not devices:
        raise AudioError("no microphone was found; connect one, and check that programs may use it")
    return devices


def find_input(wanted: str | int | None) -> InputDevice:
    devices = input_devices()
    if wanted is None:
        return max(devices, key=lambda device: device.is_default)
    text = str(wanted).strip().casefold()
    exact = [device for device in devices if text in (str(device.number), device.name.casefold())]
    matches = exact or [device for device in devices if text in device.name.casefold() and not text.isdigit()]
    if not matches:
        raise AudioError(f"no microphone matches {wanted!r}; 'speechseq devices' lists them")
    # Windows lists one device several times, with its name cut at different lengths.
    if any(not device.name.startswith(matches[0].name) for device in matches):
        raise AudioError(f"{wanted!r} matches {' and '.join(repr(d.name) for d in matches)}; give its number")
    return matches[0]


def portaudio() -> Any:
    try:
        import sounddevice
    except OSError as error:
        raise AudioError(
            "PortAudio is missing; on Debian or Ubuntu: sudo apt install libportaudio2"
        ) from error
    except Exception as error:  # importing it starts PortAudio, whose error class we cannot import
        raise AudioError(f"PortAudio could not start: {cause_of(error)}") from error
    return sounddevice


def _restart_portaudio() -> None:
    """It lists devices only as it starts, and sounddevice has no public way to do that again.

    For these two private calls, pyproject.toml bounds its version.
    """
    sounddevice = portaudio()
    sounddevice.stop()  # or its next `play` would close a stream that no longer exists
    with suppress(sounddevice.PortAudioError):  # the last start may have failed
        sounddevice._terminate()
    try:
        sounddevice._initialize()
    except sounddevice.PortAudioError as error:
        raise AudioError(f"PortAudio could not start: {error}") from error


class _Capture:
    def __init__(self, device: InputDevice) -> None:
        self._device = device
        self._channels = min(device.channels, 2)
        # Each block comes with the samples dropped before it, and whether the driver lost any.
        self._blocks = queue.Queue[tuple[Floats, int, bool]](round(_QUEUE_SECONDS / _BLOCK_SECONDS))
        self._dropped = 0
        self._idle_seconds = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        sounddevice = portaudio()
        try:
            stream = sounddevice.InputStream(
                device=self._device.number,
                samplerate=self._device.rate,
                channels=self._channels,
                dtype="float32",
                blocksize=round(self._device.rate * _BLOCK_SECONDS),
                latency=0.2,  # the driver's buffer: the network keeps every core busy
                callback=self._queue,
            )
            with closing(stream):
                stream.start()
                yield
        except sounddevice.PortAudioError as error:
            raise AudioError(f"the microphone {self._device.name!r} cannot be opened: {error}") from error

    def take(self, wait: bool = True) -> Floats:
        """All that is queued, after a short wait if that is nothing."""
        parts = [np.zeros((0, self._channels), np.float32)]
        try:
            while True:
                block, dropped, overflowed = self._blocks.get(wait and len(parts) == 1, _POLL_SECONDS)
                if dropped:
                    _log.warning(
                        "%.1f s of audio was lost: processing is too slow", dropped / self._device.rate
                    )
                    parts.append(np.zeros((dropped, self._channels), np.float32))  # keeps later times right
                if overflowed:
                    _log.warning("Some audio was lost: the microphone's buffer overflowed")
                parts.append(block)
        except queue.Empty:
            self._idle_seconds = self._idle_seconds + _POLL_SECONDS if len(parts) == 1 else 0.0
        if wait and self._idle_seconds >= _STALL_SECONDS:
            raise AudioError(
                f"the microphone {self._device.name!r} stopped delivering audio; was it unplugged?"
            )
        return np.concatenate(parts)

    def _queue(self, block: Floats, count: int, _time: object, status: Any) -> None:
        try:
            self._blocks.put_nowait((block.copy(), self._dropped, status.input_overflow))
            self._dropped = 0
        except queue.Full:
            self._dropped += count
