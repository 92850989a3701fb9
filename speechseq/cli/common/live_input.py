"""The audio source of `listen`, `wake` and `record`, and ending it cleanly on Ctrl-C."""

import os
import queue
import signal
import stat
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

from speechseq.arrays import Floats
from speechseq.audio.containers.frames import RawBlock
from speechseq.audio.decoding import AudioFile
from speechseq.audio.microphone import Microphone, find_input
from speechseq.audio.units import FRAME_SECONDS, SAMPLE_RATE
from speechseq.cli.common import console
from speechseq.errors import SpeechseqError
from speechseq.live.listening import Listening

# Shorter than a block, so that a closed pipe whose writer goes on in real time is seen to be empty.
_POLL_SECONDS = 0.05
# What was spoken before Ctrl-C may still lie in a pipe's buffers, which hold no more than this.
_PIPE_SECONDS = 15


class Closable(Protocol):
    def close(self) -> None: ...


class FileInput:
    """A file or pipe that can be closed like a microphone, even while its read is blocked."""

    def __init__(self, file: AudioFile, is_pipe: bool) -> None:
        self._file, self.is_pipe = file, is_pipe
        self._closed = threading.Event()
        self._blocks = queue.Queue[RawBlock | Exception | None](maxsize=16)

    def close(self) -> None:
        self._closed.set()

    def __iter__(self) -> Iterator[Floats]:
        left = _PIPE_SECONDS * SAMPLE_RATE if self.is_pipe else 0
        # Converted here: soxr reports a leak if the reader, blocked at exit, still holds a resampler.
        for block in self._file.converted(self._arrivals()):
            if self._closed.is_set() and (left := left - len(block)) < 0:
                return
            yield block

    def _arrivals(self) -> Iterator[RawBlock]:
        threading.Thread(target=self._read, daemon=True).start()
        while True:
            try:
                block = self._blocks.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                if self._closed.is_set():
                    return
                continue
            if block is None:
                return
            if isinstance(block, Exception):
                raise block
            yield block

    def _read(self) -> None:
        try:
            for block in self._file.raw_blocks():
                self._blocks.put(block)
            self._blocks.put(None)
        except Exception as error:
            self._blocks.put(error)


def choose_source(
    mic: str | None,
    file: str | None,
    reopen: bool = False,
    track: int | None = None,
    language: str | None = None,
) -> Microphone | FileInput:
    """A wrong name fails here, before a model is loaded."""
    if file is None:
        if track:
            raise SpeechseqError("--track needs --input, since only a file has tracks")
        find_input(mic)
        return Microphone(mic, reopen=reopen)
    if mic is not None:
        raise SpeechseqError("give --mic or --input, not both")
    opened = console.standard_input() if file == "-" else file
    mode = os.stat(opened if isinstance(opened, str) else opened.fileno()).st_mode  # noqa: PTH116
    audio = AudioFile(opened, block_seconds=FRAME_SECONDS, track=track, language=language)
    return FileInput(audio, is_pipe=not stat.S_ISREG(mode))


@contextmanager
def pausing_on_signals() -> Iterator[Callable[[Listening], None]]:
    """SIGUSR1 pauses and SIGUSR2 resumes. One that comes while the model loads is kept for later."""
    listening: Listening | None = None
    is_paused = False

    def obey(given: Listening | None) -> None:
        nonlocal listening
        listening = given
        if given:
            (given.pause if is_paused else given.resume)()

    def switch(number: int, _: object) -> None:
        nonlocal is_paused
        is_paused = number == numbers[0]
        obey(listening)

    numbers = [] if sys.platform == "win32" else [signal.SIGUSR1, signal.SIGUSR2]
    previous = {number: signal.signal(number, switch) for number in numbers}
    try:
        yield obey
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextmanager
def closing_on_interrupt(source: Closable, doing: str) -> Iterator[threading.Event]:
    """The first Ctrl-C or SIGTERM ends the audio, so that its last words come out. A second ends us."""
    previous: dict[int, Callable[..., object] | int | None] = {}
    was_interrupted = threading.Event()

    def restore() -> None:
        for number, handler in previous.items():
            signal.signal(number, handler)

    def interrupted(*_: object) -> None:
        restore()
        was_interrupted.set()
        source.close()

    numbers = [signal.SIGINT, signal.SIGTERM]
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as by nohup
        numbers.append(signal.SIGHUP)
    for number in numbers:
        previous[number] = signal.signal(number, interrupted)
    if isinstance(source, Microphone):
        console.say(f"{doing}. Press Ctrl-C to stop.")
    try:
        yield was_interrupted
    finally:
        restore()
