"""Draws where a trained attention decoder looked in a recording. Needs matplotlib."""

from pathlib import Path

import numpy as np

from speechseq.audio.chunking import cut_into_chunks
from speechseq.audio.sources import Recording
from speechseq.batch.outputs import OutputFile
from speechseq.errors import SpeechseqError
from speechseq.evaluation.report.attention_map import check_picture, draw_attention
from speechseq.models.attention.folder import AttentionFolder
from speechseq.models.attention.model import TASK
from speechseq.models.protocol import AnyModel


def check_drawing(path: Path, model: str, one_file: bool) -> None:
    """Before any work is done."""
    check_picture(path)
    if not one_file:
        raise SpeechseqError("--attention takes a single file, and neither a pipe nor --ray")
    AttentionFolder.open(Path(model).expanduser(), TASK)


def draw_first_segment(picture: OutputFile, model: AnyModel, recording: Recording) -> None:
    for chunk in cut_into_chunks(recording, model.chunking):
        if found := model.attention_map(chunk):
            step = (found.end - found.start) / found.weights.shape[1]
            # So that the axis starts where the recording does.
            before = round(found.start / step)
            weights = np.pad(found.weights, ((0, 0), (max(before, 0), 0)))[:, max(-before, 0) :]
            draw_attention(picture, weights, found.tokens, found.end)
            return
    raise SpeechseqError(f"there is no speech to draw in {picture.path}")
