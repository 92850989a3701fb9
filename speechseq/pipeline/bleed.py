"""Words that one channel only picked up from another, as a microphone does from a loudspeaker.

Where two channels rise and fall together, the later or fainter is the copy. That gives the leak's delay and
its gain in each band. A word goes if the leak explains its sound, so what is said over the leak stays.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise, permutations
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from speechseq.arrays import Floats
from speechseq.audio.sources import Recording
from speechseq.audio.units import SAMPLE_RATE
from speechseq.decoding.marks import plain
from speechseq.models.speakers.features import WINDOW_SAMPLES, FilterBanks
from speechseq.pipeline.attribution import close_sentence, open_sentence
from speechseq.pipeline.timing import segment_of
from speechseq.results import Segment, Word

Levels = NDArray[np.float16]  # [steps, bands] of log power

_BANDS, _STEPS_PER_SECOND = 24, 50
_BLOCK_STEPS, _LONGEST_DELAY_STEPS = 75, 30
# Now and then two voices reach the first by chance, but not twice in a row at one delay.
_LEAST_CORRELATION, _SURE_CORRELATION = 0.5, 0.7
_NEAR_BLOCKS = 5  # whose leak is taken for a word's, since a line's delay and gain wander
_ECHO_STEPS, _ECHO_DECAY = 15, 0.7  # of a room, for each step
_MARGIN = 3.0  # times the power that the leak should have
# Of a copied word's power. More is allowed where the other channel has the very same word.
_MOST_UNEXPLAINED, _MOST_UNEXPLAINED_OF_SAME = 0.05, 0.7
_TOLERANCE_SECONDS = 0.2


class Meter:
    """A recording that notes its levels as it is read."""

    def __init__(self, recording: Recording) -> None:
        self._recording, self.name, self.duration = recording, recording.name, recording.duration
        self._blocks = [np.zeros((0, _BANDS), np.float16)]

    @property
    def warnings(self) -> tuple[str, ...]:
        return self._recording.warnings

    @property
    def levels(self) -> Levels:
        return np.concatenate(self._blocks)

    def __iter__(self) -> Iterator[Floats]:
        hop, held = SAMPLE_RATE // _STEPS_PER_SECOND, np.zeros(0, np.float32)
        filter_banks = FilterBanks(_BANDS, "povey", hop)
        for block in self._recording:
            if len(held := np.concatenate([held, block])) >= WINDOW_SAMPLES:
                # At the scale of 16 bits, or the faintest leaks would lie under the filter banks' floor.
                self._blocks.append(filter_banks.compute(held * 2**15).astype(np.float16))
                held = held[len(self._blocks[-1]) * hop :]
            yield block


class _Leak(NamedTuple):
    step: int
    delay: int
    log_gains: Floats
    is_sure: bool


def without_bleed(
    channels: Sequence[Sequence[Segment]],
    levels: Sequence[Levels],
    has_marks: bool,
    warn: Callable[[str], None],
) -> list[list[Segment]]:
    """Each channel's segments. A word goes only where the channel that it came from keeps a word."""
    kept = [[word for segment in segments for word in segment.words] for segments in channels]
    for copy, source in permutations(reversed(range(len(channels))), 2):
        if not (kept[copy] and kept[source] and len(levels[copy]) and len(levels[source])):
            continue
        # Of two channels that are much the same, the first keeps the words.
        pair = _Pair(levels[copy], levels[source], 2.0 if copy > source else 0.5)
        if copied := set(pair.find_copies(kept[copy], kept[source])):
            kept[copy] = [word for word in kept[copy] if word not in copied]
            warn(f"has the sound of channel {source + 1} on channel {copy + 1} too, and it is written once")
    return [
        [part for segment in segments for part in _keep(segment, words, has_marks)]
        for segments, words in zip(channels, map(set, kept), strict=True)
    ]


class _Pair:
    def __init__(self, copy: Levels, source: Levels, loudest: float) -> None:
        """Without a delay to tell by, a copy has at most `loudest` times the power of its source."""
        self._copy, self._source, self._loudest = copy, source, loudest

    def find_copies(self, words: Sequence[Word], originals: Sequence[Word]) -> Iterator[Word]:
        blocks = sorted({int(word.start * _STEPS_PER_SECOND) // _BLOCK_STEPS for word in words})
        found = [leak for block in blocks if (leak := self._find_leak(block * _BLOCK_STEPS))]
        agreeing = (pair for pair in pairwise(found) if abs(pair[0].delay - pair[1].delay) <= 1)
        confirmed = {leak.step for pair in agreeing for leak in pair}
        if not (leaks := [leak for leak in found if leak.is_sure or leak.step in confirmed]):
            return
        steps = [leak.step for leak in leaks]
        starts, ends = np.array([(word.start, word.end) for word in originals]).T
        for word in words:
            first, last = int(word.start * _STEPS_PER_SECOND), int(word.end * _STEPS_PER_SECOND) + 2
            earliest = min(bisect_left(steps, first) - _NEAR_BLOCKS // 2, len(leaks) - _NEAR_BLOCKS)
            near = leaks[max(earliest, 0) :][:_NEAR_BLOCKS]
            delay = sorted(leak.delay for leak in near)[len(near) // 2]
            start, end = (at - delay / _STEPS_PER_SECOND for at in (word.start, word.end))
            [during] = np.nonzero((starts < end + _TOLERANCE_SECONDS) & (ends > start - _TOLERANCE_SECONDS))
            is_same = any(plain(originals[index].word) == plain(word.word) for index in during.tolist())
            limit = _MOST_UNEXPLAINED_OF_SAME if is_same else _MOST_UNEXPLAINED
            gains = np.exp(np.median([leak.log_gains for leak in near], axis=0))
            if len(during) and self._measure_unexplained(first, last, delay, gains) < limit:
                yield word

    def _find_leak(self, first: int) -> _Leak | None:
        """By how the levels change. Large changes are limited, or beginning together would be enough."""
        reach, last = _LONGEST_DELAY_STEPS, first + _BLOCK_STEPS
        copy, source = _read(self._copy, first, last), _read(self._source, first - reach, last + reach)
        changes = np.tanh(copy[2:] - copy[:-2])
        shifted = sliding_window_view(np.tanh(source[2:] - source[:-2]), len(changes), axis=0)
        scales = np.sqrt(np.einsum("dbt,dbt->d", shifted, shifted) * np.square(changes).sum()) + 1e-9
        correlations = np.einsum("dbt,tb->d", shifted, changes) / scales
        delay = reach - int(correlations.argmax())
        heard, sent = np.exp(copy), np.exp(source[reach - delay :][:_BLOCK_STEPS])
        if correlations.max() < _LEAST_CORRELATION or not self._may_be_copy(heard, sent, delay):
            return None
        log_gains = np.log(heard.sum(axis=0) / sent.sum(axis=0))
        return _Leak((first + last) // 2, delay, log_gains, correlations.max() >= _SURE_CORRELATION)

    def _measure_unexplained(self, first: int, last: int, delay: int, gains: Floats) -> float:
        heard = np.exp(_read(self._copy, first, last))
        sent = np.exp(_read(self._source, first - delay - _ECHO_STEPS, last - delay + 1))
        if not self._may_be_copy(heard, sent[_ECHO_STEPS:-1], delay):
            return 1.0
        # From a step ahead, since the delay is known no better.
        fading = np.minimum(_ECHO_DECAY ** np.arange(_ECHO_STEPS - 1, -3, -1), 1)
        expected = gains * (sliding_window_view(sent, len(fading), axis=0) * fading).max(axis=2)
        return float(np.maximum(heard - _MARGIN * expected, 0).sum() / heard.sum())

    def _may_be_copy(self, heard: Floats, sent: Floats, delay: int) -> bool:
        return delay > 1 or (delay >= -1 and bool(heard.sum() < self._loudest * sent.sum()))


def _read(levels: Levels, first: int, last: int) -> Floats:
    """The levels at the recording's ends stand for those beyond them."""
    return levels.take(np.arange(first, last), axis=0, mode="clip").astype(np.float32)


def _keep(segment: Segment, kept: set[Word], has_marks: bool) -> Iterator[Segment]:
    if kept.issuperset(segment.words):
        yield segment
        return
    for is_kept, run in groupby(segment.words, kept.__contains__):
        if is_kept and (words := list(run)):
            if has_marks:
                words[0] = open_sentence(words[0])
                words[-1] = close_sentence(words[-1])
            yield replace(segment_of(tuple(words)), channel=segment.channel)
