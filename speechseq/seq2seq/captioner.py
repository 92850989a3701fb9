"""Captions images with trained attention decoders."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from speechseq.arrays import Floats
from speechseq.decoding.attention import AttentionHypothesis, Ensemble, Strategy, search
from speechseq.errors import ModelError
from speechseq.models.attention.runner import TrainedDecoder
from speechseq.seq2seq.images import Pixels, read_image
from speechseq.seq2seq.subwords import END, LONGEST_SENTENCE, Subwords

TASK = "caption"


@dataclass(frozen=True)
class ImageCaptioner:
    """More than one member is an ensemble."""

    members: Sequence[TrainedDecoder]
    subwords: Subwords
    size: int

    @classmethod
    def load(cls, folders: Sequence[Path]) -> Self:
        first, *others = members = [TrainedDecoder(folder, TASK) for folder in folders]
        for other in others:
            if (other.tokenizer.get_vocab(), other.settings) != (first.tokenizer.get_vocab(), first.settings):
                raise ModelError(
                    f"{other.folder.path} and {first.folder.path} differ in their vocabulary or image size, "
                    "so they cannot be averaged"
                )
        return cls(members, Subwords(first.tokenizer), first.settings["image_size"])

    def read(self, path: Path) -> Pixels:
        return read_image(path, self.size)

    def caption(self, pixels: Pixels, strategy: Strategy) -> AttentionHypothesis:
        decoder = Ensemble([member.bind(pixels) for member in self.members])
        return search(decoder, END, LONGEST_SENTENCE, strategy)[0]

    def attention(self, pixels: Pixels, tokens: Sequence[int]) -> Floats:
        """[tokens, rows, columns]: where the first member looks as it writes each."""
        weights = self.members[0].bind(pixels).attention(tokens)[:-1]
        side = round(weights.shape[1] ** 0.5)
        return weights.reshape(len(tokens), side, side)
