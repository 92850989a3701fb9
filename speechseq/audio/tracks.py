"""The audio track of an opened container, decoded, with silence where a part is missing."""

import logging
from collections.abc import Iterator
from typing import cast

import av
from av.container import InputContainer

from speechseq.errors import AudioError

# All in seconds. Timestamps waver in most formats, but FLAC's count samples.
_SHORTEST_GAP, _SHORTEST_FLAC_GAP = 0.25, 0.01
_LONGEST_GAP = 600  # a longer jump is a broken time, not lost audio
_log = logging.getLogger(__name__)


def decoded(
    container: InputContainer, name: str, big_endian: bool, warn: bool = True
) -> Iterator[av.AudioFrame | float]:
    """Frames, and the seconds of silence that keep later times right where there are none."""
    if not container.streams.audio:
        raise AudioError("it has no audio track")
    track = max(container.streams.audio, key=lambda t: av.stream.Disposition.default in t.disposition)
    if track.codec_context is None:
        raise AudioError("FFmpeg has no decoder for its audio track")
    decoder = _big_endian(track.codec_context) if big_endian else track.codec_context
    if decoder.name == "flac":  # or a broken frame comes out as noise at full scale
        decoder.options = {"err_detect": "crccheck+explode"}
    tick = float(track.time_base or 0)
    if track.start_time and container.start_time is not None:
        yield track.start_time * tick - container.start_time / av.time_base
    clock = _Clock(_SHORTEST_FLAC_GAP if decoder.name == "flac" else _SHORTEST_GAP)
    has_samples = is_damaged = False
    try:
        for packet in container.demux(track):
            try:
                frames = decoder.decode(packet)
            except av.FFmpegError:
                is_damaged = True
                clock.seconds += (lost := (packet.duration or 0) * tick)
                yield lost
                continue
            for frame in frames:
                # FFmpeg skips most damage without a word; only the next frame's time shows it.
                if frame.pts is not None and (gap := clock.gap_before(frame.pts * tick)):
                    is_damaged = True
                    yield gap
                has_samples = True
                clock.seconds += frame.samples / frame.sample_rate
                yield frame
    except (av.FFmpegError, IndexError):  # PyAV raises the second when a track appears midway
        is_damaged = True
    if not has_samples:
        raise AudioError("its audio is too damaged to read" if is_damaged else "it holds no samples")
    if not warn:
        return
    if is_damaged:
        _log.warning("%s has gaps or damage; the parts that can be read were used", name)
    elif clock.seconds < 0.95 * (stated := _stated_seconds(container, track)) - 0.5:
        _log.warning("%s seems cut short: it has %.1f s of audio, not %.1f", name, clock.seconds, stated)


class _Clock:
    """Compares the audio that has come out with the track's timestamps."""

    def __init__(self, shortest_gap: float) -> None:
        self.seconds = 0.0
        self._shortest_gap = shortest_gap
        self._origin = float("inf")

    def gap_before(self, timestamp: float) -> float:
        gap = timestamp - self._origin - self.seconds
        if not -1 < gap < _LONGEST_GAP:  # the first frame, or that of another file joined on
            self._origin = timestamp - self.seconds
        elif gap > self._shortest_gap:
            self.seconds += gap
            return gap
        return 0.0


def _stated_seconds(container: InputContainer, track: av.AudioStream) -> float:
    """0 if unknown. A pipe's header is written before its length is known, and a video can outlast sound."""
    if (container.size or 0) <= 0:
        return 0.0
    if track.duration and track.time_base:
        return float(track.duration * track.time_base)
    return (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0.0


def _big_endian(decoder: av.AudioCodecContext) -> av.AudioCodecContext:
    """FFmpeg reads the header of a RIFX file rightly, but then picks a little-endian decoder."""
    if not decoder.name.endswith("le"):
        return decoder
    swapped = cast(av.AudioCodecContext, av.CodecContext.create(decoder.name[:-2] + "be", "r"))
    swapped.sample_rate, swapped.layout = decoder.sample_rate, decoder.layout
    return swapped
