"""Was this said, or something near it? Utterance verification of a wanted text against what was heard.

The frames are cut into spans, in each of which the two agree on a word or differ. A small network gives the
odds that a span is wrong. Those odds are added up, so no word can borrow from the others.
`export/command_verifier.py` trains the network.
"""

import math
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from speechseq.arrays import Floats
from speechseq.decoding.ctc import GreedySearch, make_blank_frames
from speechseq.decoding.dictionary import is_derived, is_word
from speechseq.decoding.g2p import PHONEMES, Sounds, guessed, looked_up
from speechseq.decoding.grammar.graph import letters_in
from speechseq.decoding.likelihood import text_log_prob
from speechseq.decoding.spoken_forms import folded
from speechseq.decoding.vocabulary import Vocabulary
from speechseq.decoding.words import FrameWord, join_words, to_words
from speechseq.runtime.small_runner import SmallRunner

VERIFIER_FILE = Path(__file__).with_name("data") / "text-verifier.onnx"
SURE = 0.9  # the probability from which a heard word is never replaced or dropped
QUIET_SNR_DB = 40.0
_DRIFT_FRAMES = 2  # between two alignments of one word
_ROOM_FRAMES = 4  # a longer pause beside a span says no more about it
_MOST_NATS = 100.0
_MOST_PRONUNCIATIONS = 8
_VOWELS = frozenset(index for index, name in enumerate(PHONEMES) if name[0] in "AEIOU")


class Evidence(NamedTuple):
    """Of one span."""

    shortfall: float  # in nats, by which the wanted words are less likely than the heard ones
    weakest_word: float  # the most nats that the tokens of one wanted word cost
    doubt: float  # in nats, of the best path
    surest_rival: float  # the probability of the surest word that was heard instead
    surest_real_rival: float  # of those that are in the dictionary
    consonants_changed: int
    vowels_changed: int
    wanted_phonemes: int
    heard_phonemes: int
    unknown_words: int  # that are wanted, and not in the dictionary
    frames: int  # that there are for its words
    doubt_elsewhere: float  # for each word, which tells how much noise there is
    words_agreed: int  # elsewhere
    snr: float  # in decibels. In quiet, nothing can have hidden a word

    def features(self) -> list[float]:
        """On scales that part the values which matter: small counts, and probabilities near 1."""
        any_rival, real = map(sureness_in_nats, (self.surest_rival, self.surest_real_rival))
        return [math.log1p(value) for value in self._replace(surest_rival=any_rival, surest_real_rival=real)]


class Span(NamedTuple):
    wanted: str
    heard: str
    evidence: Evidence

    @property
    def agrees(self) -> bool:
        return letters_in(self.wanted) == letters_in(self.heard)

    @property
    def is_vetoed(self) -> bool:
        """The model is sure of a real word that sounds different, which no fitted odds may outweigh."""
        return self.evidence.surest_real_rival >= SURE

    def explain(self) -> str:
        if self.agrees:
            return f"the least sure word is {self.wanted!r}"
        if not self.heard:
            return f"{self.wanted!r} was not heard"
        place = f"in place of {self.wanted!r}" if self.wanted else "as well"
        if not (self.evidence.consonants_changed or self.evidence.vowels_changed):
            return f"{self.heard!r} was heard {place}, and sounds the same"
        return f"{self.heard!r} was heard {place}, with a probability of {self.evidence.surest_rival:.2f}"


class Verdict(NamedTuple):
    probability: float  # that the text was said, and not something a word away
    preference: float  # the log-odds that it was said in place of what was heard, if both are expected
    weakest: Span
    agrees: bool  # in every word


class _Pair(NamedTuple):
    wanted: Sequence[FrameWord]
    heard: Sequence[FrameWord]
    start: int
    end: int
    agrees: bool


class Hearing:
    """One utterance's CTC log-probabilities, with the words that the model hears in them unaided."""

    def __init__(self, log_probs: Floats, vocabulary: Vocabulary, snr: float) -> None:
        self._log_probs, self._vocabulary, self._snr = log_probs, vocabulary, min(snr, QUIET_SNR_DB)
        # Not the user's search, whose hotwords and language model are expectations too.
        (search := GreedySearch(vocabulary.blank)).feed(log_probs)
        words = to_words(search.hypotheses()[0].spikes, vocabulary)
        self.words = [word._replace(text=text) for word in words if letters_in(text := folded(word.text))]
        self._doubts = -log_probs.max(axis=1).clip(max=0)
        self._scores: dict[tuple[str, int, int], float] = {}

    def within(self, frames: range) -> "Hearing":
        """As if the other frames were silent."""
        length, tokens = self._log_probs.shape
        log_probs = make_blank_frames(length, tokens, self._vocabulary.blank)
        log_probs[frames] = self._log_probs[frames]
        return Hearing(log_probs, self._vocabulary, self._snr)

    def judge(self, wanted: Sequence[FrameWord]) -> Verdict:
        """`wanted` is spelt as it is said, and aligned with these frames."""
        spans = self.compare(wanted)
        features = np.array([span.evidence.features() for span in spans], np.float32)
        [wrong, preferred], _ = _verifier().run(features, [])
        for at, span in enumerate(spans):
            if span.is_vetoed:
                rival = span.evidence.surest_real_rival
                wrong[at] = max(wrong[at], _in_nats(1 - rival) - _in_nats(rival))
        return Verdict(
            1 / (1 + float(np.exp(wrong, dtype=float).sum())),
            float(preferred[[not span.agrees for span in spans]].sum()),
            spans[int(wrong.argmax())],
            all(span.agrees for span in spans),
        )

    def compare(self, wanted: Sequence[FrameWord]) -> list[Span]:
        pairs = list(_pair(wanted, self.words))
        return [self._measure(pairs, at) for at in range(len(pairs))]

    def _measure(self, pairs: list[_Pair], at: int) -> Span:
        pair, (start, end) = pairs[at], self._find_frames(pairs, at, at + 1)
        wanted, heard = join_words(pair.wanted), join_words(pair.heard)
        wanted_sounds, heard_sounds = _pronounce(wanted), _pronounce(heard)
        shortfall, changed = 0.0, (0, 0)
        if not pair.agrees:
            shortfall = self._measure_shortfall(pairs, at)
            changed = min((_count_changes(a, b) for a in wanted_sounds for b in heard_sounds), key=sum)
        rivals = pair.heard if any(changed) else ()
        doubt = float(self._doubts[start:end].sum())
        evidence = Evidence(
            max(shortfall, 0.0),
            max((_in_nats(word.probability) for word in pair.wanted), default=0.0),
            doubt,
            max(map(self._measure_sureness, rivals), default=0.0),
            max((self._measure_sureness(word) for word in rivals if _is_known(word.text)), default=0.0),
            *changed,
            len(wanted_sounds[0]),
            len(heard_sounds[0]),
            sum(not _is_known(word.text) for word in pair.wanted),
            min(end, pair.end + _ROOM_FRAMES) - max(start, pair.start - _ROOM_FRAMES),
            max(float(self._doubts.sum()) - doubt, 0.0) / max(len(self.words) - len(pair.heard), 1),
            sum(other.agrees for other in pairs) - pair.agrees,
            self._snr,
        )
        return Span(wanted, heard, evidence)

    def _find_frames(self, pairs: list[_Pair], first: int, last: int) -> tuple[int, int]:
        """Of `pairs[first:last]`, with the blanks on both sides, where a faint word may lie."""
        start = min(pairs[first - 1].end, pairs[first].start) if first else 0
        end = max(pairs[last].start, pairs[last - 1].end) if last < len(pairs) else len(self._log_probs)
        return start, end

    def _measure_shortfall(self, pairs: list[_Pair], at: int) -> float:
        """With a word on each side, since the two alignments need not part the words at the same frames."""
        first, last = max(at - 1, 0), min(at + 2, len(pairs))
        before, after = (
            [word for pair in side for word in pair.heard] for side in (pairs[first:at], pairs[at + 1 : last])
        )
        heard, wanted = (
            self._score(join_words([*before, *words, *after]), *self._find_frames(pairs, first, last))
            for words in (pairs[at].heard, pairs[at].wanted)
        )
        return heard - wanted

    def _measure_sureness(self, word: FrameWord) -> float:
        """The probability that it alone lies between its neighbours, over all alignments."""
        at = self.words.index(word)
        start = self.words[at - 1].end if at else 0
        end = self.words[at + 1].start if at + 1 < len(self.words) else len(self._log_probs)
        reach = max(start, word.start - _ROOM_FRAMES), min(end, word.end + _ROOM_FRAMES)
        return min(math.exp(self._score(word.text, *reach)), 1.0)

    def _score(self, text: str, start: int, end: int) -> float:
        if (text, start, end) not in self._scores:
            score = text_log_prob(self._log_probs[start:end], text, self._vocabulary)
            self._scores[text, start, end] = max(score, -_MOST_NATS)
        return self._scores[text, start, end]


def sureness_in_nats(probability: float) -> float:
    """A scale that parts the probabilities near 1."""
    return -math.log(1.001 - probability)


def _pair(wanted: Sequence[FrameWord], heard: Sequence[FrameWord]) -> Iterator[_Pair]:
    """Each word that both have at the same time, and the runs of other words between those."""
    ours = theirs = 0
    for at, word in enumerate(wanted):
        for other_at, other in enumerate(heard[theirs:], theirs):
            is_near = other.start < word.end + _DRIFT_FRAMES and word.start < other.end + _DRIFT_FRAMES
            if is_near and letters_in(other.text) == letters_in(word.text):
                if ours < at or theirs < other_at:
                    yield _join_pair(wanted[ours:at], heard[theirs:other_at])
                yield _join_pair([word], [other])
                ours, theirs = at + 1, other_at + 1
                break
    if ours < len(wanted) or theirs < len(heard):
        yield _join_pair(wanted[ours:], heard[theirs:])


def _join_pair(wanted: Sequence[FrameWord], heard: Sequence[FrameWord]) -> _Pair:
    start, end = min(word.start for word in (*wanted, *heard)), max(word.end for word in (*wanted, *heard))
    return _Pair(wanted, heard, start, end, letters_in(join_words(wanted)) == letters_in(join_words(heard)))


def _in_nats(probability: float) -> float:
    return -math.log(max(probability, math.exp(-_MOST_NATS)))


def _is_known(word: str) -> bool:
    return is_word(word) or is_derived(word)


@lru_cache(4096)
def _pronounce(text: str) -> list[Sounds]:
    """The commonest first."""
    ways: list[Sounds] = [()]
    for word in text.split():
        own = looked_up(word) or guessed(letters_in(word)) or [()]
        ways = [way + sounds for way in ways for sounds in own][:_MOST_PRONUNCIATIONS]
    return ways


def _count_changes(first: Sounds, second: Sounds) -> tuple[int, int]:
    """The consonants, and the vowels, that must be added, dropped or replaced."""
    consonants = vowels = 0
    for kind, a, b, c, d in SequenceMatcher(None, first, second, autojunk=False).get_opcodes():
        if kind != "equal":
            ours, theirs = (sum(sound in _VOWELS for sound in part) for part in (first[a:b], second[c:d]))
            consonants, vowels = consonants + max(b - a - ours, d - c - theirs), vowels + max(ours, theirs)
    return consonants, vowels


@cache
def _verifier() -> SmallRunner:
    return SmallRunner(VERIFIER_FILE)
