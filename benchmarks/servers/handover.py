"""How often the seam between two streams' audio is recognised, and how often another's is taken for it."""

import numpy as np
from numpy.typing import NDArray

from export.testbed.corpus import clips, with_noise
from speechseq.arrays import Floats
from speechseq.audio.continuity import measure_continuity
from speechseq.audio.units import FRAME

_SEAMS = 1000


def find_speech(samples: Floats) -> NDArray[np.intp]:
    """The starts of frames within 13 dB of the loudest."""
    energies = (samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME) ** 2).sum(axis=1)
    return (np.flatnonzero(energies[1:-1] > energies.max() / 20) + 1) * FRAME


def main() -> None:
    rng, noises = np.random.default_rng(0), [clip.samples() for clip in clips("noise/household")]
    orders = [clip.samples() for clip in clips("wake/commands")]
    places = [find_speech(order) for order in orders]
    for decibels in (None, 20, 10):
        streams = []
        for index, order in enumerate(orders):
            noise = noises[index % len(noises)][index * 4000 :][: len(order)]
            mixed = order if decibels is None else with_noise(order, noise, decibels)
            streams.append((mixed / np.abs(mixed).max() * 8000).round().astype(np.int16))
        found = np.zeros(4, int)
        for _ in range(_SEAMS):
            own, other = rng.choice(len(streams), 2, replace=False)
            seam, elsewhere = rng.choice(places[own], 2, replace=False)
            beginnings = [(own, seam), (other, 0), (other, rng.choice(places[other])), (own, elsewhere)]
            found += [measure_continuity(streams[own][:seam], streams[i][at:]) > 0 for i, at in beginnings]
        condition = "quiet" if decibels is None else f"noise at {decibels} dB"
        print(
            f"{condition}, of {_SEAMS}: {found[0]} recognised; "
            f"taken for it: {found[1]} beginnings and {found[2]} middles of another recording, "
            f"{found[3]} other places in the same"
        )


if __name__ == "__main__":
    main()
