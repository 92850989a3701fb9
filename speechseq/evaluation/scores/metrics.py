"""Each metric as counts for a line, which add up over lines. That makes resampling cheap."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from importlib import metadata
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from speechseq.errors import SpeechseqError
from speechseq.evaluation.scores.edits import Edits, character_edits, word_edits
from speechseq.evaluation.scores.normalising import Normalizer, composed, normalised

if TYPE_CHECKING:
    from sacrebleu.metrics.bleu import BLEUScore

Counts = NDArray[np.float64]
# For each line, all its references.
References = Sequence[Sequence[str]]

_normalised = lru_cache(maxsize=2**16)(normalised)  # five metrics ask for the same lines


@dataclass(frozen=True)
class Conventions:
    normalizer: Normalizer = "english"  # for error rates, precision, recall and F
    tokenizer: str = "13a"  # for BLEU and METEOR
    lowercase: bool = False  # for BLEU and chrF


class Metric(ABC):
    """Scores are in percent."""

    def __init__(self, conventions: Conventions) -> None:
        self.conventions = conventions

    @abstractmethod
    def count(self, outputs: Sequence[str], references: References) -> Counts:
        """[lines, counts]."""

    @abstractmethod
    def score(self, totals: Counts) -> float: ...

    @abstractmethod
    def settings(self, references: int) -> str: ...

    def score_of_line(self, counts: Counts) -> float:
        return self.score(counts)

    def parts(self, totals: Counts) -> dict[str, Any]:
        return {}


class _Normalising(Metric):
    """Of several references, each line takes the one that is the fewest edits away."""

    edits: Callable[[str, str], Edits] = staticmethod(word_edits)

    def nearest(self, outputs: Sequence[str], references: References) -> Iterable[tuple[Edits, str, str]]:
        for output, choices in zip(outputs, references, strict=True):
            heard, *meant = (_normalised(text, self.conventions.normalizer) for text in (output, *choices))
            found = ((self.edits(reference, heard), reference, heard) for reference in meant)
            yield min(found, key=lambda entry: (entry[0].errors, -entry[0].length))

    def settings(self, references: int) -> str:
        nearest = " (nearest)" if references > 1 else ""
        normalizer = self.conventions.normalizer
        return f"nrefs:{references}{nearest}|normalizer:{normalizer}|jiwer:{metadata.version('jiwer')}"


class WordErrorRate(_Normalising):
    unit = "words"

    def count(self, outputs: Sequence[str], references: References) -> Counts:
        return np.array([edits for edits, _, _ in self.nearest(outputs, references)], float)

    def score(self, totals: Counts) -> float:
        return float(100 * totals[:3].sum() / max(totals[3], 1))

    def parts(self, totals: Counts) -> dict[str, Any]:
        return dict(zip((*Edits._fields[:3], self.unit), map(int, totals), strict=True))


class CharacterErrorRate(WordErrorRate):
    unit = "characters"
    edits = staticmethod(character_edits)


class WordOverlap(_Normalising):
    """The words that both hold, in any order, each as often as it is in both."""

    def __init__(self, over: Literal["output", "reference", "both"], conventions: Conventions) -> None:
        super().__init__(conventions)
        self._weights = {"output": (1, 0), "reference": (0, 1), "both": (0.5, 0.5)}[over]

    def count(self, outputs: Sequence[str], references: References) -> Counts:
        bags = ((Counter(o.split()), Counter(r.split())) for _, r, o in self.nearest(outputs, references))
        return np.array([((o & r).total(), o.total(), r.total()) for o, r in bags], float)

    def score(self, totals: Counts) -> float:
        return float(100 * totals[0] / max(totals[1:] @ self._weights, 1))

    def parts(self, totals: Counts) -> dict[str, Any]:
        return dict(zip(("shared_words", "output_words", "reference_words"), map(int, totals), strict=True))


class Bleu(Metric):
    """A line's counts are the two lengths, then the matches and the n-grams of each order."""

    def __init__(self, conventions: Conventions) -> None:
        from sacrebleu.metrics.bleu import BLEU

        super().__init__(conventions)
        self.scorer = BLEU(lowercase=conventions.lowercase, tokenize=conventions.tokenizer, force=True)

    def count(self, outputs: Sequence[str], references: References) -> Counts:
        lines = (
            self.scorer.corpus_score([composed(output)], [[composed(text)] for text in choices])
            for output, choices in zip(outputs, references, strict=True)
        )
        return np.array([(line.sys_len, line.ref_len, *line.counts, *line.totals) for line in lines], float)

    def score(self, totals: Counts) -> float:
        return self._compute(totals).score

    def score_of_line(self, counts: Counts) -> float:
        return self._compute(counts, effective_order=True).score  # or three words could only score 0

    def settings(self, references: int) -> str:
        return str(self.scorer.get_signature())

    def _compute(self, totals: Counts, effective_order: bool = False) -> "BLEUScore":
        output_length, reference_length, *rest = totals.astype(int).tolist()
        orders, smoothing = self.scorer.max_ngram_order, self.scorer.smooth_method
        return self.scorer.compute_bleu(
            rest[:orders], rest[orders:], output_length, reference_length, smoothing, None, effective_order
        )

    def parts(self, totals: Counts) -> dict[str, Any]:
        found = self._compute(totals)
        return {
            # Not `found.precisions`, which are smoothed.
            "precisions": [100 * m / max(n, 1) for m, n in zip(found.counts, found.totals, strict=True)],
            "matches": found.counts,
            "ngrams": found.totals,
            "brevity_penalty": found.bp,
            "output_length": found.sys_len,
            "reference_length": found.ref_len,
        }


class Chrf(Metric):
    """No public call of sacrebleu gives chrF's counts, so pyproject.toml bounds its version."""

    def __init__(self, conventions: Conventions) -> None:
        from sacrebleu.metrics.chrf import CHRF

        super().__init__(conventions)
        self.scorer = CHRF(lowercase=conventions.lowercase)

    def count(self, outputs: Sequence[str], references: References) -> Counts:
        streams = [list(map(composed, stream)) for stream in zip(*references, strict=True)]
        return np.array(self.scorer._extract_corpus_statistics(list(map(composed, outputs)), streams), float)

    def score(self, totals: Counts) -> float:
        return float(self.scorer._compute_score_from_stats(totals.tolist()).score)

    def settings(self, references: int) -> str:
        return str(self.scorer.get_signature())


class Meteor(Metric):
    """nltk's: the mean over lines, each against its best reference."""

    def __init__(self, conventions: Conventions) -> None:
        from speechseq.evaluation.scores.wordnet import installed_wordnet

        super().__init__(conventions)
        self._wordnet = installed_wordnet()

    def count(self, outputs: Sequence[str], references: References) -> Counts:
        from nltk.stem.porter import PorterStemmer  # type: ignore[import-untyped]
        from nltk.translate.meteor_score import meteor_score  # type: ignore[import-untyped]

        tokenise, remembered = Bleu(self.conventions).scorer.tokenizer, lru_cache(maxsize=None)
        stemmer = SimpleNamespace(stem=remembered(PorterStemmer().stem))
        wordnet = SimpleNamespace(
            synsets=remembered(self._wordnet.synsets) if self._wordnet else lambda _: ()
        )
        counts = []
        for output, choices in zip(outputs, references, strict=True):
            heard, *meant = (tokenise(composed(text)).split() for text in (output, *choices))
            counts.append((meteor_score(meant, heard, stemmer=stemmer, wordnet=wordnet), 1))
        return np.array(counts, float)

    def score(self, totals: Counts) -> float:
        return float(100 * totals[0] / totals[1])

    def parts(self, totals: Counts) -> dict[str, Any]:
        return {"variant": "stems and synonyms" if self._wordnet else "stems only: WordNet is not installed"}

    def settings(self, references: int) -> str:
        wordnet = self._wordnet.get_version() if self._wordnet else "no"
        return (
            f"nrefs:{references}|case:lc|tok:{self.conventions.tokenizer}|stem:porter|wordnet:{wordnet}"
            f"|alpha:0.9|beta:3|gamma:0.5|nltk:{metadata.version('nltk')}"
        )


METRICS: dict[str, Callable[[Conventions], Metric]] = {
    "wer": WordErrorRate,
    "cer": CharacterErrorRate,
    "precision": partial(WordOverlap, "output"),
    "recall": partial(WordOverlap, "reference"),
    "f1": partial(WordOverlap, "both"),
    "bleu": Bleu,
    "chrf": Chrf,
    "meteor": Meteor,
}
_OTHER_NAMES = {"f": "f1", "f-measure": "f1", "fmeasure": "f1", "chrf2": "chrf"}


def metric_names(typed: Iterable[str]) -> list[str]:
    """All of them, if none is named."""
    names = [_OTHER_NAMES.get(n, n) for text in typed for n in text.casefold().replace(",", " ").split()]
    if unknown := [name for name in names if name not in METRICS]:
        raise SpeechseqError(f"there is no metric {unknown[0]!r}; choose from {', '.join(METRICS)}")
    return list(dict.fromkeys(names or METRICS))
