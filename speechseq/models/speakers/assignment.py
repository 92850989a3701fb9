"""The second pass: how well each speaker fits each stretch and each moment, and the speakers' names."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from speechseq.arrays import Floats
from speechseq.models.speakers.clustering import Embeddings, Labels
from speechseq.models.speakers.segmentation import FRAME_SECONDS, SpeechStretch, seconds_at
from speechseq.models.speakers.sittings import SAME_PERSON
from speechseq.models.speakers.spectra import CELL_FRAMES, Spectra

_CELL_SECONDS = CELL_FRAMES * FRAME_SECONDS
# Fits are in cosines of embeddings. This is what the spectra's log-likelihood counts for beside them.
_SPECTRAL_WEIGHT = 0.4
# Nobody talks over themselves. For a stretch that lies wholly under another, this nearly rules it out.
_OVERLAP_COST = 1.0


class Span(NamedTuple):
    """Seconds in which one voice speaks without a pause."""

    start: float
    end: float
    label: int


class Diarization(NamedTuple):
    """Who spoke when, by the sound alone."""

    spans: list[Span]  # in order of their starts
    fits: Floats  # [cells, labels]
    names: dict[int, str]

    def measure_fit(self, start: float, end: float) -> Floats:
        """For each label, summed over those seconds. Only the differences mean anything."""
        first, last = (round(max(at - seconds_at(0), 0) / _CELL_SECONDS) for at in (start, end))
        total: Floats = self.fits[first:last].sum(axis=0) * _CELL_SECONDS
        return total


def assign(
    stretches: Sequence[SpeechStretch], embeddings: Embeddings, labels: Labels, spectra: Spectra
) -> tuple[list[Span], Floats]:
    """Every stretch, however short, joins one of the clusters in `labels`. Also gives each cell's fits."""
    cosines = embeddings.compare(labels)
    cells = [stretch.list_clear_frames() // CELL_FRAMES for stretch in stretches]
    owners = np.full(-(-spectra.frames // CELL_FRAMES), -1)
    completed = embeddings.complete(labels)
    for index in np.flatnonzero((embeddings.seconds > 0) & (completed >= 0)):
        owners[cells[index]] = completed[index]
    spectral = spectra.score(owners, cosines.shape[1])
    spectral *= _SPECTRAL_WEIGHT
    # Under another voice, the spectra tell only who is louder.
    solo_shares = np.array([[stretch.solo.mean()] for stretch in stretches])
    means = solo_shares * [spectral[some].mean(axis=0) for some in cells]
    for pair in find_overlapping(stretches):
        # Of two stretches at once, it is the one less heard alone that gives way.
        weaker, stronger = sorted(pair, key=embeddings.seconds.__getitem__)
        start, end, _ = stretches[weaker]
        share = (min(end, stretches[stronger].end) - max(start, stretches[stronger].start)) / (end - start)
        cosines[weaker, (cosines[stronger] + means[stronger]).argmax()] -= _OVERLAP_COST * share
    fits = np.full_like(spectral, -np.inf)
    for stretch, margins in zip(stretches, cosines - cosines.max(axis=1, keepdims=True), strict=True):
        during = fits[stretch.start // CELL_FRAMES : -(-stretch.end // CELL_FRAMES)]
        np.maximum(during, margins, out=during)
    fits[np.isinf(fits)] = 0
    fits += spectral
    chosen = zip(stretches, (cosines + means).argmax(axis=1).tolist(), strict=True)
    return [Span(seconds_at(one.start), seconds_at(one.end), label) for one, label in chosen], fits


def match_voices(embeddings: Embeddings, labels: Labels, voices: Mapping[str, Floats]) -> dict[int, str]:
    """The names that fit, best first, each given to one speaker at most."""
    sums, seconds = embeddings.sum_by(embeddings.complete(labels))
    centres = sums / np.maximum(seconds, 1e-6)[:, None]
    fits = [
        (centre @ voice, label, name)
        for name, voice in voices.items()
        for label, centre in enumerate(centres)
    ]
    names: dict[int, str] = {}
    for similarity, label, name in sorted(fits, reverse=True):
        if similarity >= SAME_PERSON and label not in names and name not in names.values():
            names[label] = name
    return names


def find_overlapping(spans: Sequence[SpeechStretch] | Sequence[Span]) -> Iterator[tuple[int, int]]:
    """The indices of each two that share some time. They are in order of their starts."""
    open_now: list[int] = []
    for index in range(len(spans)):
        open_now = [earlier for earlier in open_now if spans[earlier].end > spans[index].start]
        yield from ((earlier, index) for earlier in open_now)
        open_now.append(index)
