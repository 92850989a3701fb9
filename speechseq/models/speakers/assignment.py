"""The second pass: each stretch goes to the nearest speaker, and speakers get their names."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.units import SAMPLE_RATE
from speechseq.models.speakers.clustering import Embeddings, Labels
from speechseq.models.speakers.segmentation import FRAME_SAMPLES, OFFSET_SAMPLES, Links, SpeechStretch
from speechseq.results import Turn

_ROUNDS = 3
_LINK_WEIGHT = 0.1
# An embedding of two voices at once counts for as much as this much of one.
_OVERLAPPED_SECONDS = 0.1
_OVERLAP_COST = 0.1
_LONGEST_PAUSE_SECONDS = 0.5
# Lower than the clusters' threshold, since a clip comes from another day and microphone.
_NAME_THRESHOLD = 0.6


def reassign(
    embeddings: Embeddings, links: Links, stretches: Sequence[SpeechStretch], labels: Labels
) -> Labels:
    """A label for every stretch. Links break near ties, and nobody talks over themselves."""
    if labels.max() < 1:
        return np.zeros_like(labels)
    seconds, members, overlapping = embeddings.seconds, labels >= 0, _find_overlapping(stretches)
    # Of two stretches at once, it is the one less heard alone that gives way.
    rivals = [(one, other) if seconds[one] < seconds[other] else (other, one) for one, other in overlapping]
    weaker, stronger = np.array(rivals, np.intp).reshape(-1, 2).T
    for _ in range(_ROUNDS):
        sums, _ = embeddings.sum_by(np.where(members, labels, -1))
        scores = np.einsum(
            "id,kd->ik", embeddings.vectors, sums / np.linalg.norm(sums, axis=1, keepdims=True)
        )
        scores *= np.sqrt(np.maximum(seconds, _OVERLAPPED_SECONDS))[:, None]
        nearest = scores.argmax(axis=1)
        for one, other in (links.pairs.T, links.pairs.T[::-1]):
            votes = _LINK_WEIGHT * (links.same - links.different) * np.minimum(seconds[other], 1)
            np.add.at(scores, (one, nearest[other]), votes)
        scores[weaker, scores.argmax(axis=1)[stronger]] -= _OVERLAP_COST
        chosen: Labels = scores.argmax(axis=1)
        if len(set(chosen[members])) <= labels.max():  # a speaker would vanish
            return np.where(members, labels, chosen)
        labels = chosen
    return labels


def match_voices(embeddings: Embeddings, labels: Labels, voices: Mapping[str, Floats]) -> dict[int, str]:
    """The names that fit, best first, each given to one speaker at most."""
    sums, seconds = embeddings.sum_by(labels)
    centres = sums / np.maximum(seconds, 1e-6)[:, None]
    fits = [
        (centre @ voice, label, name)
        for name, voice in voices.items()
        for label, centre in enumerate(centres)
    ]
    names: dict[int, str] = {}
    for similarity, label, name in sorted(fits, reverse=True):
        if similarity >= _NAME_THRESHOLD and label not in names and name not in names.values():
            names[label] = name
    return names


def join_turns(
    stretches: Sequence[SpeechStretch], labels: Labels, names: Mapping[int, str]
) -> tuple[Turn, ...]:
    """In order of their starts. Speakers without a name are numbered as they first speak."""
    numbered = (name for number in itertools.count(1) if (name := f"Speaker {number}") not in names.values())
    named = {label: names.get(label) or next(numbered) for label in dict.fromkeys(labels.tolist())}
    turns: list[Turn] = []
    latest: dict[str, int] = {}
    for stretch, label in zip(stretches, labels.tolist(), strict=True):
        start, end, speaker = _seconds_at(stretch.start), _seconds_at(stretch.end), named[label]
        index = latest.get(speaker, -1)
        # A pause belongs to the turn only if nobody else began in it.
        if index >= 0 and start - turns[index].end <= _LONGEST_PAUSE_SECONDS * (index == len(turns) - 1):
            turns[index] = Turn(turns[index].start, max(end, turns[index].end), speaker)
        else:
            latest[speaker] = len(turns)
            turns.append(Turn(start, end, speaker))
    return tuple(turns)


def _find_overlapping(stretches: Sequence[SpeechStretch]) -> list[tuple[int, int]]:
    pairs: list[tuple[int, int]] = []
    open_now: list[int] = []
    for index, stretch in enumerate(stretches):
        open_now = [earlier for earlier in open_now if stretches[earlier].end > stretch.start]
        pairs += [(earlier, index) for earlier in open_now]
        open_now.append(index)
    return pairs


def _seconds_at(frame: int) -> float:
    return round((frame * FRAME_SAMPLES + OFFSET_SAMPLES) / SAMPLE_RATE, 3)
