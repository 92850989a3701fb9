"""FFmpeg's resampler behind soxr's interface, for Windows on Arm, where soxr has no wheel."""

from contextlib import suppress

import av.filter
import numpy as np

from speechseq.arrays import Floats

# As steep as soxr's default. FFmpeg's own lets in aliases.
_FILTER_TAPS = 192
_FILTER = f"filter_size={_FILTER_TAPS}:cutoff=0.955:kaiser_beta=12:phase_shift=8"


class FfmpegResampler:
    def __init__(self, in_rate: int, out_rate: int) -> None:
        self._in_rate, self._out_rate = int(in_rate), out_rate
        self._samples_in = self._samples_out = 0
        self._graph = graph = av.filter.Graph()
        source = graph.add("abuffer", f"sample_rate={self._in_rate}:sample_fmt=flt:channel_layout=mono")
        graph.link_nodes(source, graph.add("aresample", f"{out_rate}:{_FILTER}"), graph.add("abuffersink"))
        graph.configure()

    def resample_chunk(self, mono: Floats, last: bool) -> Floats:
        self._samples_in += len(mono)
        if last:  # silence pushes out what the filter holds
            mono = np.pad(mono, (0, 2 * _FILTER_TAPS * (1 + self._in_rate // self._out_rate)))
        blocks = [np.zeros(0, np.float32)]
        if len(mono):
            frame = av.AudioFrame.from_ndarray(mono[None], "flt", "mono")
            frame.sample_rate = self._in_rate
            self._graph.push(frame)
            with suppress(BlockingIOError):  # it needs more input
                while isinstance(resampled := self._graph.pull(), av.AudioFrame):
                    blocks.append(np.asarray(resampled.to_ndarray()[0], np.float32))
        due = round(self._samples_in * self._out_rate / self._in_rate) - self._samples_out
        samples = np.concatenate(blocks)[:due]
        self._samples_out += len(samples)
        return samples
