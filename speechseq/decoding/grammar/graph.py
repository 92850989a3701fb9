"""A grammar as a graph of letters. A rule or a list is built once, and called from wherever it is used.

Gaps between words are not in the graph, so "bed room" also matches "bedroom".
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

# In place of a letter: a wildcard takes any token that starts a word, and then any that continues it.
ANY_START, ANY_REST = "*", "+"


def letters_in(text: str) -> str:
    return re.sub("[^a-z]", "", text)


class Written(NamedTuple):
    """The symbols since the mark before are written so. None for a wildcard's, which are as heard."""

    text: str | None


class SlotStart(NamedTuple):
    name: str


class SlotEnd(NamedTuple):
    value: Any  # None for the words themselves


class Meaning(NamedTuple):
    intent: str
    slots: Mapping[str, Any]


Mark = Written | SlotStart | SlotEnd | Meaning


class Node:
    __slots__ = ("call", "letters", "returns", "skips")

    def __init__(self, returns: bool = False) -> None:
        self.letters: dict[str, Node] = {}
        self.skips: list[tuple[Mark | None, Node]] = []  # epsilon arcs, the preferred one first
        self.call: tuple[Node, Node] | None = None  # a subgraph, and where to go on after it
        self.returns = returns

    def spell(self, letters: str) -> "Node":
        """Texts that are spelt from one node share their beginnings, as in a trie."""
        node = self
        for letter in letters:
            if letter not in node.letters:
                node.letters[letter] = Node()
            node = node.letters[letter]
        return node

    def skip(self, mark: Mark | None = None, to: "Node | None" = None) -> "Node":
        self.skips.append((mark, to := to or Node()))
        return to

    def enter(self, subgraph: "Node") -> "Node":
        self.skip().call = subgraph, (after := Node())
        return after


# A node, and the position to return to from its subgraph.
Position = tuple[Node, "Position | None"]
# The newest mark, how many symbols came before it, and the marks before it.
_Trail = tuple[Mark, int, "_Trail"] | None


def follow_skips(starts: Iterable[tuple[Position, _Trail]], offset: int = 0) -> dict[Position, _Trail]:
    """The epsilon closure, in order of preference: positions that take a letter, or end the sentence."""
    found: dict[Position, _Trail] = {}
    seen, waiting = set[Position](), list(starts)[::-1]
    while waiting:
        position, trail = waiting.pop()
        if position in seen:
            continue
        seen.add(position)
        node, caller = position
        if node.letters or (node.returns and caller is None):
            found[position] = trail
        if node.returns and caller:
            waiting.append((caller, trail))
        if node.call:
            waiting.append(((node.call[0], (node.call[1], caller)), trail))
        for mark, following in reversed(node.skips):
            waiting.append(((following, caller), trail if mark is None else (mark, offset, trail)))
    return found


def trace_marks(start: Node, symbols: str) -> list[tuple[Mark, int]]:
    """Along the first sentence that `symbols` spell, each with the number of symbols before it."""
    positions = follow_skips([((start, None), None)])
    for offset, symbol in enumerate(symbols, 1):
        moved = [
            ((node.letters[symbol], caller), trail)
            for (node, caller), trail in positions.items()
            if symbol in node.letters
        ]
        positions = follow_skips(moved, offset)
    marks = []
    trail = next(trail for (node, _), trail in positions.items() if node.returns)
    while trail:
        marks.append(trail[:2])
        trail = trail[2]
    return marks[::-1]
