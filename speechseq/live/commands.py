"""Commands in live speech: what a final says of one, and matching them in captions."""

import logging
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from speechseq.arrays import Floats
from speechseq.decoding.grammar.matching import CommandMatch, CommandMatcher
from speechseq.decoding.words import FrameWord, join_words
from speechseq.live.events import Final

# `--explain` turns this logger on.
explanations = logging.getLogger("speechseq.commands.explain")
_MOST_PHRASES = 8  # by which the wake detector can be ahead of the captions


def with_command(final: Final, heard: Sequence[FrameWord], match: CommandMatch | None) -> Final:
    final = replace(final, slots={}, heard=join_words(heard), confidence=0.0)
    if heard:
        verdict = match.explain() if match else "refused: no sentence is near it"
        explanations.debug("command at %.2f s, heard %r: %s", final.start, final.heard, verdict)
    if match:
        final = replace(final, confidence=round(match.confidence, 3))
    if match and match.is_accepted:
        final = replace(final, intent=match.sentence.intent, slots=match.sentence.slots)
    return final


class CaptionCommands:
    """Of one stream. A command is a whole utterance, or all of it after a wake phrase."""

    def __init__(self, matcher: CommandMatcher) -> None:
        self._matcher = matcher
        self.phrase_ends = deque[int](maxlen=_MOST_PHRASES)

    def match(
        self, log_probs: Floats, first_frame: int, heard: list[FrameWord]
    ) -> tuple[list[FrameWord], CommandMatch | None]:
        """The words for the final, and the nearest sentence."""
        lead, match = list[FrameWord](), self._matcher.match(log_probs, first_frame)
        ends = [end for end in self.phrase_ends if heard and heard[0].start < end <= heard[-1].end]
        if ends and not (match and match.is_accepted):
            lead = [word for word in heard if (word.start + word.end) / 2 < ends[-1]]
            if len(lead) < len(heard):
                start = lead[-1].end if lead else ends[-1]
                match = self._matcher.match(log_probs[start - first_frame :], start)
        return [*lead, *match.sentence.words] if match and match.is_accepted else heard, match
