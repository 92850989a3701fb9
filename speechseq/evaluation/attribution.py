"""Whether a wrong output is the search's fault or the model's.

If the reference scores higher than the output, under what the search maximises, then the search missed a
better answer. If not, the model prefers the wrong words, and no search could have helped.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import accumulate
from typing import Any, Literal

from speechseq.evaluation.edits import stretches
from speechseq.evaluation.normalising import Normalizer
from speechseq.evaluation.respelling import Respeller, Words, words_of
from speechseq.evaluation.running import Outcome
from speechseq.offline.pieces import Piece, cut_into_pieces
from speechseq.offline.reader import AnyReader, Reading
from speechseq.text.languages import spaced

Cause = Literal["search", "model", "dropped", "writing", "unscorable"]

_TIE = 1e-4
_MOST_CUTS = 4


@dataclass(frozen=True)
class Finding:
    """About one wrong piece. Both texts are as they were scored."""

    cause: Cause
    start: float
    end: float
    reference: str
    output: str
    reference_score: float | None = None
    output_score: float | None = None

    @property
    def margin(self) -> float:
        if self.reference_score is None or self.output_score is None:
            return -1e9 if self.cause == "unscorable" else 0.0
        return self.reference_score - self.output_score


def attribute(reader: AnyReader, outcome: Outcome, normalizer: Normalizer) -> list[Finding]:
    """For an output that is wrong. Only its wrong pieces are encoded again, one at a time.

    Words that are missing at a cut may belong to either side, so the division that scores best is taken.
    """
    respeller = Respeller("basic" if normalizer == "none" else normalizer, reader.punctuates)
    reference, outputs = words_of(outcome.utterance.reference), [words_of(text) for text in outcome.pieces]
    whole = partial(Finding, start=0, end=outcome.seconds, reference=spaced(reference), output=outcome.text)
    if respeller.key(reference) == respeller.key(words_of(outcome.text)):
        return [whole("writing")]
    if not outputs:
        return [whole("dropped")]
    pieces = cut_into_pieces(outcome.utterance.recording(), reader.bands, reader.cuts)
    best: dict[int, list[Finding]] = {0: []}  # by the number of reference words that they account for
    cuts = possible_cuts(respeller, reference, outputs)
    for index, (piece, output, ends) in enumerate(zip(pieces, outputs, cuts, strict=True)):
        judge = _Judge(reader, respeller, piece, output, outcome.language if index else None)
        best = {
            end: max(
                (found + judge(reference[start:end]) for start, found in best.items() if start <= end),
                key=lambda findings: sum(finding.margin for finding in findings),
            )
            for end in ends
        }
    return best[len(reference)] or [whole("writing")]


def possible_cuts(respeller: Respeller, reference: Words, outputs: Sequence[Words]) -> list[list[int]]:
    """For each piece, where its share of the reference may end, the likeliest first."""
    aligned = stretches(respeller.keys(reference), respeller.keys([w for words in outputs for w in words]))
    cuts = []
    for at in accumulate(map(len, outputs[:-1])):
        around = [stretch for stretch in aligned if stretch.output.start <= at <= stretch.output.stop]
        agrees, meant, heard = min(around, key=lambda stretch: stretch.agrees)
        first, last, before = meant.start, meant.stop, at - heard.start
        likeliest = first + round((last - first) * before / max(heard.stop - heard.start, 1))
        others = () if agrees else range(first, last + 1) if last - first < _MOST_CUTS else (first, last)
        cuts.append(list(dict.fromkeys((likeliest, *others))))
    return [*cuts, [len(reference)]]


class _Judge:
    """Of one piece, against any share of the reference."""

    def __init__(
        self, reader: AnyReader, respeller: Respeller, piece: Piece, written: Words, language: str | None
    ) -> None:
        self._reader, self._respeller, self._piece = reader, respeller, piece
        self._written, self._language = written, language
        self._read: tuple[Reading, Callable[[str], float]] | None = None

    def __call__(self, reference: Words) -> list[Finding]:
        if self._respeller.key(reference) == self._respeller.key(self._written):
            return []
        reading, objective = self._read = self._read or self._read_again()
        output = spaced(word.text for word in reading.words)
        finding = partial(Finding, start=self._piece.start, end=self._piece.end, output=output)
        if not (choices := self._respeller.choices(reference, words_of(output))):
            return [finding("writing" if reading.is_speech else "dropped", reference=spaced(reference))]
        text = _best_form(choices, objective, enough=objective(output) + _TIE)
        scores: dict[str, Any] = {"reference_score": objective(text), "output_score": objective(output)}
        if not all(map(math.isfinite, scores.values())):
            return [finding("unscorable", reference=text)]
        cause: Cause = "search" if objective(text) > objective(output) + _TIE else "model"
        if self._reader.punctuates and not output:  # Whisper withholds what it takes for invented
            cause = "dropped"
        return [finding(cause, reference=text, **scores)]

    def _read_again(self) -> tuple[Reading, Callable[[str], float]]:
        reader, encoded = self._reader, self._reader.encode(self._piece)
        reading = reader.decode(self._piece, encoded, 1, self._language)
        if len(reader.languages) > 1 and reading.language in reader.languages:
            reader = reader.using(replace(reader.settings, language=reading.language))
        return reading, cache(partial(reader.objective, encoded))


def _best_form(choices: list[list[str]], objective: Callable[[str], float], enough: float) -> str:
    """Improves one stretch at a time, since all their combinations would be too many."""
    chosen = [forms[0] for forms in choices]

    def with_form(index: int, form: str) -> str:
        return spaced(filter(None, [*chosen[:index], form, *chosen[index + 1 :]]))

    for index, forms in enumerate(choices):
        if objective(spaced(filter(None, chosen))) > enough:
            break
        scores = [objective(with_form(index, form)) for form in forms]
        chosen[index] = forms[scores.index(max(scores))]
    return spaced(filter(None, chosen))
