"""One wrong utterance, to be heard and seen."""

import io
from typing import NamedTuple

import av
import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.units import SAMPLE_RATE, seconds
from speechseq.evaluation.attribution import possible_cuts
from speechseq.evaluation.edits import word_edits
from speechseq.evaluation.pictures import Attention, Peak, sound_picture
from speechseq.evaluation.respelling import Respeller, words_of
from speechseq.evaluation.running import Outcome
from speechseq.offline.attention_reader import AttentionReader
from speechseq.offline.ctc_reader import CtcReader
from speechseq.offline.pieces import Piece, cut_into_pieces
from speechseq.offline.reader import AnyReader
from speechseq.offline.whisper_reader import WhisperReader

_LONGEST = 36  # seconds; of a longer utterance, only the worst piece is shown
_ATTENTION_STEP = 0.02


class Exhibit(NamedTuple):
    start: float
    end: float
    mp3: bytes
    svg: bytes


def exhibit(reader: AnyReader, outcome: Outcome) -> Exhibit | None:
    """None where the file holds next to no audio."""
    recording = outcome.utterance.recording
    pieces = cut_into_pieces(recording(), reader.bands, reader.cuts)
    if outcome.seconds > _LONGEST and outcome.pieces:
        worst = _worst_piece(outcome)
        shown = [next(piece for index, piece in enumerate(pieces) if index == worst)]
        samples, start = shown[0].samples, shown[0].start
    else:
        shown, samples, start = list(pieces), np.zeros(0, np.float32), 0.0
        for block in recording():
            if len(samples := np.concatenate([samples, block])) >= _LONGEST * SAMPLE_RATE:
                break
    if len(samples) < SAMPLE_RATE // 20:
        return None
    peaks, maps = [], []
    if isinstance(reader, AttentionReader):
        maps = [found for piece in shown if (found := _decoder_attention(reader, piece)).tokens]
    elif isinstance(reader, CtcReader):
        peaks = [peak for piece in shown for peak in _peaks(reader, piece)]
    elif isinstance(reader, WhisperReader):
        texts = [outcome.pieces[worst]] if outcome.seconds > _LONGEST and shown else outcome.pieces
        maps = [_attention(reader, piece, text) for piece, text in zip(shown, texts, strict=True) if text]
    end = start + len(samples) / SAMPLE_RATE
    return Exhibit(start, end, _as_mp3(samples), sound_picture(samples, start, peaks, maps))


def _worst_piece(outcome: Outcome) -> int:
    respeller = Respeller("basic", punctuates=False)
    reference, outputs = words_of(outcome.utterance.reference), [words_of(text) for text in outcome.pieces]
    ends = [choices[0] for choices in possible_cuts(respeller, reference, outputs)]
    errors = [
        word_edits(*(" ".join(respeller.keys(words)) for words in (reference[start:end], output))).errors
        for start, end, output in zip([0, *ends], ends, outputs, strict=False)
    ]
    return errors.index(max(errors))


def _peaks(reader: CtcReader, piece: Piece) -> list[Peak]:
    spellings, starts_word = reader.vocabulary.spellings, reader.vocabulary.starts_word
    return [
        Peak("_" * starts_word[token] + spellings[token], seconds((start + end) / 2), float(np.exp(log_prob)))
        for token, start, end, log_prob in reader.search(piece, reader.encode(piece)).hypotheses()[0].spikes
    ]


def _attention(reader: WhisperReader, piece: Piece, text: str) -> Attention:
    tokens, weights = reader.attention(reader.encode(piece), text)
    return Attention(tokens, weights, piece.start, piece.start + _ATTENTION_STEP * weights.shape[1])


def _decoder_attention(reader: AttentionReader, piece: Piece) -> Attention:
    tokens, weights = reader.attention(piece)
    return Attention(
        tokens, weights, seconds(piece.first_frame), seconds(piece.first_frame + weights.shape[1])
    )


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
