"""Agglomerative clustering of speaker embeddings, with allowance for how little speech each one heard.

An embedding is taken to be its speaker's vector plus noise whose variance falls with its seconds. Cosines
are corrected for that, so that one threshold serves a "yes" and a speech, a telephone and a hall.
"""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from speechseq.arrays import Floats
from speechseq.models.speakers.segmentation import Links

Labels = NDArray[np.intp]

# With this much speech, an embedding is half noise.
_HALF_NOISE_SECONDS = 1.0
_SHORTEST_MEMBER_SECONDS = 0.4
# A speaker needs this share of all the speech, kept within these bounds.
_LEAST_SHARE, _LEAST_SECONDS_BOUNDS = 0.004, (1.5, 15.0)
# Clusters as alike as this are joined whatever their size, which leaves the small ones something to join.
_SURELY_SAME = 0.95
_THRESHOLD = 0.76
# A cluster's similarity is raised by this over its seconds: the less it says, the more it must differ.
_DOUBT_SECONDS = 0.4
# How alike a speaker's own stretches are taken to be until there are enough pairs, in seconds squared.
_USUAL_COHESION, _COHESION_PRIOR = 0.9, 4.0
# More than this is no voice but the same audio again, as in a loop or a recorded announcement.
_MOST_COHESION = 1.0
# The segmentation's vote at its strongest. It takes two voices for one far more often than one for two.
_LINK_WEIGHT, _LINK_PRIOR, _DIFFERENT_WEIGHT = 0.25, 2.0, 3.0
# A voice drifts between sittings. So two clusters that hold forth, rather than take turns, must differ more.
_MONOLOGUE_SECONDS, _MONOLOGUE_BONUS = 20.0, 0.1
# Stretches join a block at a time, which bounds the matrices.
_BLOCK, _MOST_CARRIED = 200, 100


@dataclass(frozen=True)
class Embeddings:
    """A row for each stretch."""

    vectors: Floats
    seconds: Floats  # of one voice alone, so 0 for a stretch that lies under another's

    def sum_by(self, labels: Labels) -> tuple[Floats, Floats]:
        """Each cluster's corrected vectors, summed by their seconds, and those seconds. -1 is in none."""
        members = np.flatnonzero(labels >= 0)
        seconds = self.seconds[members]
        sums = np.zeros((labels.max() + 1, self.vectors.shape[1]), np.float32)
        lengths = np.sqrt(seconds * (seconds + _HALF_NOISE_SECONDS))
        np.add.at(sums, labels[members], self.vectors[members] * lengths[:, None])
        return sums, np.bincount(labels[members], seconds).astype(np.float32)


def cluster(embeddings: Embeddings, links: Links, speakers: int | None) -> Generator[float, None, Labels]:
    """Labels from 0, with -1 for a stretch too short to shape a cluster. It yields between blocks."""
    seconds = embeddings.seconds
    labels = np.full(len(seconds), -1, np.intp)
    members = np.flatnonzero(seconds >= _SHORTEST_MEMBER_SECONDS)
    # A long recording has more chances to throw up a few odd stretches that resemble each other.
    doubt = _DOUBT_SECONDS * max(1.0, float(seconds.sum()) / 60) ** (1 / 3)
    for first in range(0, len(members), _BLOCK):
        block = members[first : first + _BLOCK]
        labels[block] = labels.max() + 1 + np.arange(len(block))
        clusters = _Clusters(embeddings, links, labels)
        clusters.join_alike(speakers or 1)
        if first + _BLOCK < len(members):
            clusters.join_doubtful(doubt, max(_MOST_CARRIED, speakers or 1), forced=True)
        else:
            clusters.join_doubtful(doubt, speakers or 1, forced=speakers is not None)
        labels = np.append(clusters.labels, -1)[labels]
        yield 1.0
    return labels


class _Clusters:
    def __init__(self, embeddings: Embeddings, links: Links, labels: Labels) -> None:
        sums, self._seconds = embeddings.sum_by(labels)
        self._least_seconds = np.clip(_LEAST_SHARE * embeddings.seconds.sum(), *_LEAST_SECONDS_BOUNDS)
        self.labels = np.arange(len(sums))  # the cluster that each of the first ones is now in
        members = labels >= 0
        seconds = embeddings.seconds[members]
        own_weight = np.bincount(labels[members], seconds**2)
        own_product = own_weight + _HALF_NOISE_SECONDS * self._seconds
        # Each is a sum over pairs of different stretches, so joining two clusters adds rows and columns.
        products = np.einsum("id,jd->ij", sums, sums) - np.diag(own_product)
        weights = np.outer(self._seconds, self._seconds) - np.diag(own_weight)
        counts = np.zeros((3, len(sums), len(sums)))
        known = members[links.pairs].all(axis=1)
        trust = np.minimum(embeddings.seconds[links.pairs[known]], 1).prod(axis=1)
        for votes, values in zip(counts[:2], (links.same, _DIFFERENT_WEIGHT * links.different), strict=True):
            np.add.at(votes, tuple(labels[links.pairs[known]].T), values[known] * trust)
        np.add.at(counts[2], (labels[members][:-1], labels[members][1:]), 1)
        self._totals = np.stack([products, weights, *(counts + counts.swapaxes(1, 2))])

    def join_alike(self, fewest: int) -> None:
        while len(self._seconds) > fewest:
            similarity = self._compare()
            one, other = divmod(int(similarity.argmax()), len(similarity))
            if similarity[one, other] < _SURELY_SAME:
                return
            self._join(one, other)

    def join_doubtful(self, doubt: float, fewest: int, forced: bool) -> None:
        """Joins the cluster with the least claim to be a speaker to its nearest, until all have one."""
        while len(self._seconds) > fewest:
            similarity = self._compare()
            scores = similarity.max(axis=1) + doubt / self._seconds + (self._seconds < self._least_seconds)
            weakest = int(scores.argmax())
            if scores[weakest] < _THRESHOLD and not forced:
                return
            self._join(weakest, int(similarity[weakest].argmax()))

    def _compare(self) -> NDArray[np.float64]:
        """How alike each two clusters are, as a share of how alike each is within itself."""
        products, weights, same, different, successions = self._totals
        cohesion = (products.diagonal() + _USUAL_COHESION * _COHESION_PRIOR) / (
            weights.diagonal() + _COHESION_PRIOR
        )
        scale = self._seconds * np.sqrt(np.clip(cohesion, 0.1, _MOST_COHESION))
        similarity: NDArray[np.float64] = products / np.outer(scale, scale)
        changes = successions.sum(axis=1) - successions.diagonal()
        holds_forth = self._seconds >= _MONOLOGUE_SECONDS * np.maximum(changes, 1)
        vote = _LINK_WEIGHT * (same - different) / (same + different + _LINK_PRIOR)
        similarity += np.where(np.outer(holds_forth, holds_forth), _MONOLOGUE_BONUS, vote)
        np.fill_diagonal(similarity, -np.inf)
        return similarity

    def _join(self, one: int, other: int) -> None:
        kept, gone = sorted((one, other))
        self._totals[:, kept] += self._totals[:, gone]
        self._totals[:, :, kept] += self._totals[:, :, gone]
        self._totals = np.delete(np.delete(self._totals, gone, axis=1), gone, axis=2)
        self._seconds[kept] += self._seconds[gone]
        self._seconds = np.delete(self._seconds, gone)
        self.labels[self.labels == gone] = kept
        self.labels[self.labels > gone] -= 1
