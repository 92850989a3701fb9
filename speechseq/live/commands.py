"""Utterances that may be commands, and what a final says of one."""

import logging
from collections.abc import Callable
from dataclasses import replace

from speechseq.arrays import Floats
from speechseq.audio.chunking import MARGIN_FRAMES, Chunk
from speechseq.audio.timeline import Timeline
from speechseq.decoding.grammar.background import Levels
from speechseq.decoding.grammar.matching import CommandMatch, CommandMatcher
from speechseq.decoding.words import FrameWord, join_words
from speechseq.defaults import PauseChoice
from speechseq.live.events import Final
from speechseq.live.utterance import Utterance, WholeReading
from speechseq.models.protocol import AnyModel
from speechseq.models.speech import is_spoken
from speechseq.pipeline.stages import unformat_words

# `--explain` turns this logger on.
explanations = logging.getLogger("speechseq.commands.explain")
TAIL_FRAMES = 3  # by which a wake phrase's sound outlasts its last token
_BACKGROUND_FRAMES = 25

# From the first frame and the log-probabilities: where a wake phrase ends, or None if there is none.
FindPhraseEnd = Callable[[int, Floats], int | None]


class CommandUtterance(Utterance):
    """A command is all of it, or all of it after a wake phrase.

    If it is `woken`, the phrase's words are left out, and others may talk in the background.
    """

    def __init__(
        self,
        model: AnyModel,
        start: int,
        matcher: CommandMatcher | None,
        find_phrase_end: FindPhraseEnd,
        pause: PauseChoice | None,
        woken: bool = False,
    ) -> None:
        super().__init__(model, start)
        self._matcher, self._find_phrase_end, self._woken = matcher, find_phrase_end, woken
        self._waits_for_sentence = pause in (None, "auto")

    def match_steps(self, timeline: Timeline) -> CommandMatch | None:
        if (outputs := self.stepped_outputs()) is None:
            return None
        first, log_probs = outputs
        start = max(self._find_phrase_end(first, log_probs) or first, first)
        return self._match(timeline, start, log_probs[start - first :])

    def _interpret(self, timeline: Timeline, chunk: Chunk) -> WholeReading:
        if self.was_cut:  # neither side of a cut is a whole sentence
            return super()._interpret(timeline, chunk)
        model = self._model.ctc("match commands")
        first = start = model.first_frame_of(chunk)
        log_probs = model.encode(chunk)
        hypothesis = self._model.decode(chunk, log_probs)
        phrase_end = self._find_phrase_end(first, log_probs)
        lead = list[FrameWord]()  # the phrase's words, where they are kept
        if self._woken and phrase_end:
            start = max(phrase_end, first)
            hypothesis = hypothesis._replace(words=[w for w in hypothesis.words if w.start >= phrase_end])
        match = self._match(timeline, start, log_probs[start - first :])
        if phrase_end and not self._woken and not (match and match.is_accepted):
            # Another stream heard the phrase, so its end may fall inside a word of ours.
            lead = [word for word in hypothesis.words if (word.start + word.end) / 2 < phrase_end]
            start = lead[-1].end if lead else max(phrase_end, first)
            if len(lead) < len(hypothesis.words):
                match = self._match(timeline, start, log_probs[start - first :])
        words = unformat_words(self._model, hypothesis.words)
        if match and match.is_accepted:
            said = hypothesis._replace(words=[*lead, *match.sentence.words], is_speech=True)
            return WholeReading(chunk, said, words, match)
        if self._woken and phrase_end and words:
            # The phrase's own tail is no witness for a word after it.
            since = max(phrase_end + TAIL_FRAMES, words[0].start - MARGIN_FRAMES)
            samples = timeline.samples(since, min(words[-1].end + 2 * MARGIN_FRAMES, chunk.frames.stop))
            hypothesis = hypothesis._replace(is_speech=is_spoken(words, samples))
        if not (words and hypothesis.is_speech):
            return WholeReading(chunk, hypothesis, [])
        matcher = self._matcher if self._waits_for_sentence else None
        is_unfinished = matcher is not None and matcher.is_unfinished(log_probs[start - first :])
        return WholeReading(chunk, hypothesis, words, match, is_unfinished)

    def _match(self, timeline: Timeline, first: int, log_probs: Floats) -> CommandMatch | None:
        if self._matcher is None or not len(log_probs):
            return None
        end, levels = first + len(log_probs), None
        if self._woken:
            earlier = timeline.measure_levels(self.start - _BACKGROUND_FRAMES, self.start)
            levels = Levels(timeline.measure_levels(first, end), earlier)
        return self._matcher.match(log_probs, first, timeline.measure_snr(self.start, end), levels)


def with_command(final: Final, reading: WholeReading | None = None) -> Final:
    """Without a reading, it is part of an utterance that was too long to be a command."""
    if reading is None:
        return replace(final, slots={}, heard=final.text, confidence=0.0)
    match = reading.match
    confidence = round(match.confidence, 3) if match else 0.0
    final = replace(final, slots={}, heard=join_words(reading.words), confidence=confidence)
    if final.text:
        verdict = match.explain() if match else "refused: no sentence is near it"
        explanations.debug("command at %.2f s, heard %r: %s", final.start, final.heard, verdict)
    if command := reading.command:
        final = replace(final, intent=command.sentence.intent, slots=command.sentence.slots)
    return final
