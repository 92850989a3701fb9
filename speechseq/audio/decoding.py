"""Files of any format that FFmpeg knows, as blocks of 16 kHz mono."""

import io
import os
import shutil
import tempfile
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import IO

import av
import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.containers.frames import DAMAGE, RawBlock, Sound, TrackReader
from speechseq.audio.containers.parts import Part, Pipe, PipePart, split_into_parts
from speechseq.audio.containers.tracks import check_track, choose_track, describe_choice
from speechseq.audio.inspection import Inspection
from speechseq.audio.samples import Converter, check_channel_count
from speechseq.audio.units import SAMPLE_RATE
from speechseq.errors import AudioError, cause_of

File = str | os.PathLike[str] | IO[bytes]

BLOCK_SECONDS, _PIPE_BLOCK_SECONDS = 20, 2
# Large packets, of which few need be searched for a compressed stream that poses as PCM.
_WAV_OPTIONS = {"max_size": "32768", "max_probe_packets": "4"}
_HEAD_BYTES = 12
_MOST_UNREADABLE_PARTS = 20


class AudioFile:
    """Iterate once for the samples; the file is opened only then. Errors name it and the cause.

    `track` counts from 1. Without it, a track tagged with the code `language` is read, or the default one.
    """

    def __init__(
        self,
        file: File,
        block_seconds: float | None = None,
        *,
        track: int | None = None,
        language: str | None = None,
    ) -> None:
        check_track(track)
        self._file, self._track, self._language = file, track, language
        self._block_seconds = block_seconds
        name = file if isinstance(file, str | os.PathLike) else getattr(file, "name", None)
        self._inspection = Inspection(os.fspath(name) if isinstance(name, str | os.PathLike) else "the input")
        # As the headers read so far state it: known once iteration has begun, and never for some pipes.
        self.duration: float | None = None

    @property
    def name(self) -> str:
        return self._inspection.name

    @name.setter
    def name(self, name: str) -> None:
        self._inspection.name = name

    @property
    def is_stored(self) -> bool:
        return isinstance(self._file, str | os.PathLike) and os.path.isfile(self._file)  # noqa: PTH113

    @property
    def warnings(self) -> tuple[str, ...]:
        """Complete once iteration has ended."""
        return self._inspection.warnings

    def __iter__(self) -> Iterator[Floats]:
        with closing(self.raw_blocks()) as blocks:
            yield from self.converted(blocks)

    def raw_blocks(self) -> Generator[RawBlock, None, None]:
        """The half of iteration that may wait for a pipe. Its errors are named by `converted`."""
        with ExitStack() as resources:
            yield from resources.enter_context(closing(self._frames(*self._open(resources))))

    def converted(self, blocks: Iterable[RawBlock]) -> Iterator[Floats]:
        converter, form = Converter(SAMPLE_RATE), (0, 0, "")
        with self._naming_errors():
            for block in blocks:
                if isinstance(block, float):
                    yield converter.finish()  # or the sound that it holds would come after the silence
                    converter, form = Converter(SAMPLE_RATE), (0, 0, "")
                    yield from _silence(block)
                    continue
                if block.form != form:
                    yield converter.finish()
                    converter, form = Converter(block.form[0], self._inspection), block.form
                yield converter.feed_rows(block.samples.T)
            yield converter.finish()
            self._inspection.finish()

    @contextmanager
    def channels(self) -> Iterator[list["_Channel"]]:
        """Each as a recording of its own, to be read in turn. A pipe is first copied to a temporary file."""
        with ExitStack() as resources:
            with self._naming_errors():
                file, head = self._open(resources, must_seek=True)
                # A broadcast can gain channels midway, so all of it is looked at.
                frames = self._frames(file, head)
                count = max((frame.form[1] for frame in frames if isinstance(frame, Sound)), default=1)
                check_channel_count(count)

            def blocks(channel: int) -> Iterator[Floats]:
                with closing(self._frames(file, head)) as frames:
                    yield from self.converted(_one_channel(frame, channel) for frame in frames)

            yield [_Channel(blocks(channel), self.duration) for channel in range(count)]

    def _frames(self, file: IO[bytes] | Pipe, head: bytes) -> Generator[RawBlock, None, None]:
        warn, seconds, has_samples = self._inspection.warn, 0.0, False
        failures: list[Exception] = []
        for part in split_into_parts(file, head, warn):
            try:
                for frame in self._read_part(part, head, seconds):
                    seconds += frame if isinstance(frame, float) else frame.seconds
                    yield frame
                has_samples = True
            except (av.FFmpegError, AudioError) as error:
                failures.append(error)
                if len(failures) == _MOST_UNREADABLE_PARTS:
                    break
        if failures and not has_samples:
            raise failures[0]
        if failures:
            warn(DAMAGE)

    def _read_part(self, part: Part, head: bytes, start_seconds: float) -> Iterator[RawBlock]:
        # A playlist must not make us read other files or the network.
        options = {"protocol_whitelist": "none"}
        seconds = self._block_seconds or _PIPE_BLOCK_SECONDS
        if isinstance(part, Pipe | PipePart):
            options |= {"probesize": "4096", "analyzeduration": "100000"}  # or live audio waits
        elif not self._block_seconds:
            seconds = BLOCK_SECONDS
            options |= _WAV_OPTIONS if head.startswith(b"RIFF") else {}
        with av.open(part, "r", container_options=options, metadata_errors="replace") as container:
            tracks = container.streams.audio
            track = choose_track(tracks, self._track, self._language)
            if len(tracks) > 1 and self._track is None:
                self._inspection.warn(describe_choice(tracks, track))
            reader = TrackReader(container, track, head.startswith(b"RIFX"), seconds, self._inspection.warn)
            stated = reader.duration
            self.duration = start_seconds + stated if stated and not isinstance(part, PipePart) else None
            yield from reader

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except (av.InvalidDataError, av.EOFError) as error:
            raise AudioError(f"{self.name}: not audio or video, or too damaged to read") from error
        except (av.FFmpegError, OSError, AudioError) as error:
            raise AudioError(f"{self.name}: {cause_of(error)}") from error

    def _open(self, resources: ExitStack, must_seek: bool = False) -> tuple[IO[bytes] | Pipe, bytes]:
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
            return Pipe(head, file), head
        # MP4 usually keeps its index at the end, which cannot be reached in a pipe.
        copy = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        copy.write(head)
        shutil.copyfileobj(file, copy)
        return copy, head


class _Channel:
    name = "a channel"
    warnings = ()  # they are the file's

    def __init__(self, blocks: Iterator[Floats], duration: float | None) -> None:
        self._blocks, self.duration = blocks, duration

    def __iter__(self) -> Iterator[Floats]:
        return self._blocks


def _one_channel(block: RawBlock, channel: int) -> RawBlock:
    if isinstance(block, float):
        return block
    if channel >= len(block.samples):
        return Sound(np.zeros((1, block.samples.shape[1]), np.float32), block.form)
    return Sound(block.samples[channel : channel + 1], block.form)


def _silence(duration: float) -> Iterator[Floats]:
    samples = round(duration * SAMPLE_RATE)
    for start in range(0, samples, SAMPLE_RATE):
        yield np.zeros(min(SAMPLE_RATE, samples - start), np.float32)
