"""Samples of any type, channel count and rate, as 16 kHz mono floats."""

from importlib.util import find_spec
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray

from speechseq.arrays import Floats
from speechseq.audio.containers.signatures import HEAD_BYTES, identify_format, is_plain_wav
from speechseq.audio.inspection import FEWEST_NANS_REFUSED, NOT_NUMBERS, Inspection
from speechseq.audio.units import SAMPLE_RATE
from speechseq.errors import AudioError

MAX_CHANNELS = 64
RATES = range(1_000, 768_001)
# Room for floats that hold the values of 32-bit integers; their power still fits a float.
_LARGEST_SAMPLE = 2.0**32
_MIX_BLOCK_SECONDS = 0.08
# A first block with this many times more columns than rows has its channels first, as in [1, 64].
_CHANNELS_FIRST_RATIO = 8
_WRONG_SHAPE = "samples must be numbers, shaped [samples] or [samples, channels]"

Samples = ArrayLike | bytes


def is_bytes(samples: object) -> TypeGuard[bytes]:
    return isinstance(samples, bytes | bytearray) or (
        isinstance(samples, memoryview) and samples.format == "B"
    )


def check_raw(samples: Samples, rate: int | None) -> None:
    """Refuses the bytes of a file, which as samples are noise."""
    if not is_bytes(samples):
        return
    head = bytes(samples[:HEAD_BYTES])
    if (name := identify_format(head)) and not (rate and is_plain_wav(head, rate)):
        raise AudioError(
            f"these bytes are {name} file, not raw 16-bit samples; "
            "give it as a file, in Python as io.BytesIO(data) or its path"
        )


def as_rows(samples: Samples) -> NDArray[Any]:
    """[samples, channels]. Bytes are 16-bit little-endian mono PCM."""
    array = _as_matrix(samples)
    if array.shape[1] > MAX_CHANNELS:
        array = array.T  # as librosa and torchaudio give them
    check_channel_count(array.shape[1])
    return array


def _as_matrix(samples: Samples) -> NDArray[Any]:
    if is_bytes(samples):
        if len(samples) % 2:
            raise AudioError("16-bit PCM needs an even number of bytes")
        samples = np.frombuffer(samples, "<i2")
    try:
        array = np.asarray(samples)
    except ValueError as error:  # rows of unequal length
        raise AudioError(_WRONG_SHAPE) from error
    if array.dtype.kind not in "fiu" or array.ndim not in (1, 2):
        raise AudioError(_WRONG_SHAPE)
    return array[:, None] if array.ndim == 1 else array


def check_channel_count(count: int) -> None:
    if not 1 <= count <= MAX_CHANNELS:
        raise AudioError(f"audio needs 1 to {MAX_CHANNELS} channels, not {count}")


def as_floats(samples: Samples) -> Floats:
    """[samples, channels], finite, with the full scale of integers at 1."""
    array = as_rows(samples)
    if array.dtype == np.int64:  # a list of Python integers, which have no full scale
        array = array / 2**15
    if array.dtype.kind == "f":
        limit = np.float32(_LARGEST_SAMPLE)
        if not -limit <= array.min(initial=0) <= array.max(initial=0) <= limit:
            array = np.where(np.abs(array) <= limit, array, 0)
        return array.astype(np.float32, copy=array.shape[1] == 1)  # mixing copies the others
    floats: Floats = np.multiply(array, np.float32(2.0 ** (1 - 8 * array.dtype.itemsize)), dtype=np.float32)
    return floats - np.float32(1) if array.dtype.kind == "u" else floats


def as_pcm(samples: Floats) -> bytes:
    """16-bit integers in this machine's byte order."""
    return np.rint(np.clip(samples * 2**15, -(2**15), 2**15 - 1)).astype(np.int16).tobytes()


class Downmixer:
    """Averages channels, turning over any that is the inverse of the loudest and would cancel it."""

    def __init__(self, channels: int, rate: int, inspection: Inspection | None = None) -> None:
        self._inspection = inspection
        self._block = round(rate * _MIX_BLOCK_SECONDS)
        self._pending = np.zeros((channels, 0), np.float32)
        self._covariance = np.zeros((channels, channels))
        self._signs = np.ones(channels, np.float32)

    def feed(self, samples: Floats, last: bool = False) -> Floats:
        if (count := len(self._signs)) == 1:
            return samples[:, 0]
        # Fixed blocks, so that the result does not depend on how the input was cut.
        channels = np.ascontiguousarray(np.concatenate([self._pending, samples.T], axis=1))
        end = channels.shape[1] // self._block * self._block
        mixed, self._pending = self._mix(channels[:, :end].reshape(count, -1, self._block)), channels[:, end:]
        if last and self._pending.size:
            rest, self._pending = self._pending, self._pending[:, :0]
            return np.concatenate([mixed, self._mix(rest[:, None])])
        return mixed

    def _mix(self, channels: Floats) -> Floats:
        """[channels, blocks, samples]."""
        blocks, size = channels.swapaxes(0, 1), np.float32(channels.shape[2])
        centred = blocks - np.vecdot(blocks, np.ones(blocks.shape[2], np.float32))[..., None] / size
        products = np.vecdot(centred[:, None], centred[:, :, None])
        if self._inspection:
            self._inspection.compare_channels(products.diagonal(axis1=1, axis2=2) / size)
        covariances = np.empty(products.shape)
        for at, own in enumerate(products):
            covariances[at] = self._covariance = 0.98 * self._covariance + own
        mixed: Floats = np.matmul(self._find_signs(covariances)[:, None] / len(channels), blocks).ravel()
        return mixed

    def _find_signs(self, covariances: NDArray[np.float64]) -> Floats:
        """For each block and channel."""
        blocks, energy = np.arange(len(covariances)), covariances.diagonal(axis1=1, axis2=2)
        loudest = energy.argmax(axis=1)
        shared, least = covariances[blocks, loudest], 0.5 * np.sqrt(energy * energy[blocks, loudest, None])
        signs = np.tile(self._signs, (len(blocks), 1))
        while (is_inverse := shared * signs * signs[blocks, loudest, None] < -least).any():
            first = is_inverse.any(axis=1).argmax()
            signs[first:, is_inverse[first]] *= -1
            self._signs = signs[-1]
        return signs


class Converter:
    """Converts one continuous signal that arrives in blocks.

    With an `inspection`, that judges the signal as a whole. A live one is refused if it begins with a second
    of nothing but NaN.
    """

    def __init__(self, rate: int, inspection: Inspection | None = None) -> None:
        if rate not in RATES:
            raise AudioError(
                f"a sample rate must be a whole number from {RATES[0]} to {RATES[-1]}, not {rate}"
            )
        self._rate, self._inspection = rate, inspection
        self._channels, self._has_channels_first = 0, False
        self._leading_nans: int | None = 0  # None once there has been a number
        self._spare_byte = b""
        self._downmixer = Downmixer(1, rate)
        self._resampler = _open_resampler(rate) if rate != SAMPLE_RATE else None

    def feed(self, samples: Samples) -> Floats:
        if is_bytes(samples):
            if not self._channels:
                check_raw(samples, self._rate)
            whole = self._spare_byte + samples  # a socket may cut a sample in two
            samples, self._spare_byte = whole[: len(whole) // 2 * 2], whole[len(whole) // 2 * 2 :]
        if not (block := _as_matrix(samples)).size:
            return np.zeros(0, np.float32)
        rows, columns = block.shape
        if not self._channels:
            is_wide = columns > _CHANNELS_FIRST_RATIO and columns >= _CHANNELS_FIRST_RATIO * rows
            self._has_channels_first = is_turned = is_wide or columns > MAX_CHANNELS
        elif rows == self._channels:
            is_turned = self._has_channels_first or (
                columns != rows and (rows > 1 or columns > _CHANNELS_FIRST_RATIO)
            )
        else:
            is_turned = columns > MAX_CHANNELS
        return self.feed_rows(block.T if is_turned else block)

    def feed_rows(self, rows: NDArray[Any]) -> Floats:
        """For a block that is known to be [samples, channels]."""
        check_channel_count(rows.shape[1])
        if not self._channels:
            self._channels = rows.shape[1]
            self._downmixer = Downmixer(self._channels, self._rate, self._inspection)
        if rows.shape[1] != self._channels:
            raise AudioError(f"the audio changed from {self._channels} to {rows.shape[1]} channels")
        self._check_numbers(rows)
        return self._resample(self._downmixer.feed(as_floats(rows)), last=False)

    def finish(self) -> Floats:
        if (self._leading_nans or 0) >= FEWEST_NANS_REFUSED:
            self._refuse_nans()
        nothing = np.zeros((0, self._channels or 1), np.float32)
        return self._resample(self._downmixer.feed(nothing, last=True), last=True)

    def _check_numbers(self, rows: NDArray[Any]) -> None:
        if self._inspection:
            finite = int(np.count_nonzero(np.isfinite(rows))) if rows.dtype.kind == "f" else rows.size
            self._inspection.count_values(rows.size, rows.size - finite)
        elif self._leading_nans is not None:
            if np.isfinite(rows[: int(self._rate) - self._leading_nans]).any():
                self._leading_nans = None
                return
            self._leading_nans += len(rows)
            if self._leading_nans >= self._rate:
                self._refuse_nans()

    def _refuse_nans(self) -> None:
        self._leading_nans = None
        raise AudioError(NOT_NUMBERS)

    def _resample(self, mono: Floats, last: bool) -> Floats:
        if self._resampler is None:
            return mono
        return np.asarray(self._resampler.resample_chunk(np.ascontiguousarray(mono), last), np.float32)


def _open_resampler(rate: int) -> Any:
    """soxr is the quicker, and is installed wherever it has a wheel."""
    if find_spec("soxr"):
        import soxr

        return soxr.ResampleStream(rate, SAMPLE_RATE, 1)
    from speechseq.audio.ffmpeg_resampler import FfmpegResampler

    return FfmpegResampler(rate, SAMPLE_RATE)
