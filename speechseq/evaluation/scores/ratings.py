"""How well raters agree with each other, and metrics with them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from statistics import fmean, pstdev
from typing import Any

import numpy as np
from scipy import stats  # type: ignore[import-untyped]

from speechseq.evaluation.scores.metrics import Counts, Metric
from speechseq.evaluation.scores.rating_sheets import Item, Ratings

# A rater is flagged for a correlation with the rest below this, over at least so many items.
LEAST_AGREEMENT = 0.3
_FEWEST_ITEMS = 5


def analyse(
    ratings: Ratings, metrics: Mapping[str, Metric], counts: Sequence[Mapping[str, Counts]]
) -> dict[str, Any]:
    """For one scale. `counts` has each system's, by metric."""
    standard = {rater: z_scores(given) for rater, given in ratings.items()}
    agreement, flagged = _against_the_rest(standard)
    means = _means(standard.values())

    def scores(name: str) -> list[float]:
        metric, lines = metrics[name], [system[name] for system in counts]
        return [
            metric.score(lines[system].sum(axis=0))
            if line is None
            else metric.score_of_line(lines[system][line])
            for system, line in means
        ]

    raters = {
        rater: {
            "items": len(given),
            "mean": fmean(given.values()),
            "standard_deviation": pstdev(given.values()),
            "agreement": agreement[rater],
            "flagged": rater in flagged,
            "z_scores": [
                {"system": system, "line": None if line is None else line + 1, "z": z}
                for (system, line), z in standard[rater].items()
            ],
        }
        for rater, given in ratings.items()
    }
    pairs = [
        {"raters": [one, other], "items": len(shared[0])} | kappas(*shared)
        for one, other in combinations(ratings, 2)
        if (shared := _shared(ratings[one], ratings[other]))[0]
    ]
    by_metric = {name: correlations(scores(name), list(means.values())) for name in metrics}
    return {"items": len(means), "raters": raters, "pairs": pairs, "correlations": by_metric}


def z_scores(given: Mapping[Item, float]) -> dict[Item, float]:
    """Takes out how harsh a rater is, and how much of the scale they use."""
    mean, spread = fmean(given.values()), pstdev(given.values())
    return {item: (value - mean) / spread if spread else 0.0 for item, value in given.items()}


def kappas(first: Sequence[float], second: Sequence[float]) -> dict[str, float | None]:
    """Cohen's, and with squared distances as weights. Undefined where both always give one same rating."""
    one, other = np.array(first), np.array(second)
    by_chance = sum((one == value).mean() * (other == value).mean() for value in set(first))
    if by_chance == 1:
        return {"kappa": None, "weighted_kappa": None}
    distance_by_chance = one.var() + other.var() + (one.mean() - other.mean()) ** 2
    return {
        "kappa": float(((one == other).mean() - by_chance) / (1 - by_chance)),
        "weighted_kappa": float(1 - ((one - other) ** 2).mean() / distance_by_chance),
    }


def correlations(first: Sequence[float], second: Sequence[float]) -> dict[str, float | None]:
    tests = {"pearson": stats.pearsonr, "spearman": stats.spearmanr, "kendall": stats.kendalltau}
    one, other = np.round(first, 9), np.round(second, 9)  # or rounding errors would break ties
    is_defined = len(one) > 2 and np.ptp(one) and np.ptp(other)
    return {name: float(test(one, other).statistic) if is_defined else None for name, test in tests.items()}


def _against_the_rest(standard: Ratings) -> tuple[dict[str, float | None], set[str]]:
    """The worst is set aside before the others are judged again, since they would look bad beside it."""
    agreement: dict[str, float | None] = {}
    trusted = dict(standard)
    while True:
        judged = {}
        for rater, own in trusted.items():
            shared = _shared(own, _means(given for name, given in trusted.items() if name != rater))
            agreement[rater] = found = correlations(*shared)["pearson"]
            if len(shared[0]) >= _FEWEST_ITEMS and (found is not None or len(set(shared[0])) == 1):
                # One rating for everything says nothing, unless the rest found no difference either.
                judged[rater] = found or float(len(set(shared[1])) == 1)
        if len(trusted) < 3 or min(judged.values(), default=1) >= LEAST_AGREEMENT:
            return agreement, set(standard) - set(trusted)
        del trusted[min(judged, key=judged.__getitem__)]


def _means(raters: Iterable[Mapping[Item, float]]) -> dict[Item, float]:
    values = defaultdict(list)
    for given in raters:
        for item, value in given.items():
            values[item].append(value)
    return {item: fmean(listed) for item, listed in values.items()}


def _shared(first: Mapping[Item, float], second: Mapping[Item, float]) -> tuple[list[float], list[float]]:
    items = [item for item in first if item in second]
    return [first[item] for item in items], [second[item] for item in items]
