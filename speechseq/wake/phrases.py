"""A trigger phrase: how it may sound to the first stage, and how the recogniser may spell it."""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from speechseq.decoding.g2p import LETTERS, PHONEMES, Sounds, guessed, looked_up, sounds_from, spelt
from speechseq.decoding.spoken_forms import LIGATURES
from speechseq.errors import SpeechseqError
from speechseq.runtime.small_runner import SmallRunner

MOST_LETTERS = 60
MOST_VARIANTS = 8
_LIGATURES = str.maketrans(LIGATURES)
_APOSTROPHES = str.maketrans(dict.fromkeys("\u2018\u2019\u02bc\u00b4`", "'"))

Part = TypeVar("Part")


@dataclass(frozen=True, eq=False)
class Phrase:
    text: str
    pronunciations: tuple[Sounds, ...]
    spellings: tuple[str, ...]  # letters only
    head: SmallRunner | None = None  # of a trained detector


def words_of(text: str) -> list[str]:
    """What is spoken of a phrase: case, accents and punctuation go, an inner apostrophe stays."""
    plain = unicodedata.normalize("NFKD", text.translate(_APOSTROPHES)).casefold().translate(_LIGATURES)
    kept = "".join(
        c if c in "'&%@#" or unicodedata.category(c)[0] in "LNS" else " "
        for c in plain
        if unicodedata.category(c) not in ("Mn", "Cf")
    )
    words = [bare for word in kept.split() if (bare := word.strip("'"))]
    if not words:
        raise SpeechseqError(f"the phrase {text!r} has no letters")
    if (count := sum(map(len, words))) > MOST_LETTERS:
        raise SpeechseqError(f"a phrase can have {MOST_LETTERS} letters, and {text[:20]!r}... has {count}")
    return words


def letters_of(text: str) -> str:
    """The same for all ways to type one phrase."""
    return "".join(words_of(text))


def file_name_of(text: str) -> str:
    return "-".join(re.findall(r"\w+", " ".join(words_of(text)).replace("'", "")))[:50] or "phrase"


def typed_phrase(text: str, pronunciations: Mapping[str, str]) -> Phrase:
    """`pronunciations` gives a word as phonemes ("SH IH V AO N") or as other words ("shiv awn")."""
    sounds, spellings = zip(*itertools.starmap(_word, spelt_out_words(text, pronunciations)), strict=True)
    return Phrase(
        text,
        tuple(sum(parts, ()) for parts in _combinations(sounds)),
        tuple("".join(parts) for parts in _combinations(spellings)),
    )


def spelt_out_words(text: str, pronunciations: Mapping[str, str]) -> list[tuple[str, str | None]]:
    """Each word with the user's pronunciation, if any. Words that share one become one word."""
    spelt_out = {letters_of(word): how for word, how in pronunciations.items()}
    words, found = words_of(text), []
    while words:
        count = max((n for n in range(2, len(words) + 1) if "".join(words[:n]) in spelt_out), default=1)
        word, words = "".join(words[:count]), words[count:]
        found.append((word, spelt_out.get(word)))
    return found


def _word(word: str, spelt_out: str | None) -> tuple[list[Sounds], list[str]]:
    own = [word] if set(word) <= set(LETTERS) else []
    if spelt_out is None:
        if not own:
            raise SpeechseqError(
                f"{word!r} has {next(c for c in word if c not in LETTERS)!r}; "
                "write numbers, signs and other scripts as they sound in English"
            )
        return looked_up(word) or guessed(word), own
    if not spelt_out.strip():
        raise SpeechseqError(f"the pronunciation of {word!r} is empty")
    if not spelt_out.isupper():
        respelt = typed_phrase(spelt_out, {})
        return list(respelt.pronunciations), own + list(respelt.spellings)
    names = re.sub(r"(?<=[A-Z])[012]\b", "", spelt_out)  # CMU's stress marks
    if unknown := [name for name in names.split() if name not in PHONEMES[1:]]:
        raise SpeechseqError(
            f"{unknown[0]!r} in the pronunciation of {word!r} is not one of {' '.join(PHONEMES[1:])}; "
            "use these, or English words in lower case"
        )
    if len(sounds := sounds_from(names)) > MOST_LETTERS:
        raise SpeechseqError(f"the pronunciation of {word!r} has more than {MOST_LETTERS} phonemes")
    return [sounds], [*own, spelt(sounds)]


def _combinations(choices: Iterable[list[Part]]) -> list[tuple[Part, ...]]:
    """Those nearest to each word's first choice."""
    ranked: list[tuple[int, tuple[Part, ...]]] = [(0, ())]
    for options in choices:
        grown = itertools.product(ranked, enumerate(dict.fromkeys(options)))
        ranked = [(rank + place, (*parts, option)) for (rank, parts), (place, option) in grown]
        ranked = sorted(ranked, key=lambda entry: entry[0])[:MOST_VARIANTS]
    return [parts for _, parts in ranked]
