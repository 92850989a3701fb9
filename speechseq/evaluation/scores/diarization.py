"""How far the speakers that were found are from the true ones."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from speechseq.results import Turn, Word

_DER_PARTS = {"missed": "missed detection", "false_alarm": "false alarm", "confusion": "confusion"}


def count_errors(
    reference: Sequence[Turn], found: Sequence[Turn], words: Sequence[Word], seconds: float
) -> dict[str, float]:
    """Of one recording. DER has no collar and counts overlap."""
    from pyannote.core import Annotation, Segment, Timeline
    from pyannote.metrics.diarization import DiarizationErrorRate

    def annotate(turns: Sequence[Turn]) -> Any:
        annotation = Annotation()
        for track, turn in enumerate(turns):
            annotation[Segment(turn.start, turn.end), track] = turn.speaker
        return annotation.support()  # or turns of one person that overlap would count as two people

    whole = Timeline([Segment(0, seconds)])
    parts = DiarizationErrorRate()(annotate(reference), annotate(found), uem=whole, detailed=True)
    judged, wrong = _count_wrong_words(reference, words)
    return {f"{name}_seconds": parts[key] for name, key in _DER_PARTS.items()} | {
        "speech_seconds": parts["total"],
        "words": judged,
        "wrong_words": wrong,
        "true_speakers": len({turn.speaker for turn in reference}),
        "found_speakers": len({turn.speaker for turn in found}),
    }


def summarise(counts: Sequence[dict[str, float]]) -> dict[str, Any]:
    """Percentages over all the recordings, or None where there is nothing to divide by."""

    def percent(parts: Sequence[str], whole: str) -> float | None:
        total = sum(count[whole] for count in counts)
        return 100 * sum(count[part] for count in counts for part in parts) / total if total else None

    return (
        {"der": percent([f"{name}_seconds" for name in _DER_PARTS], "speech_seconds")}
        | {name: percent([f"{name}_seconds"], "speech_seconds") for name in _DER_PARTS}
        | {
            "wrong_speaker_words": percent(["wrong_words"], "words"),
            "words": sum(count["words"] for count in counts),
            "right_counts": sum(count["true_speakers"] == count["found_speakers"] for count in counts),
        }
    )


def _count_wrong_words(reference: Sequence[Turn], words: Sequence[Word]) -> tuple[int, int]:
    """The words at whose middle exactly one person speaks, and those of them that went to another.

    Labels are mapped one to one, as suits them best.
    """
    from scipy.optimize import linear_sum_assignment  # type: ignore[import-untyped]

    edges = [(turn.start, 1, turn.speaker) for turn in reference]
    edges = sorted(edges + [(turn.end, -1, turn.speaker) for turn in reference], reverse=True)
    speaking, pairs = Counter[str](), Counter[tuple[str, str]]()
    for middle, label in sorted(
        ((word.start + word.end) / 2, word.speaker) for word in words if word.speaker
    ):
        while edges and edges[-1][0] <= middle:
            _, change, speaker = edges.pop()
            speaking[speaker] += change
            if not speaking[speaker]:
                del speaking[speaker]
        if len(speaking) == 1:
            pairs[next(iter(speaking)), label] += 1
    if not pairs:
        return 0, 0
    true, given = (set(labels) for labels in zip(*pairs, strict=True))
    table = np.array([[pairs[one, other] for other in given] for one in true])
    return pairs.total(), pairs.total() - int(table[linear_sum_assignment(table, maximize=True)].sum())
