"""Names for the array types that pass between layers, and a quick percentile."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]


def percentile(values: NDArray[Any], percent: float) -> float:
    """As `np.percentile` for a short row, on which that spends nearly all its time in preparation."""
    ordered, place = np.sort(values), (len(values) - 1) * (percent / 100)
    below, above, share = ordered[int(place)], ordered[min(int(place) + 1, len(values) - 1)], place % 1
    return float(below + (above - below) * share if share < 0.5 else above - (above - below) * (1 - share))
