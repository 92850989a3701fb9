"""The corpus of punctuated text, and pauses for it that resemble the recogniser's."""

import lzma
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from random import Random
from typing import NamedTuple

from export.testbed.corpus import DATA

# Their transcribers had habits of their own. Style 0 is the one that we write.
_STYLES = {"meetings": 1, "research-meetings": 2, "speeches": 3}
_HELD_OUT_EVERY = 20  # documents
NO_MARK = "unknown"
_FEWEST_PAUSES = 50  # for a word to have a distribution of its own


class Token(NamedTuple):
    word: str  # with its capitals
    mark: str
    pause_s: float | None = None  # after it
    ends_turn: bool = False
    is_spoken_mark: bool | None = None  # known for the last word of a mark's name

    @property
    def ends_sentence(self) -> bool:
        return self.mark in (".", "?")


class Document(NamedTuple):
    tokens: list[Token]
    style: int = 0


def read_prose(held_out: bool = False) -> Iterator[Document]:
    for path in sorted((DATA / "text/prose").glob("*.tsv.xz")):
        style = _STYLES.get(path.name.split(".")[0], 0)
        for at, text in enumerate(lzma.decompress(path.read_bytes()).decode().strip().split("\n\n"), 1):
            if (at % _HELD_OUT_EVERY == 0) == held_out:
                yield Document([_parse(*line.split("\t")) for line in text.splitlines() if line], style)


def _parse(word: str, mark: str = "", pause: str = "", bar: str = "") -> Token:
    return Token(
        "Okay" if word in ("OK", "Ok") else word, mark, int(pause) / 100 if pause else None, bool(bar)
    )


def find_case(word: str) -> int:
    return 2 if len(word) > 1 and word.isupper() else int(word[0].isupper())


def find_usual_cases(documents: Sequence[Document]) -> dict[str, int]:
    """Of the words that nearly always have one case inside a sentence."""
    counts: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for tokens, _ in documents:
        for before, token in pairwise(tokens):
            if not (before.ends_sentence or before.ends_turn):
                counts[token.word.lower()][find_case(token.word)] += 1
    commonest = {word: (*cases.most_common(1)[0], cases.total()) for word, cases in counts.items()}
    return {word: case for word, (case, count, total) in commonest.items() if count >= 0.9 * (total + 1)}


class Pauses:
    """An aligner's pauses, by word, mark and change of speaker."""

    def __init__(self, documents: Sequence[Document]) -> None:
        self._seen: defaultdict[tuple[str, str, bool], list[float]] = defaultdict(list)
        for tokens, _ in documents:
            for token in tokens:
                if token.pause_s is not None:
                    for word in (token.word.lower(), ""):
                        self._seen[word, token.mark, token.ends_turn].append(token.pause_s)

    def draw(self, token: Token, chance: Random) -> float:
        """Its own, if it has one."""
        if token.pause_s is not None:
            return token.pause_s
        seen = self._seen.get((token.word.lower(), token.mark, token.ends_turn), ())
        return chance.choice(
            seen if len(seen) >= _FEWEST_PAUSES else self._seen["", token.mark, token.ends_turn]
        )

    def simulate(self, tokens: Sequence[Token], chance: Random) -> list[Token]:
        """For one speaker, as CTC times them: a word's last token comes early, and more so before a break."""
        tempo, drawl_s = chance.lognormvariate(0.25, 0.5), chance.uniform(0.02, 0.3)
        hesitation = chance.choice([0, 0, 0.02, 0.06])
        result = []
        for token in tokens:
            pause = tempo * self.draw(token, chance) + chance.expovariate(1 / 0.09)
            pause += chance.expovariate(1 / drawl_s) if token.mark else 0
            pause += chance.expovariate(1 / 0.7) if chance.random() < hesitation else 0
            result.append(token._replace(pause_s=pause))
        return result
