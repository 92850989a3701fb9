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

from speechseq.audio.chunking import Chunk, cut_into_chunks
from speechseq.evaluation.respelling import Respeller, Words, words_of
from speechseq.evaluation.running import Outcome
from speechseq.evaluation.scores.edits import stretches
from speechseq.evaluation.scores.normalising import Normalizer
from speechseq.languages import spaced
from speechseq.models.protocol import AnyModel, Hypothesis

Cause = Literal["search", "model", "dropped", "writing", "unscorable"]

_TIE = 1e-4
_MOST_CUTS = 4


@dataclass(frozen=True)
class Finding:
    """About one wrong chunk. Both texts are as they were scored."""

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


def attribute(model: AnyModel, outcome: Outcome, normalizer: Normalizer) -> list[Finding]:
    """For an output that is wrong. Only its wrong chunks are encoded again, one at a time.

    Words that are missing at a cut may belong to either side, so the division that scores best is taken.
    """
    respeller = Respeller("basic" if normalizer == "none" else normalizer, model.punctuates)
    reference, outputs = words_of(outcome.utterance.reference), [words_of(text) for text in outcome.chunks]
    whole = partial(Finding, start=0, end=outcome.seconds, reference=spaced(reference), output=outcome.text)
    if respeller.key(reference) == respeller.key(words_of(outcome.text)):
        return [whole("writing")]
    if not outputs:
        return [whole("dropped")]
    chunks = cut_into_chunks(outcome.utterance.recording(), model.chunking)
    best: dict[int, list[Finding]] = {0: []}  # by the number of reference words that they account for
    cuts = possible_cuts(respeller, reference, outputs)
    for index, (chunk, output, ends) in enumerate(zip(chunks, outputs, cuts, strict=True)):
        judge = _Judge(model, respeller, chunk, output, outcome.language if index else None)
        best = {
            end: max(
                (found + judge(reference[start:end]) for start, found in best.items() if start <= end),
                key=lambda findings: sum(finding.margin for finding in findings),
            )
            for end in ends
        }
    return best[len(reference)] or [whole("writing")]


def possible_cuts(respeller: Respeller, reference: Words, outputs: Sequence[Words]) -> list[list[int]]:
    """For each chunk, where its share of the reference may end, the likeliest first."""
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
    """Of one chunk, against any share of the reference."""

    def __init__(
        self, model: AnyModel, respeller: Respeller, chunk: Chunk, written: Words, language: str | None
    ) -> None:
        self._model, self._respeller, self._chunk = model, respeller, chunk
        self._written, self._language = written, language
        self._read: tuple[Hypothesis, Callable[[str], float]] | None = None

    def __call__(self, reference: Words) -> list[Finding]:
        if self._respeller.key(reference) == self._respeller.key(self._written):
            return []
        hypothesis, objective = self._read = self._read or self._read_again()
        output = spaced(word.text for word in hypothesis.words)
        finding = partial(Finding, start=self._chunk.start, end=self._chunk.end, output=output)
        if not (choices := self._respeller.choices(reference, words_of(output))):
            return [finding("writing" if hypothesis.is_speech else "dropped", reference=spaced(reference))]
        text = _best_form(choices, objective, enough=objective(output) + _TIE)
        scores: dict[str, Any] = {"reference_score": objective(text), "output_score": objective(output)}
        if not all(map(math.isfinite, scores.values())):
            return [finding("unscorable", reference=text)]
        cause: Cause = "search" if objective(text) > objective(output) + _TIE else "model"
        if self._model.punctuates and not output:  # Whisper withholds what it takes for invented
            cause = "dropped"
        return [finding(cause, reference=text, **scores)]

    def _read_again(self) -> tuple[Hypothesis, Callable[[str], float]]:
        model, encoded = self._model, self._model.encode(self._chunk)
        hypothesis = model.decode(self._chunk, encoded, 1, self._language)
        if len(model.languages) > 1 and hypothesis.language in model.languages:
            model = model.using(replace(model.settings, language=hypothesis.language))
        return hypothesis, cache(partial(model.objective, encoded))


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
