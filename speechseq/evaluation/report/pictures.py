"""The report's pictures, as SVG, which leaves letters of any script to the browser's fonts."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from speechseq.arrays import Floats
from speechseq.audio.cmvn import levelled_log_mel
from speechseq.audio.spectrogram import mel_power
from speechseq.audio.units import FRAME_SECONDS, SAMPLE_RATE
from speechseq.evaluation.report.tables import title_of
from speechseq.models.inspection import AttentionMap, Peak

# Without `parse_math`, a token with two dollar signs would be set as a formula.
_STYLE: Any = {"svg.fonttype": "none", "text.parse_math": False, "text.usetex": False, "font.size": 9}
_INCHES_A_SECOND = 1.5
_BLUE = "#2166ac"


def sound_picture(
    samples: Floats, start: float, peaks: Sequence[Peak], maps: Sequence[AttentionMap]
) -> bytes:
    """The spectrogram, and under it on the same time axis the CTC spikes or each chunk's attention."""
    end = start + len(samples) / SAMPLE_RATE
    heights = [1.5, *[1.3] * bool(peaks), *(0.4 + 0.125 * len(attention.tokens) for attention in maps)]
    width = 11 if maps or not peaks else max(11, _INCHES_A_SECOND * (end - start))
    with _drawing(width, sum(heights) + 0.5) as (figure, svg):
        top, *rest = figure.subplots(len(heights), sharex=True, height_ratios=heights, squeeze=False)[:, 0]
        levels = levelled_log_mel(mel_power(samples, 80)).T
        top.imshow(levels, origin="lower", extent=(start, end, 0, 80), cmap="magma", aspect="auto")
        top.set(ylabel="mel band")
        if peaks:
            _draw_peaks(rest.pop(0), peaks)
        for axes, attention in zip(rest, maps, strict=True):
            _draw_attention(axes, attention)
        figure.axes[-1].set(xlabel="seconds", xlim=(start, end))
    return svg.getvalue()


def sweep_picture(trials: Sequence[Mapping[str, Any]], metric: str) -> bytes:
    with _drawing(7, 3.4) as (figure, svg):
        axes = figure.subplots()
        for alpha in dict.fromkeys(trial.get("alpha") for trial in trials):
            line = [trial for trial in trials if trial.get("alpha") == alpha]
            points = [(trial["search_seconds"], trial[metric]) for trial in line]
            [drawn] = axes.plot(*zip(*points, strict=True), "o-", label=f"alpha {alpha}")
            for trial, point in zip(line, points, strict=True):
                placed: Any = {"xytext": (3, 5), "textcoords": "offset points", "color": drawn.get_color()}
                axes.annotate(str(trial["beam"]), point, **placed)
        axes.set(xlabel="seconds of search; each point is marked with its beam", ylabel=title_of(metric))
        axes.margins(0.08, 0.15)
        axes.set_xlim(left=0)
        if "alpha" in trials[0]:
            axes.legend()
    return svg.getvalue()


def _draw_peaks(axes: Axes, peaks: Sequence[Peak]) -> None:
    tokens, times, probabilities = zip(*peaks, strict=True)
    axes.bar(times, probabilities, FRAME_SECONDS / 2, color=_BLUE)
    for token, time in zip(tokens, times, strict=True):
        axes.text(time, 1.05, _printable(token), rotation=90, ha="center", va="bottom", fontsize=8)
    axes.set(ylim=(0, 1.9), yticks=(0, 0.5, 1), ylabel="CTC spikes")


def _draw_attention(axes: Axes, attention: AttentionMap) -> None:
    tokens, weights, start, end = attention
    scaled = weights / np.maximum(weights.max(axis=1, keepdims=True), 1e-9)
    extent = (start, end, len(tokens) - 0.5, -0.5)
    axes.imshow(scaled, extent=extent, cmap="Blues", aspect="auto", interpolation="nearest")
    axes.set_yticks(range(len(tokens)), map(_printable, tokens), fontsize=8)
    axes.set(ylabel="attention")


def _printable(token: str) -> str:
    """XML allows no control characters."""
    return "".join(c if c.isprintable() else "\ufffd" for c in token)


@contextmanager
def _drawing(width: float, height: float) -> Iterator[tuple[Figure, io.BytesIO]]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, svg = Figure((width, height), layout="constrained"), io.BytesIO()
        yield figure, svg
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None, "Type": None})
