"""Recordings as the frozen recogniser hears them, each frame aligned with its text."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speechseq.audio.chunking import cut_into_chunks
from speechseq.decoding.alignment.forced import Spelling, force_align
from speechseq.decoding.ctc import GreedySearch
from speechseq.errors import AudioError, SpeechseqError
from speechseq.evaluation.datasets import Utterance
from speechseq.models.attention.model import spelt
from speechseq.models.protocol import FrameModel
from speechseq.training.utterances import skip


class Aligned(NamedTuple):
    log_probs: NDArray[np.float16]
    states: NDArray[np.int64]  # of each frame: 2n + 1 while it says token n, and even in between
    tokens: Sequence[int]

    def part(self, start: int, end: int) -> "Aligned":
        """Those frames, with the tokens that are said in them."""
        states = self.states[start:end]
        first, last = states[0] // 2, (states[-1] + 1) // 2
        return Aligned(self.log_probs[start:end], states - 2 * first, self.tokens[first:last])

    def alignment(self) -> NDArray[np.bool_]:
        """[tokens + 1, frames + 1], the last of each for the end."""
        wanted = 2 * np.arange(len(self.tokens) + 1) + 1
        marks: NDArray[np.bool_] = wanted[:, None] == np.append(self.states, wanted[-1])
        return marks


def aligned_chunks(model: FrameModel, utterance: Utterance) -> Iterator[Aligned]:
    """Cut as `transcribe` would cut it. What cannot be learnt from is reported, and gives no chunks."""
    try:
        chunks = cut_into_chunks(utterance.recording(), model.chunking)
        blocks = [model.encode(chunk) for chunk in chunks]
    except AudioError as error:
        skip(error)
        return
    search = GreedySearch(model.vocabulary.blank)
    for block in blocks:
        search.feed(block)
    words = spelt(utterance.reference, model.vocabulary, model.vocabulary.text(search.hypotheses()[0].tokens))
    tokens = [token for word in words or () for token in word]
    if not words or len(tokens) > sum(map(len, blocks)):
        cause = "is too long for its audio" if words else "cannot be spelt in English letters"
        skip(SpeechseqError(f"{utterance.name}: its text {cause}"))
        return
    states = force_align(blocks, [Spelling(word) for word in words], model.vocabulary).states
    whole = Aligned(np.concatenate(blocks).astype(np.float16), states, tokens)
    for start, end in pairwise([0, *accumulate(map(len, blocks))]):
        yield whole.part(start, end)
