"""Judges a stream's candidates, and reports each spoken phrase once."""

import logging
from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from speechseq.audio.timeline import Timeline
from speechseq.decoding.ctc import GreedySearch
from speechseq.live.events import Event, Wake
from speechseq.live.pause import Pause
from speechseq.models.phonemes.features import TICK_SECONDS, TICKS_PER_FRAME
from speechseq.models.phonemes.streaming import Heard, PhonemeStream
from speechseq.wake.calibration import combined, combined_threshold, margin_needed, score_of
from speechseq.wake.candidates import Candidate, Candidates
from speechseq.wake.command import Commands
from speechseq.wake.dictionary import BLANK, names_of
from speechseq.wake.phrases import Phrase
from speechseq.wake.second_stage import SecondStage, Window

# `--explain` turns this logger on.
explanations = logging.getLogger("speechseq.wake.explain")
_EXPLAINED_BELOW_NATS = 5.0  # of margin


class Verdict(NamedTuple):
    candidate: Candidate
    second: float | None  # the recogniser's score, if it was asked
    margin: float
    needed: float


class Spotter:
    def __init__(
        self,
        sensitivities: Mapping[Phrase, float],
        second_stage: SecondStage | None,
        commands: Commands | None,
        pause: Pause,
    ) -> None:
        self._sensitivities, self._second_stage, self._commands = sensitivities, second_stage, commands
        self._pause, self._pauses_seen = pause, pause.count
        self._first_stage, self._candidates = PhonemeStream(), Candidates(list(sensitivities))
        self._earliest_frame = 0
        self._recent = deque[Heard](maxlen=40)

    def step(self, timeline: Timeline, first_new: int) -> list[Event]:
        return self._spot(timeline, first_new, ended=False)

    def flush(self, ending: Timeline) -> list[Event]:
        return self._commands.follow(ending, ended=True) if self._commands else []

    def finish(self, timeline: Timeline, first_new: int) -> list[Event]:
        return self._spot(timeline, first_new, ended=True)

    def _spot(self, timeline: Timeline, first_new: int, ended: bool) -> list[Event]:
        if self._pause.active or self._pause.count != self._pauses_seen:
            self._forget_before(first_new)
        if heard := self._first_stage.hear(timeline, timeline.end, ended):
            self._candidates.feed(heard)
            self._recent.append(heard)
        events: list[Event] = []
        for verdict in self._winners(timeline, self._candidates.take_ripe(ended or heard is None)):
            candidate = verdict.candidate
            self._candidates.close_after(candidate)
            end = min(max(round((candidate.end + 1) * TICK_SECONDS, 3), 0.0), timeline.seconds)
            start = min(max(round(candidate.start * TICK_SECONDS, 3), 0.0), end)
            if self._commands:
                events += self._commands.open(timeline, candidate)
            events.append(Wake(timeline.seconds, candidate.phrase.text, start, end, score_of(verdict.margin)))
        if self._commands:
            events += self._commands.follow(timeline, ended)
        return events

    def _forget_before(self, frame: int) -> None:
        self._pauses_seen, self._earliest_frame = self._pause.count, frame
        self._first_stage = PhonemeStream(frame)
        self._candidates.drop_before(frame * TICKS_PER_FRAME - 1)
        if self._commands:
            self._commands.restart(frame)

    def _winners(self, timeline: Timeline, candidates: list[Candidate]) -> list[Verdict]:
        """In order of time. Where several phrases pass on the same audio, the best fit stands."""
        window = None
        if self._second_stage and (typed := [c for c in candidates if not c.phrase.head]):
            window = self._second_stage.read_around(timeline, typed, self._earliest_frame)
        winners: list[Verdict] = []
        for verdict in sorted((self._judge(c, window) for c in candidates), key=lambda v: -v.margin):
            passes = verdict.margin >= verdict.needed
            if passes and not any(verdict.candidate.overlaps(other.candidate) for other in winners):
                winners.append(verdict)
            if (
                explanations.isEnabledFor(logging.DEBUG)
                and verdict.margin > verdict.needed - _EXPLAINED_BELOW_NATS
            ):
                explanations.debug("%s", self._explanation(verdict, window), extra={"verdict": verdict})
        return sorted(winners, key=lambda verdict: verdict.candidate.end)

    def _judge(self, candidate: Candidate, window: Window | None) -> Verdict:
        sensitivity, thresholds = self._sensitivities[candidate.phrase], candidate.thresholds
        if self._second_stage is None or window is None or candidate.phrase.head:
            # A trained head's score has no upper limit.
            threshold = -np.inf if candidate.phrase.head else thresholds.alone
            return Verdict(candidate, None, candidate.margin, margin_needed(sensitivity, threshold))
        second = self._second_stage.verify(window, candidate)
        threshold = combined_threshold(thresholds, second)
        margin = combined(candidate.score, second) - threshold
        return Verdict(candidate, second.score, margin, margin_needed(sensitivity, threshold))

    def _explanation(self, verdict: Verdict, window: Window | None) -> str:
        candidate, search = verdict.candidate, GreedySearch(BLANK)
        ticks = np.concatenate([heard.first_tick + np.arange(len(heard.log_probs)) for heard in self._recent])
        log_probs = np.concatenate([heard.log_probs for heard in self._recent])
        search.feed(log_probs[(ticks >= candidate.start - 1) & (ticks <= candidate.end)])
        stages = f"first stage {candidate.score:.1f}, heard /{names_of(search.hypotheses()[0].tokens)}/"
        if self._second_stage and window and verdict.second is not None:
            text = " ".join(word.text for word in self._second_stage.words(window))
            stages += f"; recogniser {verdict.second:.1f}, heard {text!r}"
        return (
            f"{'match' if verdict.margin >= verdict.needed else 'near miss'} at "
            f"{candidate.end * TICK_SECONDS:.2f} s for {candidate.phrase.text!r}: "
            f"score {score_of(verdict.margin):.2f}, threshold {score_of(verdict.needed):.2f}; {stages}"
        )
