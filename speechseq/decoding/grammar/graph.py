"""A grammar as a graph of letters. A rule or a list is built once, and called from wherever it is used.

Gaps between words are not in the graph, so "bed room" also matches "bedroom".
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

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


class Call(NamedTuple):
    subgraph: "Node"
    slot: SlotStart | None = None  # which the subgraph ends


class Node:
    __slots__ = ("letters", "returns", "skips")

    def __init__(self, returns: bool = False) -> None:
        self.letters: dict[str, Node] = {}
        self.skips: list[tuple[Mark | Call | None, Node]] = []  # all other arcs, the preferred one first
        self.returns = returns

    def spell(self, letters: str) -> "Node":
        """Texts that are spelt from one node share their beginnings, as in a trie."""
        node = self
        for letter in letters:
            if letter not in node.letters:
                node.letters[letter] = Node()
            node = node.letters[letter]
        return node

    def skip(self, label: Mark | Call | None = None, to: "Node | None" = None) -> "Node":
        self.skips.append((label, to := to or Node()))
        return to


class LazyNode(Node):
    """Gets its arcs when a search first reaches it."""

    __slots__ = ("_build",)

    def __init__(self, build: Callable[[], Node]) -> None:
        self._build, self.returns = build, False

    def __getattr__(self, name: str) -> Any:
        if name not in Node.__slots__:
            raise AttributeError(name)
        built = self._build()
        self.letters, self.skips = built.letters, built.skips
        return getattr(built, name)


RETURN = Node(returns=True)  # ends any subgraph, and the sentence


def merge_nodes(nodes: list[Node]) -> Node:
    """A node with the arcs of all, in which texts share their beginnings as in a trie."""
    merged, branches = Node(), dict[str, list[Node]]()
    for node in nodes:
        merged.skips += node.skips
        for letter, following in node.letters.items():
            branches.setdefault(letter, []).append(following)
    for letter, branch in branches.items():
        merged.letters[letter] = LazyNode(partial(merge_nodes, branch)) if branch[1:] else branch[0]
    return merged


class _Callers:
    """All the positions to go on from when a subgraph ends: the top of a graph-structured stack."""

    def __init__(self, positions: Collection["Position"]) -> None:
        self.positions = positions


Position = tuple[Node, _Callers | None]
# Equal stacks are one object, so that positions are quick to compare.
_STACKS: WeakValueDictionary[frozenset[Position], _Callers] = WeakValueDictionary()


def find_closure(starts: Iterable[Position]) -> frozenset[Position]:
    """The epsilon closure: positions that take a letter, or end the sentence.

    As in Earley's parser, a subgraph is entered once for all its callers. Nested rules could otherwise
    double the positions at every level.
    """
    entered: dict[Node, tuple[_Callers, list[Position]]] = {}
    found, seen, ended, waiting = [], set[Position](), set[_Callers](), list(starts)
    while waiting:
        if (position := waiting.pop()) in seen:
            continue
        seen.add(position)
        node, callers = position
        if node.letters or (node.returns and callers is None):
            found.append(position)
        if node.returns and callers:
            ended.add(callers)
            waiting += callers.positions
        for label, following in node.skips:
            if isinstance(label, Call):
                if label.subgraph not in entered:
                    returns: list[Position] = []
                    entered[label.subgraph] = _Callers(returns), returns
                    waiting.append((label.subgraph, entered[label.subgraph][0]))
                inner, returns = entered[label.subgraph]
                returns.append((following, callers))
                if inner not in ended:  # or it can be left unsaid
                    continue
            waiting.append((following, callers))
    return _share_stacks(found, {callers: None for callers, _ in entered.values()})


def _share_stacks(positions: Iterable[Position], new: dict[Any, _Callers | None]) -> frozenset[Position]:
    """`new` has the stacks to replace, and gains the equal one that is shared in place of each."""
    shared = []
    for node, callers in positions:
        if callers in new and callers and not new[callers]:
            key = _share_stacks(callers.positions, new)
            new[callers] = _STACKS.setdefault(key, _Callers(key))
        shared.append((node, new.get(callers, callers)))
    return frozenset(shared)


class _Trail(NamedTuple):
    """The newest arc of a path, and the symbols that it spans."""

    label: Mark | Call
    start: int
    end: int
    inside: "_Trail | None"  # the path through a call's subgraph
    before: "_Trail | None"


_Readings = dict[int, _Trail | None]  # the preferred path to each offset, in order of preference


def trace_marks(start: Node, symbols: str) -> list[tuple[Mark, int]]:
    """Along the first sentence that `symbols` spell, each with the number of symbols before it."""
    return list(_list_marks(_read(start, symbols, 0, {})[len(symbols)], set()))


def _read(subgraph: Node, symbols: str, first: int, known: dict[tuple[Node, int], _Readings]) -> _Readings:
    if (subgraph, first) in known:
        return known[subgraph, first]
    readings = known[subgraph, first] = {}
    seen = set[tuple[Node, int]]()
    waiting: list[tuple[Node, int, _Trail | None]] = [(subgraph, first, None)]
    while waiting:
        node, offset, trail = waiting.pop()
        if (node, offset) in seen:
            continue
        seen.add((node, offset))
        if node.returns:
            readings[offset] = trail
        for label, following in reversed(node.skips):
            ends = (
                _read(label.subgraph, symbols, offset, known) if isinstance(label, Call) else {offset: None}
            )
            for end, inside in reversed(ends.items()):
                waiting.append(
                    (following, end, _Trail(label, offset, end, inside, trail) if label else trail)
                )
        if (symbol := symbols[offset : offset + 1]) in node.letters:
            waiting.append((node.letters[symbol], offset + 1, trail))
    return readings


def _list_marks(trail: _Trail | None, listed: set[tuple[Call, int, int]]) -> Iterator[tuple[Mark, int]]:
    steps = []
    while trail:
        steps.append(trail)
        trail = trail.before
    for label, start, end, inside, _ in reversed(steps):
        if not isinstance(label, Call):
            yield label, start
        elif (label, start, end) not in listed:  # nested rules can be left unsaid in countless copies
            listed.add((label, start, end))
            if label.slot:
                yield label.slot, start
            yield from _list_marks(inside, listed)
