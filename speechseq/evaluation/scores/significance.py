"""How far a score could move with another sample of lines."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats  # type: ignore[import-untyped]

from speechseq.evaluation.scores.metrics import Counts, Metric

Lines = NDArray[np.intp]
_BATCH = 50  # resamples held at once


@dataclass(frozen=True)
class Resampling:
    resamples: int = 1000
    seed: int = 0

    def interval(self, metric: Metric, counts: Counts) -> list[float] | None:
        """95%, by the percentile bootstrap. One line gives none."""
        return self._bootstrap(len(counts), lambda lines: metric.score(counts[lines].sum(axis=0)))

    def compare(self, metric: Metric, first: Counts, second: Counts) -> dict[str, Any]:
        """The second less the first. Its p is two-sided, from swapping the systems' lines at random."""
        both, count = np.concatenate([first, second]), len(first)

        def difference(firsts: Lines, seconds: Lines) -> float:
            return metric.score(both[seconds].sum(axis=0)) - metric.score(both[firsts].sum(axis=0))

        lines, p = np.arange(count), None
        if interval := self._bootstrap(count, lambda chosen: difference(chosen, chosen + count)):
            test = stats.permutation_test(
                (lines, lines + count), difference, permutation_type="samples", **self._options()
            )
            p = float(test.pvalue)
        return {"difference": difference(lines, lines + count), "interval": interval, "p": p}

    def _bootstrap(self, count: int, statistic: Callable[[Lines], float]) -> list[float] | None:
        if count < 2 or not self.resamples:
            return None
        found = stats.bootstrap((np.arange(count),), statistic, method="percentile", **self._options())
        return [float(end) for end in found.confidence_interval]

    def _options(self) -> dict[str, Any]:
        return {"n_resamples": self.resamples, "rng": self.seed, "vectorized": False, "batch": _BATCH}
