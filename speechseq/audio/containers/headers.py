"""The sizes that a file states: of the samples in WAV, RF64, Wave64, AIFF or CAF, and of MP4, AVI and ASF."""

import re
import struct
from collections.abc import Callable
from typing import NamedTuple

from speechseq.audio.containers.signatures import identify_format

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
# A program that writes to a pipe states about the most that 31, 32 or 64 bits can hold.
_PLACEHOLDER_SIZES = (range(2 * 10**9, 2**31 + 2**16), range(2**32 - 2**16, 2**32), range(2**48, 2**64))
_MOST_BOXES = 100_000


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
_ASF = _Layout(b"\x30\x26\xb2\x75", 0, 16, "<Q", 1, b"\x36\x26\xb2\x75", 2**48, size_includes_header=True)


class DataChunk(NamedTuple):
    layout: _Layout
    start: int
    end: int  # as stated
    size_offset: int
    size_format: str

    def is_cut_at(self, end: int) -> bool:
        return _is_cut(self.start, self.end, end)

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


def measure_mp4(read: ReadAt) -> int | None:
    """Where its boxes end, by their stated sizes, at another file or the end. None if that does not show."""
    offset, has_index = 0, False
    for _ in range(_MOST_BOXES):
        if not (header := read(offset, 16)) or (has_index and identify_format(header)):
            return offset
        size = int.from_bytes(header[:4])
        if (size := int.from_bytes(header[8:]) if size == 1 else size) < 8 or not header[4:8].isalnum():
            break
        offset, has_index = offset + size, has_index or header[4:8] == b"moov"
    return None


def is_cut_avi_or_asf(read: ReadAt, size: int) -> bool:
    """FFmpeg shortens or drops their stated length when the file is smaller than it should be."""
    layout, end = _ASF if read(0, 4) == _ASF.signature else _LAYOUTS[0], 0
    for _ in range(_MOST_CHUNKS):
        if not (chunk := _read_chunk(read, end, layout)) or chunk[0] not in (
            b"RIFF",
            _ASF.signature,
            _ASF.data_name,
        ):
            break
        _, start, end = chunk
        if _is_cut(start, end, size):
            return True
    return False


def _is_cut(start: int, stated_end: int, end: int) -> bool:
    is_placeholder = any(stated_end - start in sizes for sizes in _PLACEHOLDER_SIZES)
    return end + _MOST_STRAY_BYTES < stated_end and not is_placeholder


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
