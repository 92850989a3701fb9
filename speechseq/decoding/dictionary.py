"""CMU's pronouncing dictionary. It is searched as text, which takes a tenth of the memory of a table."""

import bisect
import lzma
from functools import cache, lru_cache
from pathlib import Path

CMUDICT = Path(__file__).with_name("data") / "cmudict.txt.xz"
# The dictionary has few of a word's regular forms: "lattice", but not "latticed".
_ENDINGS = ("s", "ed", "ing", "ly", "ness")
# In letters. With shorter parts, most garbled words would pass.
_SHORTEST_STEM, _SHORTEST_HEAD, _SHORTEST_TAIL, _SHORTEST_COMPOUND = 5, 4, 3, 9
_PAGE_CHARACTERS = 1024
_REMEMBERED_WORDS = 20_000


@cache
def dictionary_text() -> str:
    """A line for each pronunciation: the word, a tab and its phonemes. By word, then the commonest first."""
    return "\n" + lzma.decompress(CMUDICT.read_bytes()).decode()


def find_pronunciations(word: str) -> list[str]:
    text, key, found = dictionary_text(), f"\n{word}\t", []
    at = _find_line(key)
    while at >= 0 and text.startswith(key, at):
        start, at = at + len(key), text.index("\n", at + 1)
        found.append(text[start:at])
    return found


def is_word(word: str) -> bool:
    """An entry, or its possessive."""
    is_possessive = word.endswith(("'s", "s'"))
    return _is_entry(word) or (is_possessive and _is_entry(word.removesuffix("'s").removesuffix("'")))


@lru_cache(_REMEMBERED_WORDS)
def is_derived(word: str) -> bool:
    """A regular form of an entry, or a compound of two."""
    cuts = range(_SHORTEST_HEAD, len(word) - _SHORTEST_TAIL + 1) if len(word) >= _SHORTEST_COMPOUND else ()
    return any(
        word.endswith(ending) and _is_stem(word[: -len(ending)], ending) for ending in _ENDINGS
    ) or any(_is_entry(word[:cut]) and _is_entry(word[cut:]) for cut in cuts)


@lru_cache(_REMEMBERED_WORDS)
def begins_entry(letters: str) -> bool:
    return _find_line(f"\n{letters}") >= 0


def _is_entry(word: str) -> bool:
    return begins_entry(f"{word}\t")


def _is_stem(stem: str, ending: str) -> bool:
    if len(stem) < _SHORTEST_STEM or stem[-1] == ending == "s":
        return False
    return _is_entry(stem) or (ending in ("ed", "ing") and _is_entry(f"{stem}e"))


def _find_line(key: str) -> int:
    """Where the first line that begins with `key` is, or -1."""
    lines, places = _index()
    page = max(bisect.bisect_left(lines, key), 1)
    return dictionary_text().find(key, places[page - 1], places[page] + len(key))


@cache
def _index() -> tuple[list[str], list[int]]:
    """The first word of each page with its line's break, and where it is. The last place is the end."""
    text = dictionary_text()
    places = [text.rfind("\n", 0, at + 1) for at in range(0, len(text) - 1, _PAGE_CHARACTERS)]
    return [text[place : text.index("\t", place) + 1] for place in places], [*places, len(text)]
