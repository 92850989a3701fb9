"""One voice that is heard in two sittings: on another day, in another room, or over the telephone.

Its embeddings then differ as much as those of two people in one call. But people in a call take turns.
"""

from collections.abc import Callable, Generator
from itertools import combinations

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.units import SAMPLE_RATE
from speechseq.models.speakers.clustering import Labels

# The cosine from which two samples of different sittings are one person.
SAME_PERSON = 0.6
# Clusters take turns if they change more than twice, and more than this for each stretch of the smaller.
_STRAY_SHARE = 0.1
_TELEPHONE_HZ = (0, 200, 400, 3200, 3800)


def join_sittings(labels: Labels, sample: Callable[[Labels], Floats]) -> Generator[float, None, Labels]:
    """`sample` embeds the stretches of these indices, as they are and `through_telephone`."""
    pairs = [pair for pair in combinations(range(labels.max() + 1), 2) if not _take_turns(labels, *pair)]
    samples = {}
    for label in {label for pair in pairs for label in pair}:
        samples[label] = sample(np.flatnonzero(labels == label))
        yield 1.0
    # Not both over the telephone, where any two people are more alike.
    fits = [((samples[one] @ samples[other].T).ravel()[:3].max(), one, other) for one, other in pairs]
    joined = np.append(np.arange(labels.max() + 1), -1)
    for similarity, one, other in sorted(fits, reverse=True):
        if similarity >= SAME_PERSON and not _take_turns(joined[labels], joined[one], joined[other]):
            joined[joined == joined[other]] = joined[one]
    renumbered: Labels = np.unique(joined, return_inverse=True)[1] - 1
    return renumbered[labels]


def through_telephone(samples: Floats) -> Floats:
    gains = np.interp(np.fft.rfftfreq(len(samples), 1 / SAMPLE_RATE), _TELEPHONE_HZ, (0, 0, 1, 1, 0))
    return np.fft.irfft(np.fft.rfft(samples) * gains, len(samples)).astype(np.float32)


def _take_turns(labels: Labels, one: int, other: int) -> bool:
    theirs = labels[(labels == one) | (labels == other)]
    smaller = min(np.count_nonzero(theirs == one), np.count_nonzero(theirs == other))
    return bool(np.count_nonzero(np.diff(theirs)) > max(2, _STRAY_SHARE * smaller))
