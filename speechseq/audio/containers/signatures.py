"""Tells the bytes of a media file from raw samples."""

import re
import struct

_SIGNATURES = {
    "a WAV": rb"(RIF[FX]|RF64|BW64)....WAVE|riff\x2e\x91\xcf\x11",
    "an AVI": rb"RIFF....AVI ",
    "an AIFF": rb"FORM....AIF[FC]",
    "an MP3": rb"ID3[\x02-\x04]\x00",
    "an MP4": rb"....ftyp",
    "an Ogg": rb"OggS\x00",
    "a FLAC": rb"fLaC[\x00\x80]",
    "a WebM or Matroska": rb"\x1a\x45\xdf\xa3",
    "an AMR": rb"#!AMR",
    "a CAF": rb"caff\x00\x01",
    "an AU": rb"\.snd\x00",
    "a WMA": rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",
    "a SPHERE": rb"NIST_1A",
}
_MP3_RATES = (44_100, 48_000, 32_000)
_MPEG1_KILOBITS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_MPEG2_KILOBITS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
# Samples can look like one frame's header, but not like this many, each where the last one points.
_FRAMES_TO_BE_SURE = 4
HEAD_BYTES = 2**14


def identify_format(head: bytes) -> str | None:
    """As in "an MP3", if these are the first bytes of such a file."""
    for name, signature in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return name
    for name, measure in (("an MP3", _measure_mp3_frame), ("an AAC", _measure_adts_frame)):
        offset = 0
        for _ in range(_FRAMES_TO_BE_SURE):
            if len(header := head[offset : offset + 6]) < 6 or not (size := measure(header)):
                break
            offset += size
        else:
            return name
    return None


def is_plain_wav(head: bytes, rate: int) -> bool:
    """16-bit mono at `rate`, which is right as raw samples too, but for a click."""
    form = head.partition(b"fmt ")[2][4:20]
    if not head.startswith(b"RIFF") or len(form) < 16:
        return head.startswith(b"RIFF")  # too little has come to tell
    _, channels, stated_rate, _, _, bits = struct.unpack("<HHIIHH", form)
    return bool((channels, stated_rate, bits) == (1, rate, 16))


def _measure_mp3_frame(header: bytes) -> int:
    version, rate_index = header[1] >> 3 & 3, header[2] >> 2 & 3
    if header[0] != 0xFF or header[1] & 0xE6 != 0xE2 or version == 1 or rate_index == 3:
        return 0
    kilobits = (_MPEG1_KILOBITS if version == 3 else _MPEG2_KILOBITS)[header[2] >> 4]
    # MPEG-2 halves both the rate and the samples of a frame; MPEG-2.5 halves the rate again.
    size = 144_000 * kilobits * (1 if version else 2) // _MP3_RATES[rate_index]
    return size and size + (header[2] >> 1 & 1)


def _measure_adts_frame(header: bytes) -> int:
    if header[0] != 0xFF or header[1] & 0xF6 != 0xF0 or header[2] >> 2 & 15 > 12:
        return 0
    return int.from_bytes(header[3:6]) >> 5 & 0x1FFF
