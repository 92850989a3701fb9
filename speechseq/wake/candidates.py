"""Keyword spotting on the first stage's phonemes: a candidate for each stretch that sounds like a phrase."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speechseq.arrays import Floats
from speechseq.decoding.g2p import BLANK, Sounds
from speechseq.decoding.keyword_spotting import KeywordSearch
from speechseq.models.phonemes.streaming import Heard
from speechseq.wake.calibration import Thresholds, thresholds_for
from speechseq.wake.head import Head
from speechseq.wake.phrases import Phrase

# A candidate is ripe once it has not improved for this many ticks...
_SETTLE_TICKS = 1
# ...and waits at most this long for one of another phrase on the same audio.
_RIVAL_WAIT_TICKS = 5
# A stretch that was judged already is a candidate again only if it now scores this much better.
_IMPROVEMENT_NATS = 1.5
# A phrase that begins again within this many ticks of its end is the tail of a slow speaker.
_ECHO_TICKS = 3


class Candidate(NamedTuple):
    """The ticks [start, end). `score` is a shortfall in log-probability, or a trained head's logit."""

    phrase: Phrase
    start: int
    end: int
    score: float
    thresholds: Thresholds
    sounds: Sounds  # the pronunciation that fits best

    @property
    def margin(self) -> float:
        return self.score - self.thresholds.alone

    def overlaps(self, other: "Candidate") -> bool:
        return max(self.start, other.start) < min(self.end, other.end) - 1


class PhraseSearch:
    """Scores each phrase, tick by tick, by whichever of its pronunciations fits best."""

    def __init__(self, phrases: Sequence[Phrase]) -> None:
        self._variants = [sounds for phrase in phrases for sounds in phrase.pronunciations]
        self.keywords = KeywordSearch(self._variants, BLANK)
        self.thresholds = [thresholds_for(sounds) for sounds in self._variants]
        self._alone = np.array([thresholds.alone for thresholds in self.thresholds], np.float32)
        ends = np.cumsum([len(phrase.pronunciations) for phrase in phrases]).tolist()
        self._spans = list(zip([0, *ends], ends, strict=False))

    def feed(self, heard: Heard) -> tuple[Floats, NDArray[np.int64], NDArray[np.int64]]:
        """[ticks, phrases]: the margin over `Thresholds.alone`, the start, and the index in `thresholds`."""
        scores, starts = self.keywords.feed(heard.log_probs, heard.first_tick)
        margins, ticks = scores - self._alone, np.arange(len(scores))[:, None]
        best = np.stack([first + margins[:, first:last].argmax(axis=1) for first, last in self._spans], 1)
        return margins[ticks, best], starts[ticks, best], best

    def candidate(self, phrase: Phrase, variant: int, start: int, end: int, margin: float) -> Candidate:
        thresholds = self.thresholds[variant]
        score = float(margin) + thresholds.alone
        return Candidate(phrase, int(start), end, score, thresholds, self._variants[variant])


class Candidates:
    def __init__(self, phrases: Sequence[Phrase]) -> None:
        self._phrases = phrases
        self._search = PhraseSearch(phrases)
        self._heads = {index: Head(phrase.head) for index, phrase in enumerate(phrases) if phrase.head}
        self._lowest = np.array(
            [thresholds.candidate - thresholds.alone for thresholds in self._search.thresholds]
        )
        self._open: list[Candidate] = []
        self._judged: dict[Phrase, Candidate] = {}
        self._fired: Candidate | None = None
        self._next_tick = self._earliest = -(2**31)

    def feed(self, heard: Heard) -> None:
        if heard.first_tick != self._next_tick:  # the network has rested
            self.drop_before(heard.first_tick)
        self._next_tick = heard.first_tick + len(heard.log_probs)
        margins, starts, variants = self._search.feed(heard)
        for index, head in self._heads.items():
            margins[:, index], starts[:, index] = head.feed(
                heard.embeddings, margins[:, index], starts[:, index]
            )
        for tick, index in np.argwhere(
            (margins >= self._lowest[variants]) & (starts >= self._earliest)
        ).tolist():
            place = variants[tick, index], starts[tick, index], heard.first_tick + tick + 1
            self._offer(self._search.candidate(self._phrases[index], *place, margins[tick, index]))

    def take_ripe(self, all_of_them: bool) -> list[Candidate]:
        growing = [c for c in self._open if self._next_tick - c.end < _SETTLE_TICKS and not all_of_them]
        ripe = [
            candidate
            for candidate in self._open
            if candidate not in growing
            and (
                self._next_tick - candidate.end >= _RIVAL_WAIT_TICKS
                or not any(map(candidate.overlaps, growing))
            )
        ]
        self._open = [candidate for candidate in self._open if candidate not in ripe]
        self._judged |= {candidate.phrase: candidate for candidate in ripe}
        return ripe

    def drop_before(self, tick: int) -> None:
        """Nothing that began earlier will be a candidate."""
        self._earliest = max(tick, self._earliest)
        self._search.keywords.drop_paths_before(tick)
        self._open = [candidate for candidate in self._open if candidate.start >= tick]

    def close_after(self, fired: Candidate) -> None:
        self.drop_before(fired.end - 1)
        self._fired = fired
        self._open = [candidate for candidate in self._open if not self._is_echo(candidate)]

    def _is_echo(self, new: Candidate) -> bool:
        return bool(
            self._fired and self._fired.phrase is new.phrase and new.start < self._fired.end + _ECHO_TICKS
        )

    def _offer(self, new: Candidate) -> None:
        if self._is_echo(new):
            return
        judged = self._judged.get(new.phrase)
        if judged and judged.overlaps(new) and new.margin < judged.margin + _IMPROVEMENT_NATS:
            return
        rivals = [old for old in self._open if old.phrase is new.phrase and old.overlaps(new)]
        if all(new.margin > old.margin for old in rivals):
            self._open = [old for old in self._open if old not in rivals] + [new]
