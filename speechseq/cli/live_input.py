"""The audio source of `listen`, `wake` and `record`, and ending it cleanly on Ctrl-C."""

import queue
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from speechseq.arrays import Floats
from speechseq.audio.decoding import AudioFile
from speechseq.audio.microphone import Microphone, find_input
from speechseq.audio.units import FRAME_SECONDS
from speechseq.cli import console
from speechseq.errors import SpeechseqError

_POLL_SECONDS = 0.1


class FileInput:
    """A file or pipe that can be closed like a microphone, even while its read is blocked."""

    def __init__(self, file: AudioFile) -> None:
        self._file = file
        self._closed = threading.Event()
        self._blocks = queue.Queue[Floats | Exception | None](maxsize=16)

    def close(self) -> None:
        self._closed.set()

    def __iter__(self) -> Iterator[Floats]:
        threading.Thread(target=self._read, daemon=True).start()
        while not self._closed.is_set():
            with suppress(queue.Empty):
                if (block := self._blocks.get(timeout=_POLL_SECONDS)) is None:
                    return
                if isinstance(block, Exception):
                    raise block
                yield block

    def _read(self) -> None:
        try:
            for block in self._file:
                self._blocks.put(block)
            self._blocks.put(None)
        except Exception as error:
            self._blocks.put(error)


def choose_source(mic: str | None, file: str | None, reopen: bool = False) -> Microphone | FileInput:
    """A wrong name fails here, before a model is loaded."""
    if file is None:
        find_input(mic)
        return Microphone(mic, reopen=reopen)
    if mic is not None:
        raise SpeechseqError("give --mic or --input, not both")
    if file != "-":
        Path(file).stat()
    return FileInput(
        AudioFile(console.standard_input() if file == "-" else file, block_seconds=FRAME_SECONDS)
    )


@contextmanager
def closing_on_interrupt(source: Microphone | FileInput, doing: str) -> Iterator[threading.Event]:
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

    for number in (signal.SIGINT, signal.SIGTERM):
        previous[number] = signal.signal(number, interrupted)
    if isinstance(source, Microphone):
        console.say(f"{doing}. Press Ctrl-C to stop.")
    try:
        yield was_interrupted
    finally:
        restore()
