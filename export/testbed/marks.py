"""Marks and capitals of a transcript, against those of a reference."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from export.testbed.corpus import Clip, clips
from speechseq.decoding.marks import bare

FITTED_INTERVIEWS = ("CAR0002", "GAS0001", "MSK0001")  # the tagger never learns from the others
_MARKS = {",": ",", ";": ",", ":": ",", ".": ".", "!": ".", "?": "?"}
_KINDS = {"any mark": (",", ".", "?"), "sentence ends": (".", "?"), "commas": (",",), "questions": ("?",)}


class Written(NamedTuple):
    word: str
    mark: str  # a comma, a full stop, a question mark or none

    @property
    def ends_sentence(self) -> bool:
        return self.mark in (".", "?")

    @property
    def has_comma(self) -> bool:
        return self.mark == ","


def list_interviews(fitted: bool) -> list[Clip]:
    return [clip for clip in clips("speech/interviews") if (clip.path.stem in FITTED_INTERVIEWS) == fitted]


def written(text: str) -> list[Written]:
    words = [word.rstrip("\"'”’") for word in text.replace("’", "'").split() if bare(word)]  # noqa: RUF001
    return [Written(bare(word), _MARKS.get(word[-1], "")) for word in words]


def reference_of(group: Sequence[Clip]) -> list[Written]:
    """Some texts lack their last mark."""
    sentences = [written(clip.text) for clip in group]
    return [
        word
        for *most, last in sentences
        for word in (*most, last if last.ends_sentence else last._replace(mark="."))
    ]


def paired(
    reference: list[Written], output: list[Written]
) -> Iterator[tuple[Written | None, Written | None]]:
    """Where the words differ, the last of each stretch are paired, so that a mark there still counts."""
    wanted, given = ([word.word.lower() for word in side] for side in (reference, output))
    for kind, a, b, c, d in difflib.SequenceMatcher(None, wanted, given, autojunk=False).get_opcodes():
        count = b - a if kind == "equal" else min(b - a, d - c, 1)
        yield from ((word, None) for word in reference[a : b - count])
        yield from ((None, word) for word in output[c : d - count])
        yield from zip(reference[b - count : b], output[d - count : d], strict=True)


def score_marks(references: Iterable[str], outputs: Iterable[str]) -> dict[str, float]:
    """F1 over the words that were recognised, less each recording's last, which always has a mark."""
    marks = [
        pair
        for reference, output in zip(references, outputs, strict=True)
        for pair in [
            (wanted.mark, given.mark)
            for wanted, given in paired(written(reference), written(output))
            if wanted and given and wanted.word.lower() == given.word.lower()
        ][:-1]
    ]
    found = {name: [(a in kind, b in kind) for a, b in marks] for name, kind in _KINDS.items()}
    return {name: 2 * sum(map(all, pairs)) / max(sum(map(sum, pairs)), 1) for name, pairs in found.items()}
