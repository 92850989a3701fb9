"""Draws where a trained attention decoder looked in a recording. Needs matplotlib."""

from pathlib import Path

import numpy as np

from speechseq.audio.sources import Recording
from speechseq.audio.units import seconds
from speechseq.errors import SpeechseqError
from speechseq.evaluation.attention_map import check_picture, draw_attention
from speechseq.offline.attention_reader import TASK, AttentionReader
from speechseq.offline.pieces import cut_into_pieces
from speechseq.offline.reader import AnyReader
from speechseq.runtime.attention_folder import AttentionFolder


def check_drawing(path: Path, model: str, one_file: bool) -> None:
    """Before any work is done."""
    check_picture(path)
    if not one_file:
        raise SpeechseqError("--attention takes a single file, and neither a pipe nor --ray")
    AttentionFolder.open(Path(model).expanduser(), TASK)


def draw_first_segment(path: Path, reader: AnyReader, recording: Recording) -> None:
    assert isinstance(reader, AttentionReader)
    for piece in cut_into_pieces(recording, reader.bands, reader.cuts):
        tokens, weights = reader.attention(piece)
        if tokens:
            # So that the axis starts where the recording does.
            weights = np.pad(weights, ((0, 0), (max(piece.first_frame, 0), 0)))[
                :, max(-piece.first_frame, 0) :
            ]
            draw_attention(path, weights, tokens, seconds(weights.shape[1]))
            return
    raise SpeechseqError(f"there is no speech to draw in {path}")
