"""Where unbroken speech has to be cut, the chunks overlap, and each word is taken from one of them."""

from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.chunking import Chunk
from speechseq.audio.timeline import is_pause
from speechseq.audio.units import FRAME, HOPS_PER_FRAME, SAMPLE_RATE, seconds
from speechseq.decoding.marks import plain
from speechseq.decoding.words import FrameWord
from speechseq.errors import AudioError
from speechseq.models.protocol import AnyModel

# More follows than precedes, so that a hotword which begins before the cut can end.
FRAMES_BEFORE, FRAMES_AFTER = 12, 18
_AROUND_CUT_HOPS = 2 * HOPS_PER_FRAME
# Near the end of its input a network emits tokens early, so two decodings of one word lie this far apart.
_DRIFT_FRAMES = 6


def needs_overlap(model: AnyModel, before: Floats, after: Floats) -> bool:
    """Given the mel power on each side of a cut. It costs a fifth more, and in a pause no word needs it."""
    if not model.reads_from_mid_word:
        return False
    if model.settings.hotwords:  # those of several words depend on what lies beyond a pause too
        return True
    return not is_pause(np.concatenate([before[-_AROUND_CUT_HOPS:], after[:_AROUND_CUT_HOPS]]), before)


def overlapping(chunks: Iterable[Chunk], model: AnyModel) -> Iterator[Chunk]:
    """Each keeps its `cut`."""
    held: Chunk | None = None
    try:
        for chunk in chunks:
            if held:
                if held.frames.stop == chunk.frames.start:
                    held, chunk = _extend(held, chunk, model)
                yield held
            held = chunk if chunk.cut is not None and model.times_words_exactly else None
            if not held:
                yield chunk
    except AudioError:
        if held:
            yield held
        raise
    if held:
        yield held


def _extend(first: Chunk, second: Chunk, model: AnyModel) -> tuple[Chunk, Chunk]:
    """A model that cannot begin in mid-word can still read on past the cut, for a hotword to end."""
    head, tail = _slice(second, slice(FRAMES_AFTER)), _slice(first, slice(-FRAMES_BEFORE, None))
    if needs_overlap(model, first.power, second.power):
        return _join(first, head, first.cut), _join(tail, second, second.cut)
    return _join(first, head, first.cut) if model.settings.hotwords else first, second


class Seams:
    """Gets the words of one chunk after another, and gives each spoken word once."""

    def __init__(self) -> None:
        self._cut: int | None = None
        self._stop = 0  # of the chunk before
        self._given: list[FrameWord] = []  # its words
        self._left: list[FrameWord] = []  # and those after the cut

    def own_words(self, chunk: Chunk, words: list[FrameWord]) -> list[FrameWord]:
        if self._cut is not None and chunk.frames.start < max(self._cut, self._stop):
            words = self._new_words(words, chunk.frames.start, self._cut)
        count = len(words)
        if chunk.cut is not None and chunk.cut < chunk.frames.stop:
            count = sum(word.start < chunk.cut for word in words)
            while 0 < count < len(words) and words[count - 1].as_typed and words[count].as_typed:
                count += 1
        self._cut, self._stop = chunk.cut, chunk.frames.stop
        self._given, self._left = words[:count], words[count:]
        return words[:count]

    def _new_words(self, words: list[FrameWord], start: int, cut: int) -> list[FrameWord]:
        """The two decodings are matched by text, since their times differ."""
        given = [word for word in self._given if word.end > start]
        earlier = given + self._left
        later = [word for word in words if earlier and word.start <= earlier[-1].start + _DRIFT_FRAMES]
        texts = ([plain(word.text) for word in side] for side in (earlier, later))
        twins = [
            (a + n, b + n)
            for a, b, size in SequenceMatcher(
                None, next(texts), next(texts), autojunk=False
            ).get_matching_blocks()
            for n in range(size)
            if abs(later[b + n].start - earlier[a + n].start) <= _DRIFT_FRAMES
        ]
        drift = 0
        if twins:
            a, b = min(twins, key=lambda pair: abs(pair[0] - len(given) + 0.5))
            if a in (len(given) - 1, len(given)):  # the last word that was given, or the next
                return words[b + (a < len(given)) :]
            drift = later[b].start - earlier[a].start
        since = max(given[-1].end if given else start, cut - _DRIFT_FRAMES) + drift
        return [word for word in words if word.start + word.end > 2 * since]


def _slice(chunk: Chunk, frames: slice) -> Chunk:
    first, last, _ = frames.indices(len(chunk.frames))
    samples, start = chunk.samples[first * FRAME : last * FRAME], seconds(chunk.frames.start + first)
    power = chunk.power[first * HOPS_PER_FRAME : last * HOPS_PER_FRAME]
    return chunk._replace(
        start=start, end=round(start + len(samples) / SAMPLE_RATE, 3), samples=samples, power=power
    )


def _join(first: Chunk, second: Chunk, cut: int | None) -> Chunk:
    samples, power = (
        np.concatenate([first.samples, second.samples]),
        np.concatenate([first.power, second.power]),
    )
    return second._replace(start=first.start, samples=samples, power=power, cut=cut)
