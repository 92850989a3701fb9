"""Sentences that are one word off what was said. Most are hard: they sound alike, or would fit there."""

import lzma
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from random import Random

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from export.testbed.corpus import DATA
from speechseq.decoding.g2p import Sounds, looked_up
from speechseq.decoding.grammar.graph import RETURN, Meaning, Node
from speechseq.decoding.grammar.matching import Grammar
from speechseq.decoding.grammar.spelling import add_text

KINDS = ("sounds alike", "fits the context", "any word", "added", "dropped")
_COMMON_WORDS = 8000
_EDGE = ""


def grammar_of(words: Sequence[str]) -> Grammar:
    """With that one sentence."""
    start = Node()
    add_text(" ".join(words), start.skip(Meaning("Do", {}))).skip(to=RETURN)
    return Grammar(start, ("Do",))


class Changer:
    def __init__(self) -> None:
        words = [_EDGE]
        for name in ("assistant", "podcasts", "writing"):
            with lzma.open(DATA / "text" / "prose" / f"{name}.tsv.xz", "rt", encoding="utf-8") as file:
                for word, mark, *_ in (f"{line.rstrip()}\t".split("\t") for line in file if line.strip()):
                    words += [word.lower(), _EDGE] if mark in (".", "?") else [word.lower()]
        common = (
            word for word, _ in Counter(words).most_common(_COMMON_WORDS) if len(word) > 1 or word in "ai"
        )
        self._sounds = {word: found[0] for word in common if word and (found := looked_up(word))}
        self._words = list(self._sounds)
        self._bigrams = defaultdict[str, Counter[str]](Counter)
        for first, second in pairwise(words):
            self._bigrams[first][second] += 1
        self._counts = {word: self._bigrams[word].total() for word in self._words}
        self._find_alike = cache(self._list_alike)
        self._find_followers = cache(lambda word: self._bigrams[word].most_common(300))

    def change(self, words: Sequence[str], kind: str, chance: Random) -> list[str] | None:
        """None if no such change was found. One that sounds the same is none."""
        at = chance.randrange(len(words) + (kind == "added"))
        before, after = list(words[:at]), list(words[at + (kind != "added") :])
        if kind == "dropped":
            return before + after or None
        if kind == "sounds alike":
            choices = self._find_alike(words[at])
        elif kind == "any word":
            choices = dict.fromkeys(chance.sample(self._words, 2), 1.0)
        else:
            choices = self._list_fitting([_EDGE, *before][-1], [*after, _EDGE][0])
        for word in chance.choices(list(choices), list(choices.values()), k=5) if choices else ():
            if kind == "added" or (word != words[at] and not _sound_the_same(word, words[at])):
                return [*before, word, *after]
        return None

    def _list_alike(self, word: str) -> dict[str, float]:
        """One or two phonemes away, and the commoner words more often."""
        sounds: Sounds = next(iter(looked_up(word)), ())
        near = process.extract(sounds, self._sounds, scorer=Levenshtein.distance, score_cutoff=2, limit=None)
        weights = {other: self._counts[other] ** 0.5 for _, _, other in near}
        totals = Counter[float]()
        for _, distance, other in near:
            totals[distance] += round(weights[other])
        return {
            other: weights[other] / totals[distance] for _, distance, other in near if sounds and distance
        }

    def _list_fitting(self, before: str, after: str) -> dict[str, float]:
        return {
            word: (count * (self._bigrams[word][after] + 0.01) / self._counts[word]) ** 0.7
            for word, count in self._find_followers(before)
            if word in self._sounds
        }


def _sound_the_same(first: str, second: str) -> bool:
    return first.replace("'", "") == second.replace("'", "") or not set(looked_up(first)).isdisjoint(
        looked_up(second)
    )
