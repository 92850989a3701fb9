"""Judges a stream's candidates, and reports each spoken phrase once."""

import logging
from collections.abc import Mapping
from typing import NamedTuple

from speechseq.audio.timeline import Timeline
from speechseq.decoding.ctc import GreedySearch
from speechseq.decoding.g2p import BLANK, names_of
from speechseq.decoding.words import join_words
from speechseq.live.events import Event, Wake
from speechseq.live.stream import Listener
from speechseq.models.phonemes.features import TICK_SECONDS
from speechseq.wake.adaptation import Learner, describe_call
from speechseq.wake.adaptation_file import Call
from speechseq.wake.calibration import margin_needed, score_of
from speechseq.wake.candidates import Candidate
from speechseq.wake.command import Commands
from speechseq.wake.evidence import FirstEvidence, SecondEvidence
from speechseq.wake.first_stage import FirstStage, network_for
from speechseq.wake.phrases import Phrase
from speechseq.wake.second_stage import SecondStage, Window
from speechseq.wake.verifier import is_clear_rhyme, is_worth_checking, margin_of

# `--explain` turns this logger on.
explanations = logging.getLogger("speechseq.wake.explain")
_EXPLAINED_BELOW_NATS = 5.0  # of margin


class Verdict(NamedTuple):
    candidate: Candidate
    second: SecondEvidence | None  # if the recogniser was asked
    margin: float
    needed: float
    # While adapting:
    call: Call | None = None
    bonus: float = 0.0

    @property
    def passes(self) -> bool:
        return self.margin + self.bonus >= self.needed


class Spotter(Listener):
    def __init__(
        self,
        sensitivities: Mapping[Phrase, float],
        second_stage: SecondStage | None,
        commands: Commands | None,
        learner: Learner | None = None,
    ) -> None:
        self._sensitivities, self._second_stage, self._commands = sensitivities, second_stage, commands
        self._first_stages = {
            network: FirstStage(network, [p for p in sensitivities if network_for(p) is network])
            for network in dict.fromkeys(map(network_for, sensitivities))
        }
        self._learner, self._earliest_frame = learner, 0

    def step(self, timeline: Timeline, first_new: int) -> list[Event]:
        return self._spot(timeline, ended=False)

    def flush(self, ending: Timeline) -> list[Event]:
        return self._commands.follow(ending, ended=True) if self._commands else []

    def finish(self, timeline: Timeline) -> list[Event]:
        events = self._spot(timeline, ended=True)
        if self._learner:
            self._learner.finish()
        return events

    def _spot(self, timeline: Timeline, ended: bool) -> list[Event]:
        stages, events = self._first_stages.values(), list[Event]()
        ripe = [candidate for stage in stages for candidate in stage.take_ripe(timeline, ended)]
        for verdict in self._winners(timeline, ripe):
            candidate = verdict.candidate
            for stage in stages:
                stage.candidates.close_after(candidate)
            end = min(max(round((candidate.end + 1) * TICK_SECONDS, 3), 0.0), timeline.seconds)
            first_tick = self._stage_of(candidate).find_onset(candidate)
            start = min(max(round(first_tick * TICK_SECONDS, 3), 0.0), end)
            if self._commands:
                events += self._commands.open(timeline, candidate)
            score = score_of(max(verdict.margin, verdict.needed))  # a bonus makes the verifier no surer
            events.append(Wake(timeline.seconds, candidate.phrase.text, start, end, score))
            if self._learner:
                self._learner.note_wake(candidate, verdict.call, was_helped=verdict.bonus > 0)
        if self._commands:
            events += self._commands.follow(timeline, ended)
        return events

    def forget_before(self, frame: int) -> None:
        self._earliest_frame = frame
        for stage in self._first_stages.values():
            stage.forget_before(frame)
        if self._commands:
            self._commands.restart(frame)
        if self._learner:
            self._learner.forget_misses()

    def _winners(self, timeline: Timeline, candidates: list[Candidate]) -> list[Verdict]:
        """In order of time. Where several phrases pass on the same audio, the best fit stands."""
        verdicts, window = self._judge(timeline, candidates)
        winners: list[Verdict] = []
        for verdict in sorted(verdicts, key=lambda verdict: -verdict.margin):
            if verdict.passes and not any(verdict.candidate.overlaps(other.candidate) for other in winners):
                winners.append(verdict)
            is_near = verdict.margin + verdict.bonus > verdict.needed - _EXPLAINED_BELOW_NATS
            if explanations.isEnabledFor(logging.DEBUG) and (is_near or is_clear_rhyme(verdict.second)):
                explanations.debug("%s", self._explanation(verdict, window), extra={"verdict": verdict})
        return sorted(winners, key=lambda verdict: verdict.candidate.end)

    def _judge(self, timeline: Timeline, candidates: list[Candidate]) -> tuple[list[Verdict], Window | None]:
        """A trained head has the last word on its phrase. For the others, the verifier has."""
        firsts = {c: self._stage_of(c).evidence_for(c, timeline) for c in candidates if not c.phrase.head}
        margins = {c: margin_of(firsts[c]) if c in firsts else c.margin for c in candidates}
        window, seconds = None, {}
        if self._second_stage and (checked := [c for c in firsts if is_worth_checking(margins[c])]):
            window = self._second_stage.read_around(timeline, checked, self._earliest_frame)
            seconds = {c: self._second_stage.evidence_for(c, window) for c in checked}
            margins |= {c: margin_of(firsts[c], second) for c, second in seconds.items()}
        verdicts = [
            Verdict(c, seconds.get(c), margin, margin_needed(self._sensitivities[c.phrase]))
            for c, margin in margins.items()
        ]
        return [self._adapt(verdict, firsts.get(verdict.candidate), window) for verdict in verdicts], window

    def _adapt(self, verdict: Verdict, first: FirstEvidence | None, window: Window | None) -> Verdict:
        """Only where the verifier has had all the evidence that it can get."""
        if not (self._learner and first) or (self._second_stage and not verdict.second):
            return verdict
        candidate = verdict.candidate
        log_probs = self._stage_of(candidate).log_probs_of(candidate)
        call = describe_call(candidate, verdict.margin, first.fit.phonemes_before, log_probs, window)
        if call is None or verdict.passes:
            return verdict._replace(call=call)
        return verdict._replace(call=call, bonus=self._learner.weigh_miss(candidate, call, verdict.needed))

    def _stage_of(self, candidate: Candidate) -> FirstStage:
        return self._first_stages[network_for(candidate.phrase)]

    def _explanation(self, verdict: Verdict, window: Window | None) -> str:
        candidate, search = verdict.candidate, GreedySearch(BLANK)
        search.feed(self._stage_of(candidate).log_probs_of(candidate))
        stages = f"first stage {candidate.score:.1f}, heard /{names_of(search.hypotheses()[0].tokens)}/"
        if self._second_stage and window and verdict.second:
            text = join_words(self._second_stage.words(window))
            stages += f"; recogniser {verdict.second.by_spelling.score:.1f}, heard {text!r}"
        if is_clear_rhyme(verdict.second):
            stages += ", which is clearly other words"
        if verdict.bonus:
            stages += f"; {score_of(verdict.margin + verdict.bonus):.2f} with what was learnt"
        return (
            f"{'match' if verdict.passes else 'near miss'} at "
            f"{candidate.end * TICK_SECONDS:.2f} s for {candidate.phrase.text!r}: "
            f"score {score_of(verdict.margin):.2f}, threshold {score_of(verdict.needed):.2f}; {stages}"
        )
