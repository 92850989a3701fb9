"""Where the samples of a WAV, RF64, Wave64, AIFF or CAF file begin, and what size its header gives them."""

import re
import struct
from collections.abc import Callable
from typing import NamedTuple

# `read(offset, count)`, from the start of the file. It gives fewer bytes only at the end.
ReadAt = Callable[[int, int], bytes]

_LONGEST_HEADER_BYTES = 2**24
_MOST_CHUNKS = 100
_LARGEST_TRAILER_BYTES = 2**26
# Writers leave a little padding, or an ID3v1 tag.
_MOST_STRAY_BYTES = 512
_CHUNK_NAME = re.compile(rb"[A-Za-z_][\w ]{3}")
_TAG = re.compile(rb"ID3[\x02-\x04]\x00|APETAGEX")
_RF64_SIZE_OFFSET = 28


class _Layout(NamedTuple):
    signature: bytes
    first_chunk: int
    name_bytes: int
    size_format: str
    alignment: int
    data_name: bytes
    largest_size: int  # that FFmpeg takes
    size_includes_header: bool = False

    @property
    def header_bytes(self) -> int:
        return self.name_bytes + struct.calcsize(self.size_format)


_LAYOUTS = (
    _Layout(rb"RIFF....WAVE", 12, 4, "<I", 2, b"data", 2**32 - 1),
    _Layout(rb"RIFX....WAVE", 12, 4, ">I", 2, b"data", 2**32 - 1),
    _Layout(rb"(RF|BW)64....WAVE", 12, 4, "<I", 2, b"data", 2**48),
    _Layout(rb"riff\x2e\x91\xcf\x11", 40, 16, "<Q", 8, b"data", 2**48, size_includes_header=True),
    _Layout(rb"FORM....AIF[FC]", 12, 4, ">I", 2, b"SSND", 2**31 - 1),
    _Layout(rb"caff\x00\x01", 8, 4, ">Q", 1, b"data", 2**48),
)


class DataChunk(NamedTuple):
    layout: _Layout
    start: int
    end: int  # as stated
    size_offset: int
    size_format: str

    def restate(self, end: int | None) -> bytes:
        """The bytes at `size_offset` for samples that go on to `end`, or without end."""
        size = self.layout.largest_size
        if end is not None:
            size = min(end - self.start + self.layout.header_bytes * self.layout.size_includes_header, size)
        return struct.pack(self.size_format, size)


def find_data_chunk(read: ReadAt) -> DataChunk | None:
    if not (layout := _match_layout(head := read(0, 12))):
        return None
    offset = layout.first_chunk
    for _ in range(_MOST_CHUNKS):
        if offset > _LONGEST_HEADER_BYTES or not (chunk := _read_chunk(read, offset, layout)):
            break
        name, start, end = chunk
        if name == layout.data_name:
            if head[2:4] != b"64":
                return DataChunk(layout, start, end, offset + layout.name_bytes, layout.size_format)
            end = start + int.from_bytes(read(_RF64_SIZE_OFFSET, 8), "little")
            return DataChunk(layout, start, end, _RF64_SIZE_OFFSET, "<Q")
        offset = end + -end % layout.alignment
    return None


def find_sequel(read: ReadAt, data: DataChunk) -> int | None:
    """Where what follows the stated samples leads: to another file's start, or None if to no more sound.

    It is `data.end` itself, with no file there, if the samples go on. A recorder that is killed, or whose
    file passes 4 GB, leaves such a header.
    """
    layout, offset = data.layout, data.end
    for count in range(_MOST_CHUNKS):
        # Not every writer pads a chunk of odd size.
        places = (offset + -offset % layout.alignment, offset)
        for place in places:
            if starts_file(read, place):
                return place
        chunks = (_read_chunk(read, place, layout) for place in places)
        ends = [end for name, start, end in filter(None, chunks) if _is_trailer(name, end - start)]
        if not ends:
            is_tag = any(_TAG.match(read(place, 8)) for place in places)
            return None if count or is_tag or not read(offset + _MOST_STRAY_BYTES, 1) else data.end
        offset = ends[0]
    return None


def starts_file(read: ReadAt, offset: int) -> bool:
    return _match_layout(read(offset, 12)) is not None


def _match_layout(head: bytes) -> _Layout | None:
    return next((layout for layout in _LAYOUTS if re.match(layout.signature, head, re.DOTALL)), None)


def _read_chunk(read: ReadAt, offset: int, layout: _Layout) -> tuple[bytes, int, int] | None:
    """Its name, and where its content starts and ends."""
    if len(header := read(offset, layout.header_bytes)) < layout.header_bytes:
        return None
    [size] = struct.unpack(layout.size_format, header[layout.name_bytes :])
    start = offset + len(header)
    return header[:4], start, max((offset if layout.size_includes_header else start) + size, start)


def _is_trailer(name: bytes, size: int) -> bool:
    return bool(_CHUNK_NAME.fullmatch(name)) and size < _LARGEST_TRAILER_BYTES
