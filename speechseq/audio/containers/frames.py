"""An audio track, decoded, with silence where a part is missing and nothing twice where parts overlap."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, cast

import av
import numpy as np
from av.audio.plane import AudioPlane
from av.container import InputContainer

from speechseq.audio.containers.clock import TrackClock, is_credible_lead_in
from speechseq.errors import AudioError

DAMAGE = "has gaps or damage; the parts that can be read were used"
CUT_SHORT = "is cut short: it ends before the length that it states"

# Timestamps waver in most formats, but FLAC's count samples.
_SHORTEST_GAP_SECONDS, _SHORTEST_FLAC_GAP_SECONDS = 0.25, 0.01
# A stated length can be out by this much, as with an encoder's padding.
_LENGTH_SLACK_SECONDS, _LENGTH_SLACK_SHARE, _MOST_LENGTH_SLACK_SECONDS = 0.5, 0.05, 2.0
# Their sizes are checked in bytes, since FFmpeg believes a placeholder and mends a cut without a word.
_CHUNKED_FORMATS = ("wav", "w64", "aiff", "caf", "avi")
_MOST_BLOCK_VALUES = 2**21
# What AMR sends in a pause, and FFmpeg does not decode: comfort noise, and no data.
_AMR_PAUSE_TYPES = {"amrnb": (8, 15), "amrwb": (9, 15)}
_AMR_FRAME_SECONDS = 0.02
# Where MP3 files were joined, and at their end. FFmpeg hands these to the decoder.
_TAG_OR_PADDING = re.compile(rb"ID3[\x02-\x04]\x00|TAG|APETAGEX|\x00+\Z")


class Sound(NamedTuple):
    samples: np.ndarray  # [channels, samples]
    form: tuple[int, int, str]  # the rate, the channels and the sample format

    @property
    def seconds(self) -> float:
        return int(self.samples.shape[1]) / self.form[0]


# As the file holds it; a number is that many seconds of silence.
RawBlock = Sound | float


class TrackReader:
    """Iterate once. `warn` gets the rest of a sentence whose subject is the recording."""

    def __init__(
        self,
        container: InputContainer,
        track: av.AudioStream,
        big_endian: bool,
        block_seconds: float,
        warn: Callable[[str], None],
    ) -> None:
        self._container, self._track, self._block_seconds, self._warn = container, track, block_seconds, warn
        self._decoder = _swap_byte_order(track.codec_context) if big_endian else track.codec_context
        if is_flac := self._decoder.name == "flac":  # or a broken frame comes out as noise at full scale
            self._decoder.options = {"err_detect": "crccheck+explode"}
        self._clock = TrackClock(_SHORTEST_FLAC_GAP_SECONDS if is_flac else _SHORTEST_GAP_SECONDS)
        self._tick = float(track.time_base or 0)
        self._is_damaged = self._has_samples = False
        self._end_seconds = 0.0  # of any stream, since a picture can outlast its sound
        self._first_byte: int | None = None
        self._lead_in = 0.0
        if track.start_time and container.start_time is not None:
            self._lead_in = max(track.start_time * self._tick - container.start_time / av.time_base, 0.0)
        self.duration = container.duration / av.time_base if container.duration else None
        if not is_credible_lead_in(self._lead_in):
            warn(f"has no sound until {self._lead_in:.0f} s; times are counted from there")
            self.duration = max((self.duration or 0) - self._lead_in, 0) or None
            self._lead_in = 0.0

    def __iter__(self) -> Iterator[RawBlock]:
        if self._lead_in:
            yield self._lead_in
        yield from self._place(self._decode())
        if not (self._is_damaged or self._clock.has_jumps or self._clock.has_gaps) and self._lacks_end():
            self._warn(CUT_SHORT)
        if not self._has_samples:
            raise AudioError(
                "its audio is too damaged to read" if self._is_damaged else "it holds no samples"
            )
        if self._clock.has_jumps:
            self._warn("has timestamps that jump too far to be right; its times leave the jumps out")
        if self._is_damaged or self._clock.has_gaps:
            self._warn(DAMAGE)

    def _demux(self) -> Iterator["av.Packet[Any]"]:
        """The track's packets. The others only show how far the file goes."""
        ticks: dict[int, float] = {}
        for packet in self._container.demux():
            if packet.size:
                if (index := packet.stream_index) not in ticks:
                    ticks[index] = float(packet.time_base or 0)
                end = ((packet.pts or 0) + (packet.duration or 0)) * ticks[index]
                self._end_seconds = max(self._end_seconds, end)
            if packet.stream is self._track:
                yield packet

    def _decode(self) -> Iterator[av.AudioFrame | float]:
        """Frames, and the seconds of each packet that gives none."""
        pause_types = _AMR_PAUSE_TYPES.get(self._decoder.name, ())
        try:
            for packet in self._demux():
                if self._first_byte is None:
                    self._first_byte = packet.pos or 0
                if pause_types and packet.size and bytes(packet)[0] >> 3 & 15 in pause_types:
                    self._has_samples = True
                    yield (packet.duration or 0) * self._tick or _AMR_FRAME_SECONDS
                    continue
                try:
                    frames = self._decoder.decode(packet)
                except av.FFmpegError:
                    if self._decoder.name.startswith("mp3") and _TAG_OR_PADDING.match(bytes(packet)):
                        continue
                    self._is_damaged = True
                    yield (packet.duration or 0) * self._tick
                else:
                    yield from frames
        except (av.FFmpegError, IndexError):  # PyAV raises the second when a track appears midway
            self._is_damaged = True

    def _place(self, frames: Iterator[av.AudioFrame | float]) -> Iterator[RawBlock]:
        """In blocks, since each conversion has a fixed cost and a codec's frames are small."""
        # Only the next frame's time shows that one ends in padding. PCM has none, and may be live.
        holds = not self._decoder.name.startswith("pcm_")
        clock, block, last_seconds = self._clock, _Block(self._block_seconds), 0.0
        for frame in frames:
            if isinstance(frame, float):
                yield from block.release()
                if silence := clock.fill(frame):
                    yield silence
                last_seconds = 0.0
                continue
            # FFmpeg skips most damage without a word.
            correction = 0.0 if (pts := frame.pts) is None else clock.correct(pts * self._tick, last_seconds)
            form = frame.sample_rate, frame.layout.nb_channels, frame.format.name
            if correction or block.room <= 0 or form != block.form:  # joined files change the form midway
                yield from block.release(max(-correction, 0))
            if correction > 0:
                yield correction
            seconds = block.add(frame, form)
            self._has_samples, last_seconds = True, seconds * holds
            clock.seconds += seconds
            if not holds and block.room <= 0:
                yield from block.release()
        yield from block.release()

    def _lacks_end(self) -> bool:
        container, track = self._container, self._track
        if container.format.name in _CHUNKED_FORMATS:
            return False
        stated = track.duration * self._tick if track.duration else self.duration or 0
        # Where no header states it, FFmpeg divides the size by the bit rate of the first frames.
        implied_bytes, size = stated * (track.bit_rate or 0) / 8, container.size or 0
        if abs(implied_bytes - (size - (self._first_byte or 0))) < 0.02 * size:
            return False
        slack = min(_LENGTH_SLACK_SECONDS + _LENGTH_SLACK_SHARE * stated, _MOST_LENGTH_SLACK_SECONDS)
        return max(self._clock.seconds, self._end_seconds) < stated - slack


class _Block:
    """Consecutive frames of one form."""

    def __init__(self, seconds: float) -> None:
        self.form, self.room = (0, 0, ""), 0.0  # in samples
        self._seconds, self._frames = seconds, list[av.AudioFrame]()

    def add(self, frame: av.AudioFrame, form: tuple[int, int, str]) -> float:
        """Gives the frame's seconds."""
        if not self._frames:
            self.form, self.room = form, min(self._seconds * form[0], _MOST_BLOCK_VALUES / form[1])
        self._frames.append(frame)
        self.room -= (samples := frame.samples)
        return samples / form[0]

    def release(self, padding_seconds: float = 0.0) -> Iterator[Sound]:
        """All that it holds, less the padding at its end."""
        frames, self._frames = self._frames, []
        if frames:
            samples = _split_channels(frames)
            if (kept := samples.shape[1] - round(padding_seconds * self.form[0])) > 0:
                yield Sound(samples[:, :kept], self.form)


def _split_channels(frames: list[av.AudioFrame]) -> np.ndarray:
    """[channels, samples]."""
    channels, form = frames[0].layout.nb_channels, frames[0].format
    planes = channels if form.is_planar else 1
    width = form.bytes * channels // planes
    # Not by `frame.planes`: from 8 on, as in 7.1 AAC, PyAV before 18.1.1 counts past the last and crashes.
    joined = b"".join(
        [
            memoryview(AudioPlane(frame, at))[: frame.samples * width]
            for at in range(planes)
            for frame in frames
        ]
    )
    values: np.ndarray
    if form.packed.name == "s64":  # the one that PyAV has no array for
        values = np.frombuffer(joined, np.int64) / 2.0**63
    else:
        values = np.frombuffer(joined, av.audio.frame.format_dtypes[form.name])
    return values.reshape(channels, -1) if form.is_planar else values.reshape(-1, channels).T


def _swap_byte_order(decoder: av.AudioCodecContext) -> av.AudioCodecContext:
    """FFmpeg reads the header of a RIFX file rightly, but then picks a little-endian decoder."""
    if not decoder.name.endswith("le"):
        return decoder
    swapped = cast(av.AudioCodecContext, av.CodecContext.create(decoder.name[:-2] + "be", "r"))
    swapped.sample_rate, swapped.layout = decoder.sample_rate, decoder.layout
    return swapped
