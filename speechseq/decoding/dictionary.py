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
_REMEMBERED_WORDS = 20_000


@cache
def dictionary_text() -> str:
    """A line for each pronunciation: the word, a tab and its phonemes. By word, then the commonest first."""
    return "\n" + lzma.decompress(CMUDICT.read_bytes()).decode()


def find_pronunciations(word: str) -> list[str]:
    text, key, found = dictionary_text(), f"\n{word}\t", []
    at = _find_line(key)
    while text.startswith(key, at):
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
    return dictionary_text().startswith(key := f"\n{letters}", _find_line(key))


def _is_entry(word: str) -> bool:
    return begins_entry(f"{word}\t")


def _is_stem(stem: str, ending: str) -> bool:
    if len(stem) < _SHORTEST_STEM or stem[-1] == ending == "s":
        return False
    return _is_entry(stem) or (ending in ("ed", "ing") and _is_entry(f"{stem}e"))


def _find_line(key: str) -> int:
    """Where the first line that sorts at or after `key` begins."""
    text = dictionary_text()

    def read_line(at: int) -> str:
        return text[(start := text.rfind("\n", 0, at + 1)) : start + len(key)]

    return bisect.bisect_left(range(len(text) - 1), key, key=read_line)
