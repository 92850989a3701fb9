"""VBx without its HMM: variational Bayes for a mixture of speakers, which drops those that it does not need.

The PLDA model is spherical, so it needs no training on the embedder. An embedding is its speaker's vector
plus noise whose variance falls with its seconds, and the speakers' vectors lie around the recording's mean.
"""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from speechseq.arrays import Flags, Floats
from speechseq.models.speakers.segmentation import Links

Labels = NDArray[np.intp]
Doubles = NDArray[np.float64]

# With this much speech, an embedding is half noise. Precisions are in this unit.
_HALF_NOISE_SECONDS = 1.0
_SHORTEST_MEMBER_SECONDS = 0.9
# An embedding's dimensions are far from independent, and count for this many. VBx calls the factor Fa.
_DIMENSIONS = 50
_SPEAKER_VARIANCE = 0.12
# Over minutes, evidence mounts up for the least difference. So a voice may drift by this squared distance,
# half of it within that precision. Each link on which the segmentation heard two voices counts against it.
_DRIFT, _HALF_DRIFT_PRECISION, _DIFFERENT_WEIGHT = 0.6, 20.0, 2.5
# A long recording has more chances to throw up a few odd stretches, so a speaker needs a share of it.
_LEAST_SHARE, _ENOUGH_SECONDS = 0.01, 10.0
# Above this cosine a stretch is the same audio again, as in a loop or an announcement, and no new evidence.
_REPEAT_COSINE = 0.9

_MOST_SEEDS, _BLOCK = 100, 200
_ROUNDS, _ITERATIONS = 4, 3


@dataclass(frozen=True)
class Embeddings:
    """A row for each stretch."""

    vectors: Floats
    seconds: Floats  # of one voice alone, so 0 for a stretch that lies under another's

    def weigh(self) -> Floats:
        """Each vector times its seconds, and lengthened by as much as its noise shortened the voice in it."""
        weighted: Floats = (
            self.vectors * np.sqrt(self.seconds * (self.seconds + _HALF_NOISE_SECONDS))[:, None]
        )
        return weighted

    def sum_by(self, labels: Labels) -> tuple[Floats, Floats]:
        """Each cluster's weighed vectors, summed, and its seconds. -1 is in none."""
        members = labels >= 0
        sums = np.zeros((labels.max() + 1, self.vectors.shape[1]), np.float32)
        np.add.at(sums, labels[members], self.weigh()[members])
        return sums, np.bincount(labels[members], self.seconds[members]).astype(np.float32)

    def compare(self, labels: Labels) -> Floats:
        """[stretches, clusters]: cosines."""
        sums, _ = self.sum_by(labels)
        cosines: Floats = self.vectors @ sums.T / np.maximum(np.linalg.norm(sums, axis=1), 1e-9)
        return cosines

    def complete(self, labels: Labels) -> Labels:
        """With each stretch that is in no cluster put in the nearest, if it has a vector."""
        return np.where(
            (labels >= 0) | ~self.vectors.any(axis=1), labels, self.compare(labels).argmax(axis=1)
        )


def cluster(embeddings: Embeddings, links: Links, speakers: int | None) -> Generator[float, None, Labels]:
    """Labels from 0, with -1 for a stretch that may not start a speaker. It yields between rounds."""
    seconds, fewest = embeddings.seconds, speakers or 1
    # A count that was given is met from shorter stretches, if need be.
    shortest = min(_SHORTEST_MEMBER_SECONDS, np.sort(seconds)[-fewest:][0])
    members = np.flatnonzero((seconds >= shortest) & (seconds > 0))
    if len(members) == 0:
        return np.zeros(len(seconds), np.intp)
    if len(new := members[_find_new(embeddings.vectors[members])]) >= fewest:
        members = new
    mixture = _Mixture(embeddings, links, members, fewest)
    # Allowed for at once, the drift would join clusters of two people before either had its own.
    for drift in np.linspace(0, _DRIFT, _ROUNDS):
        mixture.merge(drift)
        mixture.update()
        yield 1.0
    least_seconds = np.inf if speakers else min(_LEAST_SHARE * seconds[members].sum(), _ENOUGH_SECONDS)
    mixture.merge(_DRIFT, least_seconds / _HALF_NOISE_SECONDS)
    mixture.update()
    labels = np.full(len(seconds), -1, np.intp)
    labels[members] = np.unique(mixture.shares.argmax(axis=1), return_inverse=True)[1]
    return labels


class _Mixture:
    def __init__(self, embeddings: Embeddings, links: Links, members: Labels, fewest: int) -> None:
        self._precisions = embeddings.seconds[members].astype(np.float64) / _HALF_NOISE_SECONDS
        self._weighted = embeddings.weigh()[members] / _HALF_NOISE_SECONDS
        self._weighted -= np.outer(self._precisions, self._weighted.sum(axis=0) / self._precisions.sum())
        known = np.isin(links.pairs, members).all(axis=1)
        self._pairs = np.searchsorted(members, links.pairs[known])
        self._links, self._fewest = (links.same[known], links.different[known]), fewest
        self.shares = _seed(embeddings.vectors[members], self._precisions)  # [stretches, speakers]

    def update(self) -> None:
        """VBx's iterations. A speaker who is the likeliest for no stretch is dropped."""
        for _ in range(_ITERATIONS):
            variances = 1 / (1 / _SPEAKER_VARIANCE + self._precisions @ self.shares)
            means = self.shares.T @ self._weighted * variances[:, None]
            spread = np.square(means).sum(axis=1) + variances
            scores = _DIMENSIONS * (self._weighted @ means.T - np.outer(self._precisions, spread) / 2)
            scores += np.log(self.shares.sum(axis=0))
            if len(kept := np.unique(scores.argmax(axis=1))) < self._fewest:
                return
            odds = np.exp(scores[:, kept] - scores.max(axis=1, keepdims=True))
            self.shares = odds / odds.sum(axis=1, keepdims=True)

    def merge(self, drift: float, least_precision: float = 0.0) -> None:
        """The iterations seldom join two halves of a speaker. This does, while it raises the evidence."""
        sums = self.shares.T @ self._weighted
        precisions, sizes = self._precisions @ self.shares, self.shares.sum(axis=0)
        tables, merged = np.stack([sums @ sums.T, *map(self._sum_links, self._links)]), np.eye(len(sizes))
        while merged.shape[1] > self._fewest:
            gains = _measure_gains(merged.T @ tables @ merged, precisions @ merged, sizes @ merged, drift)
            np.fill_diagonal(gains, -np.inf)
            gains[(gains < 0) & (precisions @ merged >= least_precision)] = -np.inf
            if gains.max() == -np.inf:
                break
            kept, gone = np.unravel_index(gains.argmax(), gains.shape)
            merged[:, kept] += merged[:, gone]
            merged = np.delete(merged, gone, axis=1)
        self.shares = self.shares @ merged

    def _sum_links(self, weights: Floats) -> Doubles:
        """[speakers, speakers]"""
        table = np.zeros((self.shares.shape[1],) * 2)
        np.add.at(table, tuple(self.shares.argmax(axis=1)[self._pairs.T]), weights)
        return table + table.T


def _find_new(vectors: Floats) -> Flags:
    """Those that repeat no earlier one."""
    blocks = (
        np.tril(vectors[first : first + _BLOCK] @ vectors[: first + _BLOCK].T, first - 1).max(axis=1)
        for first in range(0, len(vectors), _BLOCK)
    )
    return np.concatenate(list(blocks)) < _REPEAT_COSINE


def _seed(vectors: Floats, precisions: Doubles) -> Doubles:
    """Far too many speakers, around stretches that are long and unlike each other."""
    reliability = precisions / (precisions + 1)
    seeds, nearest = list[int](), np.full(len(vectors), -1.0)
    for _ in range(min(_MOST_SEEDS, len(vectors))):
        seeds.append(int(((1 - nearest) * reliability).argmax()))
        nearest = np.maximum(nearest, vectors @ vectors[seeds[-1]])
    _, labels = np.unique((vectors @ vectors[seeds].T).argmax(axis=1), return_inverse=True)
    return np.eye(labels.max() + 1)[labels]


def _measure_gains(tables: Doubles, precisions: Doubles, sizes: Doubles, drift: float) -> Doubles:
    """For each two speakers, how much likelier the embeddings are if they are one, as a logarithm."""

    def measure_evidence(square: Doubles, precision: Doubles, size: Doubles) -> Doubles:
        fit = square / (1 / _SPEAKER_VARIANCE + precision) - np.log1p(_SPEAKER_VARIANCE * precision)
        evidence: Doubles = _DIMENSIONS / 2 * fit + size * np.log(size)
        return evidence

    products, same, different = tables
    squares, together = products.diagonal(), np.add.outer(precisions, precisions)
    apart = measure_evidence(squares, precisions, sizes)
    square = np.add.outer(squares, squares) + 2 * products
    joined = measure_evidence(square, together, np.add.outer(sizes, sizes))
    allowed = drift * together / (together + _HALF_DRIFT_PRECISION)
    allowed *= (same + 1) / (same + 1 + _DIFFERENT_WEIGHT * different)
    allowance = _DIMENSIONS / 2 * allowed * np.outer(precisions, precisions) / together
    gains: Doubles = joined - np.add.outer(apart, apart) + allowance
    return gains
