"""Learns how the owner's calls sound to the two stages, and gives a bonus to a near miss that sounds alike.

Only the verifier's own verdicts teach, never those that the bonus decided, so it cannot drift.
"""

import threading
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from speechseq.arrays import Floats
from speechseq.decoding.g2p import PHONEMES
from speechseq.models.phonemes.features import TICK_SECONDS, TICKS_PER_FRAME
from speechseq.wake.adaptation_file import LONGEST_CALL_TICKS, MOST_CALLS, MOST_NATS, AdaptationFile, Call
from speechseq.wake.candidates import Candidate
from speechseq.wake.phrases import Phrase, letters_of
from speechseq.wake.second_stage import Window

# A call asks for the bonus that would have brought it to this margin. So a voice that is heard well
# gets none, and its rhymes stay out.
MOST_BONUS_NATS = 8.0
SURE_NATS = 1.0
# The mean similarities at which a bonus begins, and is given in full, by the stages that heard the calls.
_SIMILAR = {1: (0.55, 0.68), 2: (0.5, 0.6)}
_WARP_COST = 0.1
_HEARD_NATS = 1
_TAIL_TICKS = 4  # a misheard phrase often goes on after its candidate's end
# Chance matches mostly lie inside a sentence. They neither teach nor get a bonus.
_MOST_PHONEMES_BEFORE = 3
# From the end of one call to the start of its repeat. Anything sooner is a part of the same call.
_SOONEST_REPEAT_SECONDS, _LATEST_REPEAT_SECONDS = 0.3, 6.0
# However wrong what it learnt, it adds no more wakes than this until a sure call comes again.
MOST_HELPED_IN_A_ROW = 10


def describe_call(
    candidate: Candidate, margin: float, phonemes_before: float, log_probs: Floats, window: Window | None
) -> Call | None:
    """`log_probs` are the first stage's, from the tick before the candidate. None if it is no call."""
    ticks = np.arange(candidate.start - 1, candidate.end + _TAIL_TICKS)
    if phonemes_before > _MOST_PHONEMES_BEFORE or len(ticks) > LONGEST_CALL_TICKS:
        return None
    stages = [log_probs.take(ticks - ticks[0], axis=0, mode="clip")]
    if window and window.phonemes is not None:
        stages.append(window.phonemes.take(ticks - window.first_frame * TICKS_PER_FRAME, axis=0, mode="clip"))
    return Call(round(margin, 2), np.clip(-np.hstack(stages), 0, MOST_NATS).round().astype(np.uint8))


def measure_likeness(known: Sequence[Call], new: Call) -> float:
    """From 0 to 1. By the mean, since among many calls a chance match finds a few that it resembles."""
    similarity = np.mean([_measure_similarity(call, new) for call in known])
    return float(np.interp(similarity, _SIMILAR[new.nats.shape[1] // len(PHONEMES)], (0, 1)))


def _measure_similarity(known: Call, new: Call) -> float:
    """By dynamic time warping. `new` may begin and end anywhere, at up to twice the length."""
    cosines = _normalise(known) @ _normalise(new).T
    totals = cosines[0]
    for row in cosines[1:]:
        best = totals - _WARP_COST
        best[1:] = np.maximum(best[1:], totals[:-1])
        best[2:] = np.maximum(best[2:], totals[:-2] - _WARP_COST)
        totals = best + row
    return float(totals.max() / len(cosines))


def _normalise(call: Call) -> Floats:
    """Without each phoneme's mean, which mostly tells how doubtful the network was."""
    centred = call.nats - call.nats.mean(axis=0, dtype=np.float32)
    return np.asarray(centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-6))


def _find_heard(call: Call, most_nats: int) -> set[int]:
    """The columns of the phonemes that its last stage heard, without the blank."""
    columns = np.flatnonzero(call.nats.min(axis=0) <= most_nats)
    return set(columns[columns > call.nats.shape[1] - len(PHONEMES)].tolist())


class Adaptation:
    """What has been learnt. The streams of a detector share it."""

    def __init__(self, file: AdaptationFile, phrases: Iterable[Phrase]) -> None:
        self.file, self._lock, stored = file, threading.Lock(), file.open()
        self._calls = {phrase: stored.get(letters_of(phrase.text), ()) for phrase in phrases}
        self.helped_in_a_row = Counter[Phrase]()

    def find_bonus(self, phrase: Phrase, call: Call) -> float:
        """Two known calls must have needed it, so one that was learnt by mistake does nothing."""
        # Calls that were heard with and without --light differ in their margins too.
        calls = [known for known in self._calls[phrase] if known.nats.shape[1] == call.nats.shape[1]]
        # A rhyme sounds much like the phrase, but has a phoneme that was heard in none of its calls.
        # Those get a step of slack, or noise would tip a faint phoneme over the limit.
        familiar = {column for known in calls for column in _find_heard(known, _HEARD_NATS + 1)}
        weak = [known for known in calls if known.margin < MOST_BONUS_NATS]
        if len(weak) < 2 or not _find_heard(call, _HEARD_NATS) <= familiar:
            return 0.0
        needed = MOST_BONUS_NATS - max(sorted(known.margin for known in weak)[1], 0)
        return needed * measure_likeness(weak, call)

    def learn(self, phrase: Phrase, calls: Sequence[Call]) -> None:
        with self._lock:
            self._calls[phrase] = (*self._calls[phrase], *calls)[-MOST_CALLS:]
            self.file.append(letters_of(phrase.text), calls)

    def reset(self) -> None:
        with self._lock:
            self.file.forget([letters_of(phrase.text) for phrase in self._calls])
            self._calls = dict.fromkeys(self._calls, ())


class Learner:
    """Follows the verdicts of one stream."""

    def __init__(self, adaptation: Adaptation) -> None:
        self._adaptation = adaptation
        self._misses: list[tuple[Candidate, Call]] = []
        self._last_wake: Candidate | None = None

    def weigh_miss(self, candidate: Candidate, call: Call, needed: float) -> float:
        """Its bonus. It is remembered for a while, since it may be repeated."""
        if call.margin < needed - MOST_BONUS_NATS:
            return 0.0
        recent = [miss for miss in self._misses if _gap(miss[0], candidate) <= _LATEST_REPEAT_SECONDS]
        self._misses = [*recent, (candidate, call)]
        is_echo = self._last_wake and _gap(self._last_wake, candidate) < _SOONEST_REPEAT_SECONDS
        if is_echo or self._adaptation.helped_in_a_row[candidate.phrase] >= MOST_HELPED_IN_A_ROW:
            return 0.0
        return self._adaptation.find_bonus(candidate.phrase, call)

    def note_wake(self, candidate: Candidate, call: Call | None, was_helped: bool) -> None:
        misses, self._misses, self._last_wake = self._misses, [], candidate
        if was_helped:
            self._adaptation.helped_in_a_row[candidate.phrase] += 1
        elif call and call.margin >= 0:
            repeated = [
                missed
                for earlier, missed in misses
                if earlier.phrase is candidate.phrase
                and _SOONEST_REPEAT_SECONDS <= _gap(earlier, candidate) <= _LATEST_REPEAT_SECONDS
                and measure_likeness([call], missed) > 0
            ]
            # One at most, or a rhyme that was said twice could agree with itself.
            lesson = sorted(repeated, key=lambda missed: missed.margin)[-1:]
            if lesson or call.margin >= SURE_NATS:
                self._adaptation.helped_in_a_row[candidate.phrase] = 0
                self._adaptation.learn(candidate.phrase, [*lesson, call])

    def forget_misses(self) -> None:
        self._misses = []

    def finish(self) -> None:
        self._adaptation.file.wait()


def _gap(earlier: Candidate, later: Candidate) -> float:
    return (later.start - earlier.end) * TICK_SECONDS
