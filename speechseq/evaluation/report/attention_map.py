"""Draws where a decoder looked. Needs matplotlib."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from speechseq.arrays import Floats
from speechseq.batch.outputs import OutputFile
from speechseq.errors import SpeechseqError
from speechseq.extras import require

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SUFFIXES = (".png", ".svg", ".pdf")
_CELL_INCHES, _MOST_INCHES = 0.22, 40


def check_picture(path: Path) -> None:
    """Before any work is done."""
    if path.suffix.lower() not in _SUFFIXES:
        raise SpeechseqError(f"{path}: a picture's name must end in one of {', '.join(_SUFFIXES)}")
    require("eval", "drawing", only="matplotlib")


@contextmanager
def drawing(picture: OutputFile, width: float, height: float) -> Iterator["Figure"]:
    """A figure of that many inches, which is saved at the end."""
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context({"text.parse_math": False, "font.size": 9}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure((min(width, _MOST_INCHES), min(height, _MOST_INCHES)), layout="constrained")
        yield figure
        figure.savefig(content := io.BytesIO(), format=picture.path.suffix[1:].lower())
    picture.write(content.getvalue())


def draw_attention(
    picture: OutputFile, weights: Floats, tokens: Sequence[str], source: Sequence[str] | float
) -> None:
    """`weights` is [tokens, positions]. `source` names each position, or is the seconds that they span."""
    width = 2 + _CELL_INCHES * len(source) if isinstance(source, Sequence) else 10
    with drawing(picture, width, 1.5 + _CELL_INCHES * len(tokens)) as figure:
        axes = figure.subplots()
        image = axes.imshow(weights, vmin=0, cmap="Blues", aspect="auto", interpolation="nearest")
        axes.set_yticks(range(len(tokens)), tokens)
        if isinstance(source, Sequence):
            axes.set_xticks(range(len(source)), source, rotation=90)
        else:
            image.set_extent((0, source, len(tokens) - 0.5, -0.5))
            axes.set_xlabel("seconds")
