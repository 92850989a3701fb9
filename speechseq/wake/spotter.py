"""Looks for trigger phrases in the last seconds of a stream, and reports each occurrence once."""

from collections.abc import Sequence

from speechseq.audio.timeline import Timeline
from speechseq.audio.units import seconds
from speechseq.live.events import Event, Wake
from speechseq.offline.pieces import MARGIN, piece_of
from speechseq.runtime.runner import Runner
from speechseq.search.phrase import Match
from speechseq.wake.phrases import Phrase

# All in frames.
_SHORTEST_WINDOW = 32
_FRAMES_PER_LETTER = 2
# The network completes a word that is cut off, so a match must be this far from the newest audio.
_FROM_EDGE = 4
# The same word moves by up to this much between two readings.
_DRIFT = 4


class Spotter:
    def __init__(self, runner: Runner, phrases: Sequence[Phrase], threshold: float) -> None:
        self._runner, self._phrases, self._threshold = runner, phrases, threshold
        self._window = max(_SHORTEST_WINDOW, *(_FRAMES_PER_LETTER * len(p.letters) + 8 for p in phrases))
        self._fired: dict[Phrase, Match] = {}

    def step(self, timeline: Timeline, first_new: int) -> list[Event]:
        return self._spot(timeline, first_new, ended=False)

    def finish(self, timeline: Timeline, first_new: int) -> list[Event]:
        return self._spot(timeline, first_new, ended=True)

    def _spot(self, timeline: Timeline, first_new: int, ended: bool) -> list[Event]:
        end = timeline.end
        if not timeline.active(first_new - _FROM_EDGE - _DRIFT, end).any():
            return []
        start = max(first_new - self._window, timeline.start)
        start += max(int(timeline.active(start, end).argmax()) - MARGIN, 0)
        piece = piece_of(timeline, start, end)
        [log_probs] = self._runner.read([piece.features])
        events = []
        for phrase in self._phrases:
            matches = [
                Match(log_ratio, piece.first_frame + first, piece.first_frame + last)
                for log_ratio, first, last in phrase.scorer.matches(log_probs, ended=True)
                if phrase.score(log_ratio) >= self._threshold
                and (ended or piece.first_frame + last <= end - _FROM_EDGE)
            ]
            while matches := [match for match in matches if self._is_new(phrase, match)]:
                first_end = min(match.end for match in matches)
                match = max(match for match in matches if match.start < first_end)
                self._fired[phrase] = match
                span = [min(max(seconds(frame), piece.start), piece.end) for frame in match[1:]]
                events.append(
                    Wake(
                        timeline.seconds,
                        phrase.text,
                        span[0],
                        span[1],
                        round(phrase.score(match.log_ratio), 3),
                    )
                )
        return sorted(events, key=lambda event: event.end)

    def _is_new(self, phrase: Phrase, match: Match) -> bool:
        """Later windows hold the same occurrence again, a little moved."""
        last = self._fired.get(phrase)
        return last is None or (match.start >= last.end - 1 and match.end > last.end + _DRIFT)
