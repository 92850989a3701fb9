"""Finds the speakers of recordings whose turns are known, in a pass of its own, and scores them."""

import time
from collections.abc import Sequence
from typing import Any

from speechseq.audio.spooled import SpooledRecording
from speechseq.evaluation.running import Outcome
from speechseq.evaluation.scores.diarization import count_errors, summarise
from speechseq.pipeline.speakers import TurnFinder, run_to_end
from speechseq.progress import Progress, no_progress


def assess_speakers(
    finder: TurnFinder, outcomes: Sequence[Outcome], progress: Progress = no_progress
) -> dict[str, Any]:
    counts, computing = [], 0.0
    for done, outcome in enumerate(outcomes):
        progress("Finding speakers", done, len(outcomes))
        started = time.perf_counter()
        with SpooledRecording() as spool:
            speakers = run_to_end(finder.find(outcome.utterance.recording(), spool))
        computing += time.perf_counter() - started
        words, turns = speakers.attribute(outcome.words), speakers.list_turns()
        counts.append(count_errors(outcome.utterance.turns, turns, words, outcome.seconds))
    recordings = [{"audio": o.utterance.name} | count for o, count in zip(outcomes, counts, strict=True)]
    return summarise(counts) | {"computing_seconds": computing, "recordings": recordings}
