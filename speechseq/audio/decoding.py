"""Files of any format that FFmpeg knows, as blocks of 16 kHz mono."""

import io
import os
import shutil
import tempfile
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import IO, NamedTuple

import av
import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.samples import Converter, check_channel_count
from speechseq.audio.tracks import decoded
from speechseq.audio.units import SAMPLE_RATE
from speechseq.errors import AudioError, cause_of

File = str | os.PathLike[str] | IO[bytes]

_HEAD_BYTES = 12


class _Sound(NamedTuple):
    samples: np.ndarray  # [samples, channels]
    form: tuple[int, int, str]  # the rate, the channels and the sample format


# As the file holds it; a number is that many seconds of silence.
RawBlock = _Sound | float


class AudioFile:
    """Iterate once for the samples; the file is opened only then. Errors name it and the cause."""

    def __init__(self, file: File, block_seconds: float = 2.0) -> None:
        self._file = file
        self._block_seconds = block_seconds
        name = file if isinstance(file, str | os.PathLike) else getattr(file, "name", None)
        self.name = os.fspath(name) if isinstance(name, str | os.PathLike) else "the input"
        # As the header states it: known once iteration has begun, and never for some pipes.
        self.duration: float | None = None

    def __iter__(self) -> Iterator[Floats]:
        with closing(self.raw_blocks()) as blocks:
            yield from self.converted(blocks)

    def raw_blocks(self) -> Generator[RawBlock, None, None]:
        """The half of iteration that may wait for a pipe. Its errors are named by `converted`."""
        with ExitStack() as resources:
            yield from self._joined(resources.enter_context(closing(self._frames(*self._open(resources)))))

    def converted(self, blocks: Iterable[RawBlock]) -> Iterator[Floats]:
        converter, form = Converter(SAMPLE_RATE), (0, 0, "")
        with self._naming_errors():
            for block in blocks:
                if isinstance(block, float):
                    yield from _silence(block)
                    continue
                if block.form != form:
                    yield converter.finish()
                    converter, form = Converter(block.form[0]), block.form
                yield converter.feed(block.samples)
            yield converter.finish()

    @contextmanager
    def channels(self) -> Iterator[list["_Channel"]]:
        """Each as a recording of its own, to be read in turn. A pipe is first copied to a temporary file."""
        with ExitStack() as resources:
            with self._naming_errors():
                file, head = self._open(resources, must_seek=True)
                # A broadcast can gain channels midway, so all of it is looked at.
                frames = self._frames(file, head)
                count = max(frame.layout.nb_channels for frame in frames if not isinstance(frame, float))
                check_channel_count(count)

            def blocks(channel: int) -> Iterator[Floats]:
                with closing(self._frames(file, head, warn=False)) as frames:
                    yield from self.converted(self._joined(frames, channel))

            yield [_Channel(blocks(channel), self.duration) for channel in range(count)]

    def _frames(
        self, file: "IO[bytes] | _Pipe", head: bytes, warn: bool = True
    ) -> Generator[av.AudioFrame | float, None, None]:
        # A playlist must not make us read other files or the network.
        options = {"protocol_whitelist": "none"}
        if isinstance(file, _Pipe):
            options |= {"probesize": "4096", "analyzeduration": "100000"}  # or live audio waits
        else:
            file.seek(0)
        with av.open(file, "r", container_options=options, metadata_errors="replace") as container:
            self.duration = container.duration / av.time_base if container.duration else None
            yield from decoded(container, self.name, big_endian=head.startswith(b"RIFX"), warn=warn)

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except (av.InvalidDataError, av.EOFError) as error:
            raise AudioError(f"{self.name}: not audio or video, or too damaged to read") from error
        except (av.FFmpegError, OSError, AudioError) as error:
            raise AudioError(f"{self.name}: {cause_of(error)}") from error

    def _open(self, resources: ExitStack, must_seek: bool = False) -> tuple["IO[bytes] | _Pipe", bytes]:
        file = self._file
        if isinstance(file, str | os.PathLike):
            # Opened by us, because FFmpeg takes a name with a colon for a URL.
            file = resources.enter_context(Path(file).open("rb"))  # noqa: SIM115
        if isinstance(file, io.TextIOBase):
            raise AudioError("it is open as text; open it with 'rb'")
        head = b""
        while len(head) < _HEAD_BYTES and (more := file.read(_HEAD_BYTES - len(head))):
            head += more
        if not head:
            raise AudioError("it is empty")
        if file.seekable() and file.tell() == len(head):
            return file, head
        if head[4:8] != b"ftyp" and not must_seek:
            return _Pipe(head, file), head
        # MP4 usually keeps its index at the end, which cannot be reached in a pipe.
        copy = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        copy.write(head)
        shutil.copyfileobj(file, copy)
        return copy, head

    def _joined(
        self, frames: Iterator[av.AudioFrame | float], channel: int | None = None
    ) -> Iterator[RawBlock]:
        """Joins the small frames of a codec, since each conversion has a fixed cost."""
        form = (0, 0, "")
        held: list[np.ndarray] = []
        held_samples = 0

        def release() -> Iterator[_Sound]:
            nonlocal held_samples
            if held:
                yield _Sound(np.concatenate(held, axis=1).T, form)
            held.clear()
            held_samples = 0

        for frame in frames:
            if isinstance(frame, float):
                yield from release()
                yield frame
                continue
            # Joined MP3 files and broadcasts change these midway.
            if (new_form := (frame.sample_rate, frame.layout.nb_channels, frame.format.name)) != form:
                yield from release()
                form = new_form
            held.append(_channels_of(frame) if channel is None else _one_channel(frame, channel))
            held_samples += frame.samples
            if held_samples >= self._block_seconds * form[0]:
                yield from release()
        yield from release()


class _Channel:
    def __init__(self, blocks: Iterator[Floats], duration: float | None) -> None:
        self._blocks, self.duration = blocks, duration

    def __iter__(self) -> Iterator[Floats]:
        return self._blocks


class _Pipe:
    """A file that cannot seek, with the bytes already taken from it put back."""

    def __init__(self, head: bytes, file: IO[bytes]) -> None:
        self._head = head
        # `read` on a buffered pipe waits until all that was asked for has come.
        self._read = getattr(file, "read1", file.read)

    def read(self, size: int) -> bytes:
        taken, self._head = self._head[:size], self._head[size:]
        return taken or self._read(size)


def _channels_of(frame: av.AudioFrame) -> np.ndarray:
    """[channels, samples]."""
    channels = frame.layout.nb_channels
    values: np.ndarray
    if frame.format.name == "s64":  # the one that PyAV has no array for
        values = np.frombuffer(bytes(frame.planes[0]), np.int64, frame.samples * channels) / 2.0**63
    else:
        values = frame.to_ndarray()
    return values if frame.format.is_planar else values.reshape(-1, channels).T


def _one_channel(frame: av.AudioFrame, channel: int) -> np.ndarray:
    if channel >= frame.layout.nb_channels:
        return np.zeros((1, frame.samples), np.float32)
    return _channels_of(frame)[channel : channel + 1]


def _silence(duration: float) -> Iterator[Floats]:
    samples = round(duration * SAMPLE_RATE)
    for start in range(0, samples, SAMPLE_RATE):
        yield np.zeros(min(SAMPLE_RATE, samples - start), np.float32)
