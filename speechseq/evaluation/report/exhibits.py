"""One wrong utterance, to be heard and seen."""

import io
from typing import NamedTuple

import av
import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.chunking import cut_into_chunks
from speechseq.audio.units import SAMPLE_RATE
from speechseq.evaluation.attribution import possible_cuts
from speechseq.evaluation.report.pictures import sound_picture
from speechseq.evaluation.respelling import Respeller, words_of
from speechseq.evaluation.running import Outcome
from speechseq.evaluation.scores.edits import word_edits
from speechseq.models.protocol import AnyModel

_LONGEST = 36  # seconds; of a longer utterance, only the worst chunk is shown


class Exhibit(NamedTuple):
    start: float
    end: float
    mp3: bytes
    svg: bytes


def exhibit(model: AnyModel, outcome: Outcome) -> Exhibit | None:
    """None where the file holds next to no audio."""
    recording = outcome.utterance.recording
    chunks = cut_into_chunks(recording(), model.chunking)
    if outcome.seconds > _LONGEST and outcome.chunks:
        worst = _worst_chunk(outcome)
        shown = [next(chunk for index, chunk in enumerate(chunks) if index == worst)]
        samples, start = shown[0].samples, shown[0].start
    else:
        shown, samples, start = list(chunks), np.zeros(0, np.float32), 0.0
        for block in recording():
            if len(samples := np.concatenate([samples, block])) >= _LONGEST * SAMPLE_RATE:
                break
    if len(samples) < SAMPLE_RATE // 20:
        return None
    texts = [outcome.chunks[worst]] if outcome.seconds > _LONGEST and outcome.chunks else outcome.chunks
    peaks = [peak for chunk in shown for peak in model.peaks(chunk)]
    maps = list(filter(None, map(model.attention_map, shown, texts)))
    end = start + len(samples) / SAMPLE_RATE
    return Exhibit(start, end, _as_mp3(samples), sound_picture(samples, start, peaks, maps))


def _worst_chunk(outcome: Outcome) -> int:
    respeller = Respeller("basic", punctuates=False)
    reference, outputs = words_of(outcome.utterance.reference), [words_of(text) for text in outcome.chunks]
    ends = [choices[0] for choices in possible_cuts(respeller, reference, outputs)]
    errors = [
        word_edits(*(" ".join(respeller.keys(words)) for words in (reference[start:end], output))).errors
        for start, end, output in zip([0, *ends], ends, outputs, strict=False)
    ]
    return errors.index(max(errors))


def _as_mp3(samples: Floats) -> bytes:
    """The one compressed format that every browser plays."""
    file = io.BytesIO()
    with av.open(file, "w", format="mp3") as container:
        stream = container.add_stream("mp3", rate=SAMPLE_RATE, layout="mono", bit_rate=48_000)
        audible = samples * np.float32(0.9 / max(np.abs(samples).max(), 1e-4))
        frame = av.AudioFrame.from_ndarray(audible[None], format="flt", layout="mono")
        frame.sample_rate = SAMPLE_RATE
        container.mux(stream.encode(frame) + stream.encode())
    return file.getvalue()
