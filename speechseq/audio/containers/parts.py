"""A file as the parts that FFmpeg reads whole, since it stops where one stream or stated size ends.

Chained Ogg streams and files that were joined end to end are a part each. A header that states too few
samples is corrected on the way, and one that states too many is reported.
"""

import io
import os
import re
from collections.abc import Callable, Iterator
from typing import IO

from speechseq.audio.containers.frames import CUT_SHORT
from speechseq.audio.containers.headers import (
    DataChunk,
    find_data_chunk,
    find_sequel,
    is_cut_avi_or_asf,
    measure_mp4,
    starts_file,
)

_STALE = "has a header that states too little audio; all of it was read"
# How files begin, in formats where these bytes stand nowhere else.
_OPENINGS = (
    [b"OggS\x00\x02" + bytes(8)],  # a stream's first page: version 0, the flag for that, and position 0
    [b"FLV\x01%c\x00\x00\x00\x09" % contents + bytes(4) for contents in (1, 4, 5)],
    [bytes.fromhex("3026b2758e66cf11a6d900aa0062ce6c")],  # WMA and WMV
    [b".RMF\x00\x00\x00\x12"],
    [b"TTA1\x01\x00"],
    [b"Creative Voice File\x1a"],
)
# Ogg streams that play together begin on consecutive pages, which are shorter than this.
_OGG_FIRST_PAGE_BYTES = 200
_BLOCK_BYTES = 2**16


class Pipe:
    """A file that cannot seek, in which one can look ahead."""

    def __init__(self, head: bytes, file: IO[bytes]) -> None:
        self.position = 0
        self._ahead = bytearray(head)
        # `read` on a buffered pipe waits until all that was asked for has come.
        self._read = getattr(file, "read1", file.read)

    def read(self, size: int) -> bytes:
        taken = bytes(self._ahead[:size]) or self._read(size) or b""
        del self._ahead[:size]
        self.position += len(taken)
        return taken

    def put_back(self, taken: bytes) -> None:
        self._ahead[:0] = taken
        self.position -= len(taken)

    def peek(self, position: int, size: int) -> bytes:
        start = position - self.position
        while len(self._ahead) < start + size and (more := self._read(_BLOCK_BYTES)):
            self._ahead += more
        return bytes(self._ahead[start : start + size])

    def pass_on(self, end: int | None = None) -> Iterator[bytes]:
        while end is None or self.position < end:
            if not (
                block := self.read(_BLOCK_BYTES if end is None else min(_BLOCK_BYTES, end - self.position))
            ):
                return
            yield block


class PipePart:
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._rest = blocks, b""

    def read(self, size: int) -> bytes:
        block = self._rest or next(self._blocks, b"")
        self._rest = block[size:]
        return block[:size]


class FilePart(io.RawIOBase):
    """The bytes from `start` to `end`, with `patch` in place of those at `patch_offset` among them."""

    def __init__(
        self, file: IO[bytes], start: int, end: int, patch_offset: int = 0, patch: bytes = b""
    ) -> None:
        self._file, self._start, self._size = file, start, end - start
        self._patch_offset, self._patch = patch_offset, patch
        self._position = 0
        self.name = getattr(file, "name", "")  # FFmpeg knows some formats only by their suffix

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(offset + (0, self._position, self._size)[whence], 0)
        return self._position

    def read(self, size: int = -1) -> bytes:
        block = self.read_at(self._position, self._size if size < 0 else size)
        self._position += len(block)
        return block

    def read_at(self, offset: int, size: int) -> bytes:
        if offset >= self._size:
            return b""
        self._file.seek(self._start + offset)
        block = self._file.read(min(size, self._size - offset))
        first = self._patch_offset - offset
        if not -len(self._patch) < first < len(block):
            return block
        patch, first = self._patch[max(-first, 0) :], max(first, 0)
        return (block[:first] + patch + block[first + len(patch) :])[: len(block)]


Part = IO[bytes] | FilePart | Pipe | PipePart


def split_into_parts(file: IO[bytes] | Pipe, head: bytes, warn: Callable[[str], None]) -> Iterator[Part]:
    """Each is to be read before the next is asked for."""
    openings = next((forms for forms in _OPENINGS if forms[0][:4] == head[:4]), None)
    has_chunks = starts_file(lambda *_: head, 0)
    if isinstance(file, Pipe):
        if not (openings or has_chunks):
            yield file
            return
        while file.peek(file.position, 1):
            yield PipePart(blocks := _pass_link(file, openings) if openings else _pass_chunks(file, warn))
            for _ in blocks:  # what FFmpeg left
                pass
    elif has_chunks:
        yield from _split_chunks(file, warn)
    elif head[4:8] == b"ftyp":
        yield from _split_mp4(file, warn)
    else:
        size = file.seek(0, os.SEEK_END)
        if is_cut_avi_or_asf(FilePart(file, 0, size).read_at, size):
            warn(CUT_SHORT)
        file.seek(0)
        yield from _split_chain(file, openings) if openings else [file]


def _split_chain(file: IO[bytes], openings: list[bytes]) -> Iterator[FilePart]:
    start, size = 0, file.seek(0, os.SEEK_END)
    while start < size:
        file.seek(start)
        if not (length := sum(map(len, _pass_link(Pipe(b"", file), openings)))):
            return
        yield FilePart(file, start, start + length)
        start += length


def _pass_link(pipe: Pipe, openings: list[bytes]) -> Iterator[bytes]:
    """Up to the next opening. Stated sizes are not followed, since the last piece may have been cut off."""
    latest_start, pattern = pipe.position, re.compile(b"|".join(map(re.escape, openings)))
    beginnings = tuple(opening[:count] for opening in openings for count in range(1, len(opening)))
    for block in pipe.pass_on():
        first, searched = pipe.position - len(block), block
        # Looking ahead waits, so only where an opening may lie across the edge.
        if block.endswith(beginnings):
            searched += pipe.peek(pipe.position, len(openings[0]) - 1)
        for found in map(re.Match.start, pattern.finditer(searched)):
            if first + found - latest_start > _OGG_FIRST_PAGE_BYTES:
                pipe.put_back(block[found:])
                yield block[:found]
                return
            latest_start = first + found
        yield block


def _split_mp4(file: IO[bytes], warn: Callable[[str], None]) -> Iterator[FilePart]:
    start, size = 0, file.seek(0, os.SEEK_END)
    while start < size:
        length = measure_mp4(FilePart(file, start, size).read_at) or size - start
        if start + length > size:
            warn(CUT_SHORT)
        yield FilePart(file, start, min(start + length, size))
        start += length


def _split_chunks(file: IO[bytes], warn: Callable[[str], None]) -> Iterator[FilePart]:
    start, size = 0, file.seek(0, os.SEEK_END)
    while True:
        rest = FilePart(file, start, size)
        data = find_data_chunk(rest.read_at)
        if data and data.is_cut_at(size - start):
            warn(CUT_SHORT)
        if not data or (sequel := find_sequel(rest.read_at, data)) is None:
            yield rest
            return
        if not starts_file(rest.read_at, sequel):
            _report_stale(data, warn)
            yield FilePart(file, start, size, data.size_offset, data.restate(size - start))
            return
        yield FilePart(file, start, start + sequel)
        start += sequel


def _pass_chunks(pipe: Pipe, warn: Callable[[str], None]) -> Iterator[bytes]:
    """One file's header and samples. Where they end shows only when they have passed."""
    start = pipe.position

    def read(offset: int, size: int) -> bytes:
        return pipe.peek(start + offset, size)

    if not (data := find_data_chunk(read)):
        yield from pipe.pass_on()
        return
    header, patch = b"".join(pipe.pass_on(start + data.start)), data.restate(None)
    yield header[: data.size_offset] + patch + header[data.size_offset + len(patch) :]
    yield from pipe.pass_on(start + data.end)
    if pipe.position < start + data.end:
        if data.is_cut_at(pipe.position - start):
            warn(CUT_SHORT)
        return
    sequel = find_sequel(read, data)
    if sequel is not None and not starts_file(read, sequel):
        _report_stale(data, warn)
        yield from pipe.pass_on()
    for _ in pipe.pass_on(None if sequel is None else start + sequel):
        pass


def _report_stale(data: DataChunk, warn: Callable[[str], None]) -> None:
    if data.end > data.start:  # a size of 0 is how some programs say that they do not know
        warn(_STALE)
