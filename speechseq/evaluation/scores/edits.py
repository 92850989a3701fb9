"""Where an output differs from its reference."""

from collections.abc import Sequence
from typing import NamedTuple

import jiwer

from speechseq.evaluation.scores.normalising import Normalizer, normalised


class Edits(NamedTuple):
    substitutions: int
    deletions: int
    insertions: int
    length: int  # of the reference

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions


class Stretch(NamedTuple):
    """Words that agree, or that stand in each other's place."""

    agrees: bool
    reference: slice
    output: slice


def word_edits(reference: str, output: str) -> Edits:
    return _edits(jiwer.process_words(reference, output))


def character_edits(reference: str, output: str) -> Edits:
    return _edits(jiwer.process_characters(reference, output))


def word_error_rate(
    references: Sequence[str], outputs: Sequence[str], normalizer: Normalizer = "english"
) -> float:
    """In percent, over the corpus."""
    meant, heard = ([normalised(text, normalizer) for text in texts] for texts in (references, outputs))
    return 100 * jiwer.wer(meant, heard)


def stretches(reference: Sequence[str], output: Sequence[str]) -> list[Stretch]:
    """Both in full, agreeing and differing by turns."""
    # As numbers, since jiwer would drop an empty word and split one that holds a space.
    numbers: dict[str, int] = {}
    meant, heard = ([str(numbers.setdefault(w, len(numbers))) for w in side] for side in (reference, output))
    result: list[Stretch] = []
    for chunk in jiwer.process_words(" ".join(meant), " ".join(heard)).alignments[0]:
        agrees, starts = chunk.type == "equal", (chunk.ref_start_idx, chunk.hyp_start_idx)
        if result and result[-1].agrees == agrees:
            starts = result[-1].reference.start, result.pop().output.start
        result.append(
            Stretch(agrees, slice(starts[0], chunk.ref_end_idx), slice(starts[1], chunk.hyp_end_idx))
        )
    return result


def _edits(found: jiwer.WordOutput | jiwer.CharacterOutput) -> Edits:
    length = found.hits + found.substitutions + found.deletions
    return Edits(found.substitutions, found.deletions, found.insertions, length)
