"""Draws where a decoder looked in an image. Needs matplotlib."""

from collections.abc import Sequence

from speechseq.arrays import Floats
from speechseq.batch.outputs import OutputFile
from speechseq.evaluation.report.attention_map import drawing
from speechseq.seq2seq.images import Pixels

_COLUMNS, _INCHES = 5, 1.5


def draw_image_attention(picture: OutputFile, pixels: Pixels, weights: Floats, tokens: Sequence[str]) -> None:
    """The image, and a copy for each token that is dark where its `weights`, [rows, columns], are low."""
    rows = len(tokens) // _COLUMNS + 1
    with drawing(picture, _COLUMNS * _INCHES, rows * (_INCHES + 0.2)) as figure:
        for number in range(len(tokens) + 1):
            axes = figure.add_subplot(rows, _COLUMNS, number + 1)
            axes.imshow(pixels, extent=(0, 1, 0, 1))
            axes.set_axis_off()
            if number:
                light = weights[number - 1]
                shade = light[..., None] / light.max() * [0, 0, 0, -0.8] + [0, 0, 0, 0.8]
                axes.imshow(shade.clip(0, 1), extent=(0, 1, 0, 1), interpolation="bilinear")
                axes.set_title(tokens[number - 1].strip())
